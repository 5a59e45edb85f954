//! Turns the fractions of a relaxed optimum into yes/no choices.

use std::collections::BTreeSet;

use mahas_protocol::Watts;
use mahas_protocol::anticipation::Sequence;

use crate::formulation::{Part, Relaxed, power_in};
use crate::{Problem, Shape};

/// A share this large is the whole option, up to the solver's tolerance.
const WHOLE: f64 = 0.995;
/// A store that draws and supplies this many kW at once is burning energy for a negative price.
const BOTH_WAYS_KW: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Open,
    Option(usize),
    Refused,
}

pub struct Choices {
    /// By offer; it matters only for lists.
    pub picks: Vec<Pick>,
    pub peak_steps: Vec<usize>,
    /// Offer and option. Parts of an option that can never fit would drive up the prices by which others are picked.
    too_large: BTreeSet<(usize, usize)>,
    /// Offer, slot, and whether it is drawing that is ruled out rather than supplying.
    forbidden: BTreeSet<(usize, usize, bool)>,
}

impl Choices {
    pub fn open(problem: &Problem) -> Self {
        let fixed = problem.offers.iter().enumerate().filter_map(|(index, offer)| match &offer.shape {
            Shape::Fixed(power) => Some((index, power.as_slice())),
            _ => None,
        });
        let (room, mut too_large) = (Room::beside(problem, fixed), BTreeSet::new());
        for (index, offer) in problem.offers.iter().enumerate() {
            let Shape::OneOf(options) = &offer.shape else { continue };
            let unfit = (0..options.len()).filter(|&option| !room.fits(index, &options[option].power_w));
            too_large.extend(unfit.map(|option| (index, option)));
        }
        let peak_steps = vec![0; crate::peak::charges(problem).len()];
        Self { picks: vec![Pick::Open; problem.offers.len()], peak_steps, too_large, forbidden: BTreeSet::new() }
    }

    pub fn is_too_large(&self, offer: usize, option: usize) -> bool {
        self.too_large.contains(&(offer, option))
    }

    pub fn forbids(&self, offer: usize, slot: usize, drawing: bool) -> bool {
        self.forbidden.contains(&(offer, slot, drawing))
    }

    /// Settles what `relaxed` left fractional, and says whether that calls for another solve. With `finally`, every
    /// direction is settled, also those that are not in doubt yet.
    pub fn narrow(&mut self, problem: &Problem, relaxed: &Relaxed, finally: bool) -> bool {
        let lists = self.pick_options(problem, relaxed);
        self.pick_directions(relaxed, finally) || lists
    }

    fn pick_options(&mut self, problem: &Problem, relaxed: &Relaxed) -> bool {
        let mut open: Vec<(usize, &[Sequence], &[f64])> = Vec::new();
        for (index, (part, offer)) in relaxed.parts.iter().zip(&problem.offers).enumerate() {
            if let (Part::Mixture(mixture), Shape::OneOf(options), Pick::Open) = (part, &offer.shape, self.picks[index])
            {
                open.push((index, options, &relaxed.point.shares[*mixture][..options.len()]));
            }
        }
        // The most decided go first, while there is still room for them.
        let decided = |shares: &[f64]| shares.iter().copied().fold(0.0, f64::max);
        open.sort_by(|a, b| decided(b.2).total_cmp(&decided(a.2)));
        let fixed = relaxed.parts.iter().enumerate().filter_map(|(index, part)| match part {
            Part::Fixed(power) => Some((index, power.as_slice())),
            _ => None,
        });
        let mut room = Room::beside(problem, fixed);
        let mut changed = false;
        for (index, options, shares) in open {
            // Options in the optimum all cost the same at its prices, so among those the largest share wins.
            let rank = |option: usize| {
                let cost = relaxed.marginal_cost(problem, &problem.offers[index], &options[option]);
                cost - problem.cent.0 * shares[option]
            };
            let fitting = (0..options.len())
                .filter(|&option| !self.is_too_large(index, option) && room.fits(index, &options[option].power_w));
            let best = fitting.map(|option| (rank(option), option)).min_by(|a, b| a.0.total_cmp(&b.0));
            self.picks[index] = best.map_or(Pick::Refused, |(_, option)| Pick::Option(option));
            changed |= best.is_none_or(|(_, option)| shares[option] < WHOLE);
            if let Some((_, option)) = best {
                room.take(index, &options[option].power_w);
            }
        }
        changed
    }

    fn pick_directions(&mut self, relaxed: &Relaxed, finally: bool) -> bool {
        let mut changed = false;
        for (index, part) in relaxed.parts.iter().enumerate() {
            let Part::Store(store) = part else { continue };
            let flows = store.both_ways(&relaxed.point);
            let doubtful = |&(drawn, supplied): &(f64, f64)| drawn.min(supplied) > BOTH_WAYS_KW;
            if !flows.iter().any(doubtful) {
                continue;
            }
            changed = true;
            for (slot, flow) in flows.iter().enumerate().filter(|(_, flow)| finally || doubtful(flow)) {
                if !self.forbids(index, slot, true) && !self.forbids(index, slot, false) {
                    self.forbidden.insert((index, slot, flow.0 < flow.1));
                }
            }
        }
        changed
    }
}

/// What each limit has left in each slot when every store stands still. The import limit comes first.
struct Room<'a> {
    problem: &'a Problem,
    left: Vec<Vec<Watts>>,
}

impl<'a> Room<'a> {
    fn beside<'b>(problem: &'a Problem, fixed: impl Iterator<Item = (usize, &'b [Watts])>) -> Self {
        let import = problem.import_limit.iter().zip(&problem.base).map(|(&limit, &base)| limit - base).collect();
        let left = [import].into_iter().chain(problem.circuits.iter().map(|circuit| circuit.room.clone())).collect();
        let mut room = Self { problem, left };
        fixed.for_each(|(offer, power)| room.take(offer, power));
        room
    }

    fn weight(&self, limit: usize, offer: usize) -> f64 {
        limit.checked_sub(1).map_or(1.0, |circuit| self.problem.circuits[circuit].weights[offer])
    }

    fn fits(&self, offer: usize, power: &[Watts]) -> bool {
        self.left.iter().enumerate().all(|(limit, left)| {
            let weight = self.weight(limit, offer);
            power
                .iter()
                .zip(left)
                .all(|(&power, &left)| power <= Watts::ZERO || power.scaled(weight) <= left.max(Watts::ZERO))
        })
    }

    fn take(&mut self, offer: usize, power: &[Watts]) {
        for limit in 0..self.left.len() {
            let weight = self.weight(limit, offer);
            for (slot, left) in self.left[limit].iter_mut().enumerate() {
                *left -= power_in(power, slot).scaled(weight);
            }
        }
    }
}
