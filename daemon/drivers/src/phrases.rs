//! The texts of the drivers' alarms.

use mahas_protocol::{Celsius, Watts};

mahas_protocol::phrases! {
    /// A `place` comes in quotes, and with its control characters escaped.
    pub(crate) enum DeviceAlert {
        ReadingStale = "its own meter has stopped reporting, so it is counted at what it was told; check the meter",
        SensorOffline { place: String } =
            "the sensor {place} is offline, so what it last said no longer counts; check its battery",
        MeterSlow { seconds: u64 } =
            "the mains meter reports only every {seconds} s, so an overload can trip the breaker before it is seen; \
             make it report at least every 10 s",
        Advised { alert: Box<DeviceAlert>, advice: Advice } = "{alert}: {advice}",
        NotConfirmedOn { cause: Advice } = "the switch does not confirm that it is on; {cause}",
        NotConfirmedOff { cause: Advice } = "the switch does not confirm that it is off; {cause}",
        RelayStuck { power: Watts } =
            "the switch says that it is off, yet {power} flow; its relay may be welded, so unplug it",
        AboveRating { power: Watts, rating: Watts } = "it draws {power}, but its power_w is {rating}",
        ProtectionTripped { minutes: u64 } =
            "the switch cut the power to protect itself, and is left off for {minutes} minutes; check the load",
        NoDeadmanTimer =
            "the switch does not run the timer that would look after it if the gateway died; update its firmware",
        CannotRest { setpoint: Celsius } =
            "its thermostat cannot be set beyond {setpoint}, so it may run on and its power stays counted; lower \
             its min, or give it a switch",
        AboveSetpoint { told: Watts, measured: Watts } =
            "it was set to {told} but measures {measured}; check the set-point's topic, unit and phases",
        PhasesRefused = "the charger does not change its phases; check that it can, or take out switches_phases",
        SetpointRefused { words: String } = "the device refused its set-point: {words}",
        SetpointLeft = "the device keeps leaving its set-point; check that nothing else steers it",
        SetpointIgnored =
            "the device does not take its set-point, so it is counted at the one that it shows; check its min and \
             max, and that nothing else steers it",
        WritesUsedUp = "its start waits, to spare the device more writes; if it can take more, raise writes_per_day",
        BoostUnconfirmed { place: String } =
            "the boost contact {place} does not confirm its commands; check its power and its network",
        Offline { part: Hardware, place: String, advice: Advice } = "{part} {place} is offline; {advice}",
        Unanswering { part: Hardware, place: String, advice: Advice } = "{part} {place} does not answer; {advice}",
    }
}

mahas_protocol::phrases! {
    /// A device, by its role.
    #[derive(Copy)]
    pub(crate) enum Hardware {
        Switch = "the switch",
        Setpoint = "the setpoint",
        Meter = "the meter",
    }
}

mahas_protocol::phrases! {
    pub(crate) enum Advice {
        /// A device's or a transport's own words.
        Quoted { words: String } = "{words}",
        MaybeLocked = "it may be locked, or listen on another topic",
        CheckTopic = "check its power, its network and its topic",
        CheckDevice = "check the device's power and network",
        Connection { name: String, advice: Box<Advice> } = "connection {name}: {advice}",
        SpeedUpLinky = "in Zigbee2MQTT, under the ZLinky's Reporting, set the minimum interval of apparentPower to 5 s",
        SpeedUpZigbee = "in Zigbee2MQTT, under its Reporting or its settings, shorten the interval of its power",
    }
}
