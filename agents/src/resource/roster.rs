//! Who takes part in emergency negotiations, and what each last offered.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mahas_protocol::emergency::{PowerOption, Proposal, Trouble};
use mahas_protocol::{AgentId, Instant, Phrased, Satisfaction, Watts};

const STANDING_LIFE: Duration = Duration::from_secs(600);
/// Below whatever a configured agent says of itself.
const OUTSIDE_PROGRAMME_CUT: f64 = -1000.0;
/// Satisfaction keeps two decimals, so this is the least by which one is worse than another.
const LEAST_STEP: f64 = 0.01;

#[derive(Clone, Debug)]
pub struct Offer {
    pub options: Vec<PowerOption>,
    pub complete: bool,
    pub must_run: bool,
    /// A capacity tariff yields to it.
    pub firm: bool,
    pub trouble: Option<Phrased<Trouble>>,
    /// For a standing offer.
    pub until: Option<Instant>,
    /// It has already stood in for an answer that did not come.
    pub is_reused: bool,
}

impl Offer {
    pub fn new(now: Instant, proposal: Proposal, configured: bool) -> Self {
        let Proposal { negotiation, mut options, complete, must_run, firm, trouble, phrases, .. } = proposal;
        let must_run = must_run && !options.is_empty();
        if must_run {
            options.truncate(1);
        }
        // Nobody outside the configuration gets to exceed the limit, but all others yield first.
        if must_run && !configured {
            let cut = PowerOption::new(Watts::ZERO, Satisfaction::new(OUTSIDE_PROGRAMME_CUT));
            options.push(PowerOption { last_resort: true, ..cut });
        }
        Self {
            options,
            complete: complete || must_run || negotiation.is_none(),
            must_run: must_run && configured,
            firm: firm && configured,
            trouble: trouble.map(|payload| Phrased { payload, phrases }),
            until: negotiation.is_none().then_some(now + STANDING_LIFE),
            is_reused: false,
        }
    }

    pub fn bids(&self) -> bool {
        !self.must_run && !self.options.is_empty()
    }

    /// The 0 W of a refusal: worse than anything offered, and inadmissible.
    pub fn refusal(&self) -> PowerOption {
        let worst = self.options.iter().map(|option| option.satisfaction.get() - LEAST_STEP).fold(0.0, f64::min);
        let last_resort = self.options.iter().any(|option| option.last_resort);
        PowerOption { last_resort, ..PowerOption::new(Watts::ZERO, Satisfaction::new(worst)) }
    }

    /// It was made before a start, so it does not tell of the minimum on time that has now begun.
    pub fn spare_start(&mut self) {
        self.options.iter_mut().for_each(|option| option.last_resort |= option.power_w == Watts::ZERO);
        self.firm = true;
    }
}

#[derive(Debug, Default)]
pub struct Roster {
    pub present: BTreeSet<AgentId>,
    /// Those that can be paused by a `manual` control.
    pub pausable: BTreeSet<AgentId>,
    pub offers: BTreeMap<AgentId, Offer>,
}

impl Roster {
    pub fn is_standing(&self, id: &AgentId) -> bool {
        self.offers.get(id).is_some_and(|offer| offer.until.is_some())
    }

    /// Lets an agent's last offer stand in for its answer, and says whether that is allowed: once in a row.
    pub fn excuse(&mut self, id: &AgentId) -> bool {
        self.offers.get_mut(id).is_some_and(|offer| offer.complete && !std::mem::replace(&mut offer.is_reused, true))
    }

    /// The least satisfaction in an agent's offer.
    pub fn without_power(&self, id: &AgentId) -> f64 {
        let options = self.offers.get(id).into_iter().flat_map(|offer| &offer.options);
        options.map(|option| option.satisfaction.get()).fold(Satisfaction::FULL.get(), f64::min)
    }

    /// Those whose answer a request waits for.
    pub fn to_ask(&self) -> BTreeSet<AgentId> {
        self.present.iter().filter(|id| !self.is_standing(id)).cloned().collect()
    }

    pub fn lapsed(&self, now: Instant) -> Vec<AgentId> {
        let over = self.offers.iter().filter(|(_, offer)| offer.until.is_some_and(|until| until <= now));
        over.map(|(id, _)| id.clone()).collect()
    }
}
