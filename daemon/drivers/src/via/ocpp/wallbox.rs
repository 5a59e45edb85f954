//! The conversation with a charger.

use std::time::Duration;

use mahas_protocol::via::{Failure, Heard, Reply, Route};
use mahas_protocol::{Instant, Message, Watts};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Charger;
use super::calls::{self, Call, Calls, Rate, Version};
use super::connector::{Activity, Connector};
use super::samples::Sample;
use super::settings::{Key, Settings};
use super::steering::{Circumstances, Kind, Profile, Steering};
use crate::amperes::Amperes;
use crate::device::Quantity;
use crate::dialect::{Dialect, Setup};
use crate::payload::clipped;
use crate::report::Report;
use crate::timing::ROUND_TRIP;

/// How often the transport is asked for the connection's state. The charger hears nothing of that.
const POLL: Duration = Duration::from_secs(5);
/// Two pings in a row are unanswered.
const SILENT_S: u64 = 25;
/// A charger that may be drawing is asked for a sample when its last is this old.
const SAMPLE_HOLDS: Duration = Duration::from_secs(15);
/// A car's electronics draw less.
const RESTING_POWER: Watts = Watts::new(100);

#[derive(Deserialize)]
struct ConnectionState {
    version: Version,
    key: u64,
    quiet_s: u64,
    statuses: Vec<Value>,
}

/// What a call is for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Errand {
    Read(Key),
    Change(Key),
    AskStatus,
    AskSample,
    Safe,
    Limit(Profile),
    Clear,
    Start,
    Stop,
}

struct Session {
    key: u64,
    calls: Calls,
    has_asked_status: bool,
    gives_samples: bool,
    /// The calls that have no reply yet, with their ids.
    open: Vec<(String, Errand, Instant)>,
}

pub(super) struct Wallbox {
    route: Route,
    name: String,
    serial: u64,
    /// When something last came, which is at most a poll ago.
    now: Instant,
    session: Option<Session>,
    settings: Settings,
    connector: Connector,
    steering: Steering,
    /// `None` while it is only watched.
    wanted: Option<Amperes>,
    is_limit_due: bool,
    /// Its answer to the last profile that it did not take.
    objection: String,
    verdict: Option<Result<(), String>>,
    /// The last power that it measured, and when.
    sampled: Option<(f64, Instant)>,
    is_sample_due: bool,
    remote_start: bool,
    is_start_due: bool,
    /// Its transaction was ended because it would not pause.
    is_stopped: bool,
    outbox: Vec<Message>,
}

impl Wallbox {
    pub fn new(keys: &Charger, setup: &Setup<()>) -> Self {
        let safe_a = keys.safe_a.unwrap_or(Amperes::LEAST_CHARGING);
        Self {
            route: setup.route(&keys.charger),
            name: setup.address(),
            serial: 0,
            now: Instant::START,
            session: None,
            settings: Settings::default(),
            connector: Connector::new(keys.connector(), setup.device.clone()),
            steering: Steering::new(keys.connector(), safe_a, setup.deadman, keys.purpose),
            wanted: None,
            is_limit_due: false,
            objection: String::new(),
            verdict: None,
            sampled: None,
            is_sample_due: false,
            remote_start: keys.remote_start,
            is_start_due: true,
            is_stopped: false,
            outbox: Vec::new(),
        }
    }

    fn poll(&self) -> Message {
        self.route.ask(&json!({ "link": null }))
    }

    fn send(&mut self, errand: Errand, spell: impl FnOnce(&Calls) -> Call) {
        let Some(session) = &mut self.session else { return };
        self.serial += 1;
        let mut call = spell(&session.calls);
        call.id = format!("{}.{}", self.name, self.serial);
        let only_asks = matches!(errand, Errand::Read(_) | Errand::AskStatus | Errand::AskSample);
        self.outbox.push(if only_asks { self.route.ask(&call) } else { self.route.command(&call) });
        session.open.push((call.id, errand, self.now));
    }

    fn open_errands(&self) -> impl DoubleEndedIterator<Item = Errand> {
        self.session.iter().flat_map(|session| &session.open).map(|&(_, errand, _)| errand)
    }

    fn last_open_limit(&self) -> Option<Profile> {
        self.open_errands()
            .rev()
            .find_map(|errand| if let Errand::Limit(profile) = errand { Some(profile) } else { None })
    }

    /// Nothing can draw, and the charger needs no limit until that changes.
    fn is_idle(&self) -> bool {
        let Connector { activity, transaction, .. } = &self.connector;
        let is_held =
            self.is_stopped && self.wanted == Some(Amperes::ZERO) && activity.is_at_rest() && transaction.is_none();
        self.session.is_some() && (is_held || *activity == Activity::Vacant && self.steering.is_safe())
    }

    fn send_profile(&mut self, errand: Errand, profile: Profile) {
        let device = &self.connector.device;
        let phases = device.phases.unwrap_or(1);
        let rate = match self.settings.takes_only_watts() {
            true => Rate::Watts { watts: device.normalize(profile.amperes.0), phases },
            false => Rate::Amperes(profile.amperes),
        };
        let transaction = self.connector.transaction.clone();
        self.send(errand, |calls| calls.set_profile(&profile, rate, transaction.as_ref()));
    }

    /// Sends what is due. The limit waits only for what it cannot do without.
    fn advance(&mut self) {
        let Some(version) = self.session.as_ref().map(|session| session.calls.version) else { return };
        let is_basic = |errand| errand == Errand::Safe || Key::FOR_PROFILES.map(Errand::Read).contains(&errand);
        if self.open_errands().any(is_basic) {
            return;
        }
        if let Some(key) = self.settings.first_unread(&Key::FOR_PROFILES, version) {
            return self.send(Errand::Read(key), |calls| calls.get(key));
        }
        if let Some(amperes) = self.wanted {
            if let Some(profile) = self.steering.safe_profile(self.settings.top_level()) {
                return self.send_profile(Errand::Safe, profile);
            }
            if std::mem::take(&mut self.is_limit_due) {
                self.send_limit(amperes);
            }
        }
        if self.open_errands().next().is_none() {
            self.do_chore(version);
        }
    }

    fn send_limit(&mut self, amperes: Amperes) {
        if self.is_idle() {
            self.verdict = Some(Ok(()));
            return;
        }
        let circumstances = Circumstances {
            top_level: self.settings.top_level(),
            has_transaction: self.connector.transaction.is_some(),
            has_neighbours: self.connector.has_neighbours || self.settings.has_several_connectors(),
        };
        if let Some(profile) = self.steering.limit_profile(amperes, circumstances) {
            if self.last_open_limit() != Some(profile) {
                self.send_profile(Errand::Limit(profile), profile);
            }
            return;
        }
        self.verdict = Some(Err(format!("no form of charging profile works; the last: {}", self.objection)));
        // One that takes no profile at all could not be started again within a grant.
        let may_stop = amperes == Amperes::ZERO && self.steering.takes_profiles();
        if let Some(transaction) = self.connector.transaction.clone().filter(|_| may_stop) {
            self.send(Errand::Stop, |calls| calls.stop(&transaction));
        }
    }

    fn do_chore(&mut self, version: Version) {
        let Some(session) = &mut self.session else { return };
        let Connector { activity, transaction, .. } = &self.connector;
        let is_waiting = *activity == Activity::Waiting || *activity == Activity::Occupied && transaction.is_none();
        let awaits_start = (self.remote_start || self.is_stopped) && is_waiting;
        let has_limit = self
            .wanted
            .is_some_and(|wanted| wanted > Amperes::ZERO && self.steering.in_force(self.now, false) <= wanted);
        if awaits_start && has_limit && std::mem::take(&mut self.is_start_due) {
            self.send(Errand::Start, Calls::start);
        } else if !std::mem::replace(&mut session.has_asked_status, true) {
            self.send(Errand::AskStatus, Calls::ask_status);
        } else if session.gives_samples && std::mem::take(&mut self.is_sample_due) {
            self.send(Errand::AskSample, Calls::ask_sample);
        } else if let Some(key) = self.settings.first_unread(&Key::OTHERS, version) {
            self.send(Errand::Read(key), |calls| calls.get(key));
        } else if let Some((key, value)) = self.wanted.and_then(|_| self.settings.next_change()) {
            self.send(Errand::Change(key), |calls| calls.change(key, &value));
        }
    }

    /// After a connection or a restart. Its calls so far may have been refused only because it was starting.
    fn begin(&mut self, key: u64, version: Version) {
        let calls = Calls { version, connector: self.connector.id };
        self.session = Some(Session { key, calls, has_asked_status: false, gives_samples: true, open: Vec::new() });
        self.connector.forget();
        self.steering.start_over();
        (self.is_limit_due, self.is_sample_due, self.is_start_due) = (true, true, true);
    }

    fn hear_link(&mut self, link: ConnectionState) -> Report {
        if link.quiet_s >= SILENT_S {
            return Report { fault: Some("it has fallen silent".into()), ..Report::availability(Some(false)) };
        }
        let mut report = Report::alive();
        if self.session.as_ref().is_none_or(|session| session.key != link.key) {
            self.begin(link.key, link.version);
            report.online = Some(true);
            link.statuses
                .iter()
                .for_each(|status| self.hear_call("StatusNotification", status, &Value::Null, &mut report));
            return report;
        }
        let activity = self.connector.activity;
        let recent = self.sampled.filter(|&(_, at)| self.now - at < SAMPLE_HOLDS);
        let drew = self.sampled.is_some_and(|(watts, _)| watts > RESTING_POWER.as_f64());
        let predates_limit = self.sampled.map(|(_, at)| at) < self.steering.changed_at();
        self.is_sample_due |= (drew || !activity.is_at_rest()) && (recent.is_none() || predates_limit);
        if activity.is_at_rest() && self.sampled.is_none_or(|(_, at)| self.now - at >= 2 * SAMPLE_HOLDS) {
            self.sampled = None;
            self.connector.report_rest(&mut report);
        }
        report.put_flag(Quantity::PluggedIn, self.connector.is_plugged_in());
        report
    }

    fn hear_call(&mut self, action: &str, payload: &Value, at: &Value, report: &mut Report) {
        if let Some(session) = self.session.as_ref().filter(|_| action == "BootNotification") {
            let (key, version) = (session.key, session.calls.version);
            self.begin(key, version);
            self.steering.forget_limit();
            (self.settings, report.restarted) = (Settings::default(), true);
            return;
        }
        let (was, had) = (self.connector.activity, self.connector.transaction.clone());
        let sample = self.connector.hear(action, payload, at.as_str().and_then(|at| at.parse().ok()), report);
        let is = self.connector.activity;
        if had != self.connector.transaction {
            self.steering.change_transaction();
            self.is_limit_due = true;
        }
        if was != is {
            // Some chargers forget the limit when they resume.
            self.is_limit_due |= was == Activity::Vacant || is == Activity::Charging;
            self.is_start_due |= was == Activity::Vacant;
            self.is_stopped &= is != Activity::Vacant && is != Activity::Charging;
            self.sampled.take_if(|_| is.is_at_rest());
        }
        report.put_flag(Quantity::PluggedIn, self.connector.is_plugged_in());
        sample.iter().for_each(|sample| self.hear_sample(sample));
    }

    fn hear_sample(&mut self, sample: &Sample) {
        let Some(watts) = sample.watts else { return };
        self.sampled = Some((watts, self.now));
        let by_power = Amperes(watts / self.connector.device.normalize(1.0));
        let drawn = sample.amperes.filter(|_| !self.settings.takes_only_watts()).unwrap_or(by_power);
        let is_settled = self.wanted.is_some() && self.last_open_limit().is_none() && watts > RESTING_POWER.as_f64();
        if is_settled && self.steering.check(self.now, drawn, sample) {
            (self.objection, self.is_limit_due) = ("Accepted, to no effect".into(), true);
        }
    }

    /// `None` leaves a limit that got no answer to the link, which reports and repeats it.
    fn hear_reply(&mut self, errand: Errand, outcome: Result<Value, Failure>) -> Option<Report> {
        let is_silence = matches!(outcome, Err(Failure::Unreachable(_)));
        let said = outcome.as_ref().map_or_else(|failure| failure.to_string(), |answer| calls::status(answer).into());
        let is_accepted = outcome.is_ok() && said == "Accepted";
        match errand {
            Errand::Read(key) => self.settings.note(key, outcome.ok().and_then(|answer| calls::value(&answer, key))),
            Errand::Change(key) if is_accepted || said == "RebootRequired" => self.settings.settle(key),
            // In 2.0.1 it says Rejected while there is no transaction.
            Errand::AskSample if is_silence || said.starts_with("Not") => self.session.as_mut()?.gives_samples = false,
            Errand::Safe if self.steering.note_safe(is_accepted) => self.warn("takes no safe default profile", &said),
            Errand::Limit(profile) if is_accepted => self.accept(profile),
            // Some chargers never answer an absolute profile.
            Errand::Limit(profile) if is_silence && profile.form.kind == Kind::Relative => return None,
            Errand::Limit(profile) => {
                self.steering.reject(profile.form);
                self.objection = clipped(&said);
                self.is_limit_due |= self.last_open_limit().is_none();
            }
            Errand::Stop => self.is_stopped |= is_accepted,
            Errand::Start if !is_accepted => self.warn("starts no transaction", &said),
            _ => {}
        }
        Some(Report { alive: !is_silence, ..Report::default() })
    }

    fn accept(&mut self, profile: Profile) {
        self.verdict = Some(Ok(()));
        if self.steering.accept(self.now, profile) {
            self.warn("keeps its last limit if the gateway dies", "it takes only one profile");
            let id = self.steering.safe_id();
            self.send(Errand::Clear, |calls| calls.clear_profile(id));
        }
    }

    fn warn(&self, trouble: &str, cause: &str) {
        log::warn!("charger {} {trouble}: {:?}", self.route.address, clipped(cause));
    }

    fn hear(&mut self, heard: Heard) -> Option<Report> {
        let gone = |cause: &str| Report { fault: Some(clipped(cause)), ..Report::availability(Some(false)) };
        let news = match heard {
            Heard::Event(event) => event.clone(),
            Heard::Reply(Reply { request, outcome, .. }) if request.get("link").is_some() => {
                outcome.unwrap_or_else(|failure| json!({ "gone": failure.to_string() }))
            }
            Heard::Reply(Reply { request, outcome, .. }) => {
                let open = self
                    .session
                    .iter_mut()
                    .flat_map(|session| session.open.extract_if(.., |(id, ..)| request["id"] == *id));
                // What is not ours is another connector's, or from before a restart.
                let Some((_, errand, _)) = open.last() else { return Some(Report::default()) };
                return self.hear_reply(errand, outcome);
            }
        };
        if let Some(cause) = news["gone"].as_str() {
            self.session = None;
            return Some(gone(cause));
        }
        let Some(action) = news["action"].as_str() else {
            return Some(self.hear_link(ConnectionState::deserialize(&news["link"]).ok()?));
        };
        let mut report = Report::alive();
        self.hear_call(action, &news["payload"], &news["at"], &mut report);
        Some(report)
    }

    /// Nothing while an answer is on its way.
    fn shown(&self) -> Option<Amperes> {
        let is_pending = self.session.is_some() && (self.is_limit_due || self.last_open_limit().is_some());
        let wanted = self.wanted.filter(|_| !is_pending)?;
        let is_vacant = self.connector.activity == Activity::Vacant;
        Some(if self.is_idle() { wanted } else { self.steering.in_force(self.now, is_vacant) })
    }
}

impl Dialect for Wallbox {
    fn subscriptions(&self) -> Vec<String> {
        self.route.filters()
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let heard = self.route.heard(message, body).filter(|_| !message.retain)?;
        self.now = now;
        let report = self.hear(heard);
        self.advance();
        let report = report?;
        Some(Report { verdict: self.verdict.take(), setpoint: self.shown().map(|amperes| amperes.0), ..report })
    }

    fn greet(&mut self) -> Vec<Message> {
        vec![self.poll()]
    }

    fn follow_ups(&mut self) -> Vec<Message> {
        std::mem::take(&mut self.outbox)
    }

    fn refresh_period(&self) -> Option<Duration> {
        Some(POLL)
    }

    /// A reply that is lost on the way must not hold up the rest.
    fn refresh(&mut self, now: Instant) -> Vec<Message> {
        self.now = now;
        for session in self.session.iter_mut() {
            for (_, errand, _) in session.open.extract_if(.., |(_, _, since)| now - *since > ROUND_TRIP) {
                self.is_limit_due |= matches!(errand, Errand::Limit(_));
            }
        }
        vec![self.poll()]
    }

    fn set(&mut self, amperes: f64) -> Vec<Message> {
        self.is_start_due |= self.wanted.replace(Amperes(amperes)).is_none_or(|before| before == Amperes::ZERO);
        self.is_limit_due = true;
        self.advance();
        // With no call to answer, the poll brings the report.
        if self.last_open_limit().is_none() {
            self.outbox.push(self.poll());
        }
        self.follow_ups()
    }

    fn keep_alive(&self) -> Option<Duration> {
        self.steering.renewal()
    }

    fn can_release(&self) -> bool {
        true
    }

    fn release(&mut self) -> Vec<Message> {
        self.wanted = None;
        self.steering.forget_limit();
        self.steering.start_over();
        for id in [self.steering.limit_id(), self.steering.safe_id()] {
            self.send(Errand::Clear, |calls| calls.clear_profile(id));
        }
        if std::mem::take(&mut self.is_stopped) {
            self.send(Errand::Start, Calls::start);
        }
        self.follow_ups()
    }
}
