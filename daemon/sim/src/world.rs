//! The physics of the whole house. Chance and weather move in steps; a command takes effect at once.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use crate::description::{Description, Item};
use crate::dice::Dice;
use crate::fault::{Condition, Fault, Gauge, Target};
use crate::installed::Installed;
use crate::limit::{Conductor, Limit, Watched};
use crate::outside::{KETTLE_TIME, KETTLE_W, Moment, Outside, floor};
use crate::tally::{Sample, Tally};

/// Lamps and standby are spread over the phases. What is beyond them is one appliance, on one phase.
const SPREAD_W: f64 = 600.0;

pub struct World {
    pub outside: Outside,
    pub moment: Moment,
    pub installed: Vec<Installed>,
    /// `limit_w` comes first.
    pub limits: Vec<Watched>,
    pub mains: Gauge<[f64; 3]>,
    faults: Vec<Fault>,
    start: Timestamp,
    /// It divides a sample.
    step: SignedDuration,
    /// Off in the demo, which may run for ever.
    keeps_samples: bool,
    now: Timestamp,
    next_step: Timestamp,
    /// What a visitor has switched on, and until when.
    kettle: (f64, Timestamp),
    tally: Tally,
}

impl World {
    pub fn new(description: &Description, Range { start, end }: Range<Timestamp>, step: SignedDuration) -> Self {
        let Description { home, circumstances, seed, .. } = description.clone();
        let outside = Outside { home, circumstances, dice: Dice::new(seed) };
        let moment = outside.moment(start, None);
        let mut world = Self {
            installed: description.items.iter().map(|item| Installed::new(item, &outside, &moment, end)).collect(),
            outside,
            moment,
            limits: Vec::new(),
            mains: Gauge::sound(),
            faults: Vec::new(),
            start,
            step,
            keeps_samples: true,
            now: start,
            next_step: floor(start, step.as_secs()) + step,
            kettle: (0.0, start),
            tally: Tally::default(),
        };
        world.watch(Limit::on_house("house", Conductor::All, description.limit_w));
        world.begin_sample();
        world
    }

    pub fn watch(&mut self, limit: Limit) {
        let share = |item: &Item| {
            let is_member = limit.members.as_ref().is_none_or(|members| members.contains(&item.id));
            if is_member { limit.conductor.part(item.phases) } else { 0.0 }
        };
        let shares = self.installed.iter().map(|one| share(&one.item)).collect();
        self.limits.push(Watched::new(limit, shares));
    }

    pub fn meters_phases(&self) -> bool {
        self.limits.iter().any(|watched| watched.limit.needs_metered_phases())
    }

    pub fn inject(&mut self, fault: Fault) {
        self.faults.push(fault);
        self.apply_faults();
    }

    fn apply_faults(&mut self) {
        if self.faults.is_empty() {
            return;
        }
        let (elapsed, dice) = (self.now.duration_since(self.start), self.outside.dice.of("faults"));
        let import = self.import_by_phase();
        let of = |target: Target| Condition::of(&target, &self.faults, elapsed, self.step, dice);
        self.mains.begin_step(of(Target::Mains), Some(import));
        for one in &mut self.installed {
            let (watts, reading) = (one.watts(), one.reading());
            one.meter.begin_step(of(Target::Device(one.item.id.clone())), Some(watts));
            one.sensor.begin_step(of(Target::Sensor(one.item.id.clone())), reading);
        }
    }

    pub fn go_live(&mut self, step: SignedDuration) {
        (self.step, self.keeps_samples) = (step, false);
        self.next_step = floor(self.now, step.as_secs()) + step;
    }

    pub fn next_step(&self) -> Timestamp {
        self.next_step
    }

    /// Takes the steps that have begun by `time`. That is enough for reading a device.
    pub fn catch_up(&mut self, time: Timestamp) {
        while self.next_step <= time {
            self.flow_until(self.next_step);
            self.next_step = floor(self.now, self.step.as_secs()) + self.step;
            self.moment = self.outside.moment(self.now, Some(&self.moment));
            for one in &mut self.installed {
                one.step(&self.moment);
            }
            self.apply_faults();
            if self.now.as_second() % Sample::SECONDS == 0 {
                self.begin_sample();
            }
        }
        self.settle_inverters();
    }

    /// They answer at once, each to what those before it have left.
    pub fn settle_inverters(&mut self) {
        if self.installed.iter().all(|one| one.mode.is_none()) {
            return;
        }
        let others = self.installed.iter().filter(|one| one.mode.is_none());
        let mut import_w = self.base_w() + others.map(Installed::watts).sum::<f64>();
        for one in self.installed.iter_mut().filter(|one| one.mode.is_some()) {
            one.balance(import_w);
            import_w += one.watts();
        }
    }

    /// Comes before anything is switched. Devices on different threads may call it out of order; time never goes back.
    pub fn advance_to(&mut self, time: Timestamp) {
        self.catch_up(time);
        self.flow_until(time);
    }

    /// With as much of the oven as takes the import `excess_w` over the house's limit.
    pub fn boil_kettle(&mut self, excess_w: f64) {
        let import_w = self.moment.base_w + self.installed.iter().map(Installed::watts).sum::<f64>();
        let limit_w = self.limits[0].limit.watts_at(self.moment.local);
        self.kettle = (KETTLE_W.max(limit_w + excess_w - import_w), self.now + KETTLE_TIME);
    }

    pub fn base_w(&self) -> f64 {
        let (kettle_w, until) = self.kettle;
        self.moment.base_w + if self.moment.time < until { kettle_w } else { 0.0 }
    }

    pub fn base_by_phase(&self) -> [f64; 3] {
        let base_w = self.base_w();
        let spread_w = base_w.min(SPREAD_W);
        let busy = self.outside.dice.of("phase").at(self.moment.hours() as i64).within(0.0..3.0) as usize;
        std::array::from_fn(|phase| spread_w / 3.0 + if phase == busy { base_w - spread_w } else { 0.0 })
    }

    pub fn import_by_phase(&self) -> [f64; 3] {
        let base = self.base_by_phase();
        let drawn = |phase: usize| self.installed.iter().map(|one| one.watts() * one.item.phases[phase]).sum::<f64>();
        std::array::from_fn(|phase| base[phase] + drawn(phase))
    }

    pub fn tally(&self) -> Tally {
        let mut overloads: Vec<_> = self.limits.iter().map(|watched| watched.overload.clone()).collect();
        let house = overloads.remove(0);
        let mut tally = Tally {
            over_limit_s: house.over_s,
            longest_over_limit_s: house.longest_s,
            overloads,
            accounts: self.installed.iter().map(Installed::account).collect(),
            ..self.tally.clone()
        };
        tally.samples.pop_if(|last| last.start == self.now);
        tally
    }

    fn flow_until(&mut self, time: Timestamp) {
        if time <= self.now {
            return;
        }
        let seconds = time.duration_since(std::mem::replace(&mut self.now, time)).as_secs_f64();
        self.settle_inverters();
        let base = self.base_by_phase();
        for watched in &mut self.limits {
            let load_w = watched.load_w(base, self.installed.iter().map(Installed::watts));
            watched.bear(load_w, self.moment.local, seconds);
        }
        self.meter(self.base_w() + self.installed.iter().map(Installed::watts).sum::<f64>(), seconds);
        for one in &mut self.installed {
            one.advance(&self.moment, seconds / 3600.0);
        }
    }

    fn meter(&mut self, import_w: f64, seconds: f64) {
        let (tally, price, kwh) = (&mut self.tally, self.moment.price, import_w * seconds / 3.6e6);
        let (imported, exported) = (kwh.max(0.0), (-kwh).max(0.0));
        tally.imported_kwh += imported;
        tally.exported_kwh += exported;
        if let Some(sample) = tally.samples.last_mut() {
            sample.imported_kwh += imported;
            sample.exported_kwh += exported;
            sample.cost += imported * price.import.0 - exported * price.export.unwrap_or_default().0;
        }
    }

    fn begin_sample(&mut self) {
        if !self.keeps_samples {
            self.tally.samples.clear();
        }
        let levels = self.installed.iter().filter_map(|one| one.thing.level());
        self.tally.samples.push(Sample {
            start: self.now,
            import_price: self.moment.price.import.0,
            outside_c: self.moment.outside_c(),
            imported_kwh: 0.0,
            exported_kwh: 0.0,
            cost: 0.0,
            levels: levels.map(|level| (level.celsius, level.band)).collect(),
        });
    }
}
