//! The firmware of a metering Tasmota plug with one relay. The simulated house and every test share it, whatever
//! carries its commands.

use std::time::Duration;

use mahas_protocol::{Instant, Message, earliest};
use serde_json::{Value, json};

/// `PulseTime` and `PowerDelta` count seconds and watts from here on.
const OFFSET: u64 = 100;

#[derive(Clone, Debug, Default)]
pub struct Tasmota {
    pub on: bool,
    /// Under `PowerLock` it answers, and does not switch.
    pub locked: bool,
    /// Firmware before 13.4 has no `TimedPower`.
    pub is_old: bool,
    /// When `Power1 0` and `Power1 1` are due. Only an empty `TimedPower1` cancels them.
    timers: [Option<Instant>; 2],
    pulse_time: u64,
    pulse_ends: Option<Instant>,
    power_delta: u64,
    booted: Instant,
}

/// What its meter shows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Energy {
    pub watts: f64,
    /// Its counter, if that is kept.
    pub kwh: Option<f64>,
}

impl Energy {
    /// The payload of `tele/…/SENSOR`.
    pub fn report(self) -> String {
        let total = self.kwh.map(|kwh| format!(r#""Total":{kwh},"#)).unwrap_or_default();
        format!(r#"{{"ENERGY":{{{total}"Power":{}}}}}"#, self.watts.round() as i64)
    }
}

pub struct Reply {
    /// The last level of its topic.
    pub name: &'static str,
    pub body: String,
}

impl Reply {
    fn result(body: impl ToString) -> Self {
        Self { name: "RESULT", body: body.to_string() }
    }

    pub fn on_mqtt(self, topic: &str) -> Message {
        Message::new(format!("stat/{topic}/{}", self.name), self.body)
    }
}

impl Tasmota {
    pub fn state(&self) -> Reply {
        Reply::result(format_args!(r#"{{"POWER":"{}"}}"#, self.word()))
    }

    /// The change in watts that it reports at once.
    pub fn delta_w(&self) -> Option<f64> {
        self.power_delta.checked_sub(OFFSET).map(|watts| watts as f64)
    }

    /// Its settings and its relay's state are stored, and `TimedPower` is not.
    pub fn restart(&mut self, now: Instant) {
        (self.timers, self.booted) = ([None; 2], now);
        self.switch(now, self.on);
    }

    pub fn next_timer(&self) -> Option<Instant> {
        earliest([self.timers[0], self.timers[1], self.pulse_ends])
    }

    /// Gives the new state if a timer has run out.
    pub fn run_timers(&mut self, now: Instant) -> Option<Reply> {
        let [off, on] = &mut self.timers;
        let due = [(off, false), (on, true), (&mut self.pulse_ends, false)];
        let due = due.into_iter().filter_map(|(timer, on)| Some((timer.take_if(|at| *at <= now)?, on)));
        let (_, on) = due.max()?;
        self.switch(now, on);
        Some(self.state())
    }

    pub fn obey(&mut self, now: Instant, command: &str, argument: &str, energy: Energy) -> Reply {
        match (command.to_ascii_lowercase().as_str(), argument.trim()) {
            ("state", _) => Reply::result(self.status(now)),
            ("status", "0") => {
                let body = format!(r#"{{"StatusSNS":{},"StatusSTS":{}}}"#, energy.report(), self.status(now));
                Reply { name: "STATUS0", body }
            }
            ("status", _) => Reply { name: "STATUS10", body: format!(r#"{{"StatusSNS":{}}}"#, energy.report()) },
            ("power" | "power1", word) => {
                self.wish(word).into_iter().for_each(|on| self.switch(now, on));
                self.state()
            }
            (name @ ("timedpower" | "timedpower1"), argument) if !self.is_old => self.timed_power(now, name, argument),
            ("pulsetime" | "pulsetime1", setting) => {
                self.pulse_time = setting.parse().unwrap_or(self.pulse_time);
                self.pulse_ends.take_if(|_| self.pulse_time == 0);
                let left = self.pulse_ends.map_or(0, |at| (at - now).as_secs() + OFFSET);
                Reply::result(json!({ "PulseTime1": { "Set": self.pulse_time, "Remaining": left } }))
            }
            ("powerdelta" | "powerdelta1", setting) => {
                self.power_delta = setting.parse().unwrap_or(self.power_delta);
                Reply::result(json!({ "PowerDelta1": self.power_delta }))
            }
            _ => Reply::result(r#"{"Command":"Unknown"}"#),
        }
    }

    pub fn word(&self) -> &'static str {
        if self.on { "ON" } else { "OFF" }
    }

    fn status(&self, now: Instant) -> String {
        format!(r#"{{"UptimeSec":{},"POWER":"{}"}}"#, (now - self.booted).as_secs(), self.word())
    }

    fn wish(&self, word: &str) -> Option<bool> {
        match word.trim().to_ascii_lowercase().as_str() {
            "on" | "1" => Some(true),
            "off" | "0" => Some(false),
            "toggle" | "2" => Some(!self.on),
            _ => None,
        }
    }

    fn switch(&mut self, now: Instant, on: bool) {
        if !self.locked {
            let pulse = self.pulse_time.checked_sub(OFFSET).filter(|_| on);
            (self.on, self.pulse_ends) = (on, pulse.map(|seconds| now + Duration::from_secs(seconds)));
        }
    }

    fn timed_power(&mut self, now: Instant, name: &str, argument: &str) -> Reply {
        let (milliseconds, word) = argument.split_once(',').unwrap_or((argument, "1"));
        let answer = match (milliseconds.trim().parse(), self.wish(word)) {
            (Ok(milliseconds), Some(on)) => {
                if !self.locked {
                    self.timers[usize::from(!on)] = Some(now + Duration::from_millis(milliseconds));
                }
                self.switch(now, on);
                return self.state();
            }
            _ if !argument.is_empty() => return Reply::result(r#"{"Command":"Error"}"#),
            _ if name == "timedpower" => self.list_timers(now),
            _ => {
                self.timers = [None; 2];
                json!("Done")
            }
        };
        Reply::result(json!({ "TimedPower": answer }))
    }

    fn list_timers(&self, now: Instant) -> Value {
        let listed = self.timers.iter().zip(0..).filter_map(|(due, state)| {
            Some(json!({ "Remaining": ((*due)? - now).as_millis(), "Command": format!("Power1 {state}") }))
        });
        Some(listed.collect::<Vec<_>>()).filter(|timers| !timers.is_empty()).map_or(json!("Empty"), Value::from)
    }
}
