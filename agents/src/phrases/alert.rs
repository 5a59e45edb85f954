//! The texts of the agents' alarms.

use mahas_protocol::{Celsius, Doubt, Fixed, Kwh, Watts, When};

mahas_protocol::phrases! {
    pub enum Alert {
        SensorSilent { what: Measure, minutes: u64 } =
            "the sensor has given no {what} for {minutes} minutes or more; going by estimate",
        SensorDoubted { what: Measure, doubt: Doubt } = "its sensor's {what} {doubt}; going by estimate",
        PowerDoubted { doubt: Doubt } = "its meter's power {doubt}; going by estimate",
        WindowSilent = "the window contact last said open, and has gone silent; the window is taken to be closed",
        PowerSilent = "its meter has stopped reporting; it is taken to draw what it is set to",
        ModelPoor = "the room does not behave as predicted; acting as a plain thermostat",
        TooCold { level: Celsius, least: Celsius } = "it is cold: {level}, where it should be at least {least}",
        DoesNotResume = "the machine did not go on after a pause, so it will not be paused again",
        HeaterNeverHot =
            "the heater's own thermostat opens below 60 °C, or the probe lies under the heater; turn the thermostat \
             up against legionella",
        NotHeating = "the relay is closed and the water must be cool, but the heater draws nothing",
        TankNeverHot { days: u64 } =
            "the tank has not reached 60 °C for over {days} days; turn on the heat pump's legionella programme",
        TooWarm = "it is far too warm inside; see to the door and the food",
        CarTakesLess { only: Watts, rating: Watts } =
            "the car takes about {only} of the charger's {rating}, and is planned with that",
        CarNeedsMore { least: Watts } =
            "the car needs {least} or more to charge; to spare it the tries, raise min_power_w",
        CarTakesNothing =
            "the car takes nothing, and its order is running out of time; it may be full, asleep, or on a timer of \
             its own",
        DepartureShort { energy: Kwh, when: When } = "the car will be at least {energy} short on {when}",
        BatteryStops { percent: Fixed<0> } =
            "it gives nothing at {percent} %, though it is told to; if that is its own floor, set reserve_percent",
        NoPlan { failure: String } = "{failure}; agents follow the last plan, and then their thermostats",
        SolverSlow = "the solver is running long; agents follow the last plan meanwhile",
        Overload { name: String, limit: Watts } =
            "{name} is over its limit of {limit}, and nothing more can be switched off",
        MeterImplausible { doubt: Doubt } = "the mains meter {doubt}; nothing is learned from it",
        MeterDoubted { doubt: Doubt } = "the mains meter {doubt}; a cautious base load is assumed",
        MeterSilent = "the mains meter has gone silent; a cautious base load is assumed",
        PhaseSilent { phase: usize } =
            "the mains meter does not report L{phase}; it is taken to carry what the others do not show",
        OrdersUnsaved { error: String } = "orders cannot be stored, so new ones are rejected: {error}",
    }
}

mahas_protocol::phrases! {
    /// What a sensor measures.
    #[derive(Copy)]
    pub enum Measure {
        Temperature = "temperature",
        OutsideTemperature = "outside temperature",
        TankTemperature = "tank temperature",
        Charge = "charge",
        Humidity = "humidity",
        Co2 = "CO2",
        Level = "level",
    }
}
