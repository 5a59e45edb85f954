//! A house without agents: thermostats or timers, behind a load shedder with fixed priorities.
//!
//! It is a good one of its kind. It knows every rating and every limit, sees the meter as soon as the agents do, and
//! turns a charger down rather than off.

use jiff::{SignedDuration, Timestamp};

use crate::installed::Installed;
use crate::things::{Actuator, Routine, Want};
use crate::world::World;

/// A load that was shed stays off this long.
const REST: SignedDuration = SignedDuration::from_mins(5);

pub struct Shedder {
    routine: Routine,
    resting_until: Vec<Timestamp>,
}

impl Shedder {
    pub fn new(routine: Routine, world: &World) -> Self {
        Self { routine, resting_until: vec![Timestamp::MIN; world.installed.len()] }
    }

    pub fn act(&mut self, world: &mut World) {
        let moment = world.moment;
        // What each item is counted at, so far.
        let mut counted = vec![0.0; world.installed.len()];
        let (mut queue, mut batteries) = (Vec::new(), Vec::new());
        for (index, one) in world.installed.iter_mut().enumerate() {
            match one.thing.want(&moment, self.routine) {
                Want::Unshed(on) => {
                    one.allow(if on { one.rating() } else { 0.0 });
                    counted[index] = one.watts();
                }
                Want::Power { rank, least } => queue.push((rank, index, least)),
                Want::Balance => {
                    counted[index] = one.thing.draw(-one.rating());
                    batteries.push(index);
                }
            }
        }
        queue.sort_by_key(|&(rank, index, _)| (rank, index));
        for (_, index, least) in queue {
            let (_, room) = leeway(world, index, &counted);
            let one = &mut world.installed[index];
            let least =
                if one.item.actuator == Actuator::PowerSetpoint { least.min(one.rating()) } else { one.rating() };
            let runs = room >= least && moment.time >= self.resting_until[index];
            if !runs && one.allowed() > 0.0 {
                self.resting_until[index] = moment.time + REST;
            }
            one.allow(if runs { room.min(one.rating()) } else { 0.0 });
            counted[index] = one.watts();
        }
        let mut import_w = world.base_w() + counted.iter().sum::<f64>();
        import_w -= batteries.iter().map(|&index| counted[index]).sum::<f64>();
        for index in batteries {
            let (_, most) = leeway(world, index, &counted);
            world.installed[index].allow(most.min(-import_w));
            counted[index] = world.installed[index].watts();
            import_w += counted[index];
        }
        curtail(world, &mut counted);
    }
}

/// Turns down the generators that take a set-point, as far as a limit on export asks.
fn curtail(world: &mut World, counted: &mut [f64]) {
    let can_be_curtailed =
        |one: &Installed| one.item.spec.is_generator() && one.item.actuator == Actuator::PowerSetpoint;
    for index in 0..counted.len() {
        if can_be_curtailed(&world.installed[index]) {
            let (least, _) = leeway(world, index, counted);
            let one = &mut world.installed[index];
            one.allow((-least).clamp(0.0, one.rating()));
            counted[index] = one.watts();
        }
    }
}

/// The least and the most that one item may draw, beside what the others are counted at.
fn leeway(world: &World, index: usize, counted: &[f64]) -> (f64, f64) {
    let (mut least, mut most, base) = (f64::NEG_INFINITY, f64::INFINITY, world.base_by_phase());
    for watched in &world.limits {
        let share = watched.shares[index];
        let others_w = watched.load_w(base, counted.iter().copied()) - share * counted[index];
        let bound = (watched.limit.watts_at(world.moment.local) - others_w) / share;
        if share > 0.0 {
            most = most.min(bound);
        } else if share < 0.0 {
            least = least.max(bound);
        }
    }
    (least, most)
}
