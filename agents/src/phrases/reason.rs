//! Why an agent does what it does.

use mahas_protocol::dispatch::OrderNumber;
use mahas_protocol::{Amount, Celsius, Clock, Fixed, Kwh, Watts, When, Words};

mahas_protocol::phrases! {
    /// A status's `reason`, or that of an agent's progress with an order.
    pub enum Reason {
        Sentences { first: Box<Reason>, second: Box<Reason> } = "{first}. {second}",
        Clauses { first: Box<Reason>, second: Box<Reason> } = "{first}; {second}",

        // Any equipment
        DeviceOffline = "Its device is offline",
        OnByHand { until: Clock } = "On by hand until {until}",
        OffByHand { until: Clock } = "Off by hand until {until}",
        AskedForPower = "Waiting: it has asked for power",
        Refused { why: Words } = "Waiting: {why}",
        Resting { until: Clock } = "Resting until {until}, to spare the equipment",
        Shed = "Paused for the power limit",
        ShedUntil { until: Clock } = "Paused for the power limit, at least until {until}",
        TurnedDown { reason: Box<Reason> } = "{reason}; turned down for the power limit",
        Off = "Off",
        OffUntil { wait: Wait } = "Off {wait}",
        OffForNow = "Off for now",
        Boosted = "Boosted",
        BoostedTo { edge: Celsius } = "Boosted to {edge}",
        OwnThermostat = "Its own thermostat is in charge",

        // Rooms and fridges
        OnToKeep { what: Kept, side: Side, edge: Celsius } = "On, to keep {what} {side} {edge}",
        OnToReach { edge: Celsius } = "On, to reach and hold {edge}",
        EarlyOnOwnPower = "On early, with the house's own power",
        EarlyBeforeDearer { clock: Clock } = "On early, before power gets dearer at {clock}",
        EarlyToBeReady = "On early, to be ready in time",
        BetweenRunsNear { what: Kept, aim: Celsius } = "Between two runs that hold {what} near {aim}",
        Stays { what: Kept, side: Side, level: Celsius } = "{what} stays {side} {level}",
        StaysUnheated { what: Kept, level: Celsius } = "Off; {what} stays above {level} without heating",
        StaysUncooled { what: Kept, level: Celsius } = "Off; {what} stays below {level} without cooling",
        OffWhile { what: Kept, side: Side, edge: Celsius } = "Off while {what} is {side} {edge}",
        OffBriefly = "Off for a short while",
        WindowOpen = "Off while the window is open",
        LeftOnUnmeasured = "Left on while waiting for the first temperature",
        LeftOffUnmeasured = "Left off while waiting for the first temperature",
        SetTo { setpoint: Celsius } = "Set to {setpoint}",
        SetRamping { setpoint: Celsius } = "Set to {setpoint}, rising in steps so that no backup heater comes on",
        SetBoosted { setpoint: Celsius, edge: Celsius } = "Set to {setpoint}, boosted to {edge}",
        SetUntil { setpoint: Celsius, wait: Wait } = "Set to {setpoint} {wait}",
        SetWhileDear { setpoint: Celsius } = "Set to {setpoint}, while power is dear",
        SetToHold { setpoint: Celsius, edge: Celsius } = "Set to {setpoint}, to hold {edge}",
        TooColdForCompressor = "it is too cold for the compressor alone",
        NoTemperature = "With no temperature to go by, it follows the schedule and the weather",
        NoSensor { level: Fixed<0> } = "It has no sensor; by estimate the room is at about {level} °C",
        PlainThermostat { cause: Reservation } = "It acts as a plain thermostat, as {cause}",
        Cautious { cause: Reservation } = "It shifts with caution, as {cause}",
        FlatPrices = "Prices are flat, so nothing is shifted for them",

        // Heat pumps
        Blocked = "Blocked while power is dear; the house has heat in hand",
        BoostedAsAsked = "Boosted, as you asked",
        BoostedForCoolRooms = "Boosted, since its own settings leave the rooms cool",
        BoostedToStore = "Boosted, to store heat while power is cheap",
        CurveShifted { offset_k: f64, aim: Celsius } = "Its curve is shifted by {offset_k:+} K, for {aim} in the rooms",
        OwnController = "Left to its own controller",
        OwnControllerUnmeasured = "Left to its own controller until the first temperature",
        TankProbe { level: Fixed<0> } = "The tank's probe shows {level} °C",

        // Water heaters
        ThermostatSatisfied = "Its own thermostat is satisfied, so others may have its power",
        BoostedToCutOut = "Boosted until its own thermostat opens",
        NoCheaperTime = "Left to its own thermostat, as no other time is known to be cheaper",
        WhileCheapest = "Left to its own thermostat while power is cheapest",
        OnToCutOut = "On until its own thermostat opens",
        Legionella { level: f64 } = "On until {level} °C, against legionella",
        HeatingThrough = "On until the water under the hot layer is hot too",
        OnOwnPower = "On, with the house's own power",
        OnAtCheapest = "On, at the cheapest time before the water is needed",
        EnoughHotWater = "Off while there is enough hot water",
        BetweenRuns = "Between two runs",
        NoHeatingNeeded = "Off; no heating is needed",
        OwnThermostatUnmeasured = "Left to its own thermostat until the first temperature",
        AwaitingTemperature = "Waiting for the first temperature",
        WaterLeft { litres: f64, level: f64 } = "an estimated {litres} litres at {level} °C are left",
        LittleWaterLeft = "by estimate, little hot water is left",

        // Appliances
        SwitchedOffByHand = "Switched off by hand",
        Paused { wait: Wait } = "Paused {wait}",
        OffUntilRoom = "Off until there is room for it",
        Unstarted = "Ordered; waiting for someone to start the machine",
        Tumbling = "Finished; it turns its drum until it is emptied",
        ReadyToStart = "Ready; start the machine as usual",
        JustStarted = "Just started; seeing whether later is better",
        ProgrammeRuns { until: Clock } = "Its programme runs until about {until}, and is not cut",
        DidNotResume = "the machine did not go on when it had power again",
        NobodyStarted = "nobody started the machine",
        HoursDone { done: f64, hours: f64 } = "{done} of {hours} hours done today",

        // Chargers
        NoCar = "No car is plugged in",
        CarDeclines = "The car takes nothing, and can start when it likes",
        ToMinimum { energy: Kwh } = "{energy} to its minimum, at once",
        Trial = "Seeing how fast the car charges",
        OnSurplus = "On the house's surplus",
        OnSurplusOnePhase = "On the house's surplus, on one phase",
        Finishing = "Finishing",
        AwaitingSurplus { least: Watts } = "Waiting for a surplus of {least}",
        ReadyFor { when: When } = "Ready for {when}",
        NoOrder = "No order",
        ToGo { energy: Kwh } = "{energy} to go",
        ToGoBy { energy: Kwh, when: When } = "{energy} to go by {when}",
        FromCharge { task: Box<Reason>, percent: Fixed<0> } = "{task}, from about {percent} %",
        DeliveredByEstimate = "by estimate, since the charger's power was not measured throughout",
        CarTookNoMore { energy: Kwh } = "the car took no more after {energy}",
        DeliveredOnly { energy: Kwh } = "only {energy} could be delivered in time",
        ChargedShare { percent: Fixed<0> } = "{percent} % charged",
        AfterOrder { order: OrderNumber } = "waiting for order {order}, which comes first",

        // Batteries
        ChargeUnknown = "Its charge is not known",
        StoringCheap = "Storing cheap power for later",
        StoringSurplus = "Storing the house's surplus",
        AtReserve = "Down to its reserve",
        Full = "Full",
        KeepingCharge = "Keeping its charge for a better time",
        HelpingLimit = "Helping to keep the house under its limit",
        Selling = "Selling while the price is high",
        Covering = "Covering what the house uses",
        InverterCharges = "Its inverter is charging it",
        InverterCovers = "Its inverter covers what the house uses",
        LeftToInverter = "Left to its inverter",

        // Generators
        Curtailed = "Held back, since the grid takes no more or charges for it",
        Producing { percent: Fixed<0> } = "At {percent} % of its peak",
        ProductionUnmeasured = "Its production is not measured",
        NotProducing = "Not producing",

        // Ventilation and lights
        AwaitingReading = "Waiting for the first reading",
        ClearingAir = "Clearing the air",
        RunningOn = "Running on; the air is good",
        AirIsGood = "The air is good",
        Dimmed = "Dimmed, since power is short",
        Occupied = "Someone is there",
        LightEnough = "It is light enough",
        Unoccupied = "Nobody is there",

        // The grid
        OverLimit { excess: Watts, limit: Watts } = "{excess} over the limit of {limit}",
        AwaitingMeter = "waiting for the first meter reading",
        MeterUntrusted { base: Watts } = "the meter is not trusted, so {base} is assumed for the rest",
        Exporting { power: Watts } = "{power} goes to the grid",
        Free { free: Watts, limit: Watts } = "{free} of {limit} is free",

        // The planner
        NoPlanYet = "no plan has been made yet",
        PlanCosts { hours: Fixed<0>, cost: Amount } = "the next {hours} hours should cost {cost}",
        PricesKnown = "all prices are known",
        PricesEstimated = "the prices are an estimate",
        PricesEstimatedFrom { clock: Clock } = "prices from {clock} on are an estimate",

        // The dispatcher
        NoOpenOrder = "no order is open",
        OpenOrders { queued: usize, awarded: usize, running: usize } =
            "orders: {queued} queued, {awarded} awarded, {running} running",
    }
}

mahas_protocol::phrases! {
    /// How long an agent waits, and for what.
    pub enum Wait {
        Until { clock: Clock } = "until {clock}",
        ForOwnPower { clock: Clock } = "until {clock}, when the house has power of its own",
        ForCheaper { clock: Clock, saving: Saving } = "until {clock}, when power is {saving} cheaper",
    }
}

mahas_protocol::phrases! {
    /// On a kWh.
    pub enum Saving {
        Cent = "1 cent",
        Cents { cents: f64 } = "{cents} cents",
        Pence { pence: f64 } = "{pence} p",
        Other { amount: Amount } = "{amount}",
    }
}

mahas_protocol::phrases! {
    /// What a thermostat keeps warm or cool.
    #[derive(Copy)]
    pub enum Kept {
        Room = "the room",
        Food = "the food",
        Water = "the water",
    }
}

mahas_protocol::phrases! {
    #[derive(Copy)]
    pub enum Side {
        Above = "above",
        Below = "below",
    }
}

mahas_protocol::phrases! {
    /// Why a room's model is not relied on in full. Each follows "as".
    pub enum Reservation {
        Missing { miss_k: Fixed<1> } = "its three-hour forecasts have lately missed by {miss_k} K",
        Learning = "it is still learning the room",
        Defied = "the room defies its model",
    }
}

impl Reason {
    /// Adds a sentence.
    pub fn then(self, second: Self) -> Self {
        Self::Sentences { first: Box::new(self), second: Box::new(second) }
    }

    /// Adds a clause after a semicolon.
    pub fn and(self, second: Self) -> Self {
        Self::Clauses { first: Box::new(self), second: Box::new(second) }
    }
}
