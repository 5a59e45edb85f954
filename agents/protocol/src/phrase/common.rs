//! What several parts of the gateway say.

use super::{Clock, Day};

crate::phrases! {
    /// A status's `action`, in a word or two.
    #[derive(Copy, Eq)]
    pub enum Doing {
        Charging = "charging",
        Cautious = "cautious",
        Cooling = "cooling",
        Curtailed = "curtailed",
        Dimmed = "dimmed",
        Discharging = "discharging",
        Dispatching = "dispatching",
        DryRun = "dry run",
        Exporting = "exporting",
        Forecasting = "forecasting",
        Heating = "heating",
        HeatingWater = "heating water",
        Holding = "holding",
        Idle = "idle",
        Off = "off",
        On = "on",
        Overloaded = "overloaded",
        Paused = "paused",
        Planning = "planning",
        Producing = "producing",
        Ready = "ready",
        Running = "running",
        Starting = "starting",
        Stopped = "stopped",
        Supplying = "supplying",
        Unreachable = "unreachable",
        Waiting = "waiting",
    }
}

crate::phrases! {
    /// A time on the home's wall clock, from [`Home::when`](crate::Home::when).
    #[derive(Copy)]
    pub enum When {
        ThisWeek { weekday: Weekday, clock: Clock } = "{weekday} {clock}",
        Dated { day: Day, clock: Clock } = "{day}, {clock}",
    }
}

crate::phrases! {
    #[derive(Copy, Eq)]
    pub enum Weekday {
        Monday = "Monday",
        Tuesday = "Tuesday",
        Wednesday = "Wednesday",
        Thursday = "Thursday",
        Friday = "Friday",
        Saturday = "Saturday",
        Sunday = "Sunday",
    }
}

crate::phrases! {
    /// Why a reading is not believed.
    #[derive(Copy, Eq)]
    pub enum Doubt {
        /// It jumped further than the quantity can, and no second report has agreed yet.
        Outlier = "jumped further than is likely",
        OutOfRange = "reports a value that it cannot have",
        Frozen = "repeats one value where it should have moved",
        /// It moves, but not as our own switching must have moved it.
        Contradicted = "does not follow what is switched",
        /// It was retained or cached on the way.
        UnknownAge = "reports a value of unknown age",
    }
}
