//! Puts each message of a negotiation into a few words.

use std::cell::LazyCell;

use jiff::Timestamp;
use mahas_protocol::emergency::{PowerOption, Renegotiation};
use mahas_protocol::{
    AgentId, Clauses, Fixed, Mechanism, Message, Phrases, Satisfaction, Topic, Watts, Words, anticipation, dispatch,
    emergency,
};

use super::{Step, StepKind};
use crate::phrases::{Offered, Told};

const LONGEST_TEXT: usize = 200;
const LISTED_OPTIONS: usize = 3;

pub(super) struct Said {
    pub mechanism: Mechanism,
    pub negotiation: Option<u64>,
    /// What an emergency decision leaves its receiver.
    pub granted: Option<Watts>,
    /// It relieves an overload, which counts however small the cut.
    pub is_shedding: bool,
    pub step: Step,
    /// The step's text, unless that was cut short.
    pub told: Option<Told>,
}

type Gist = (Option<u64>, StepKind, Told);
/// Read only if the message holds a text.
type Quotes<'a> = &'a dyn Fn(String) -> Words;

/// `None` for a message that is not understood.
pub(super) fn read(at: Timestamp, topic: &Topic, message: &Message) -> Option<Said> {
    let (Topic::Demand(mechanism, id) | Topic::Proposition(mechanism, id) | Topic::Decision(mechanism, id)) = topic
    else {
        return None;
    };
    let mut granted = None;
    let phrases = LazyCell::new(|| Phrases::of(message));
    let quote = &|english| phrases.words(english);
    let (negotiation, kind, told) = match (topic, mechanism) {
        (Topic::Demand(..), Mechanism::Emergency) => emergency_demand(message.parse().ok()?),
        (Topic::Demand(..), Mechanism::Anticipation) => anticipation_demand(message.parse().ok()?),
        (Topic::Demand(..), Mechanism::Dispatch) => dispatch_demand(message.parse().ok()?),
        (Topic::Proposition(..), Mechanism::Emergency) => emergency_proposal(message.parse().ok()?),
        (Topic::Proposition(..), Mechanism::Anticipation) => anticipation_proposal(message.parse().ok()?),
        (Topic::Proposition(..), Mechanism::Dispatch) => dispatch_proposal(message.parse().ok()?, quote),
        (_, Mechanism::Emergency) => emergency_decision(message.parse().ok()?, quote, &mut granted),
        (_, Mechanism::Anticipation) => anticipation_decision(message.parse().ok()?, quote),
        (_, Mechanism::Dispatch) => dispatch_decision(message.parse().ok()?, quote),
    };
    let chair = if *mechanism == Mechanism::Dispatch { AgentId::dispatcher() } else { AgentId::grid() };
    let (from, to) = match kind {
        StepKind::Request if *id != chair => return None,
        StepKind::Request => (chair, AgentId::all()),
        StepKind::Help | StepKind::Propose => (id.clone(), chair),
        StepKind::Accept | StepKind::Refuse | StepKind::Renegotiate => (chair, id.clone()),
    };
    let is_shedding = matches!(&told, Told::Because { why, .. } | Told::Refused { why } if emergency::is_shedding(why));
    let whole = told.to_string();
    let text: String = whole.chars().take(LONGEST_TEXT).collect();
    let told = (text == whole).then_some(told);
    Some(Said {
        mechanism: *mechanism,
        negotiation,
        granted,
        is_shedding,
        told,
        step: Step { at, from, to, kind, text },
    })
}

fn percent(satisfaction: Satisfaction) -> f64 {
    satisfaction.shown().get()
}

fn because(what: Told, why: Option<Words>) -> Told {
    match why {
        Some(why) => Told::Because { what: Box::new(what), why },
        None => what,
    }
}

fn refusal(negotiation: u64, why: Words) -> Gist {
    (Some(negotiation), StepKind::Refuse, Told::Refused { why })
}

fn question(Renegotiation { negotiation, constraints }: Renegotiation, quote: Quotes) -> Gist {
    let problems = Clauses(constraints.into_iter().map(|constraint| quote(constraint.problem)).collect());
    (Some(negotiation), StepKind::Renegotiate, Told::Asked { problems })
}

fn emergency_demand(demand: emergency::Demand) -> Gist {
    match demand {
        emergency::Demand::Help => (None, StepKind::Help, Told::AsksForHelp),
        emergency::Demand::Request(request) => {
            let text = Told::AsksForNeeds { percent: percent(request.satisfaction), round: request.round.into() };
            (Some(request.negotiation), StepKind::Request, text)
        }
    }
}

fn emergency_proposal(emergency::Proposition::Propose(proposal): emergency::Proposition) -> Gist {
    let spelled =
        |option: &PowerOption| Offered::Power { power: option.power_w, percent: percent(option.satisfaction) };
    let either = |first, second| Offered::Either { first: Box::new(first), second: Box::new(second) };
    let text = match proposal.options.as_slice() {
        [] => Told::NeedsNothing,
        [only] if only.power_w == Watts::ZERO => Told::NeedsNothingAt { percent: percent(only.satisfaction) },
        [first, ..] if proposal.must_run && first.power_w < Watts::ZERO => Told::Produces { power: -first.power_w },
        [first, ..] if proposal.must_run => Told::MustRunAt { power: first.power_w },
        [first, .., last] if proposal.options.len() > LISTED_OPTIONS => {
            Told::ProposesMany { count: proposal.options.len(), first: spelled(first), last: spelled(last) }
        }
        [first, others @ ..] => Told::Proposes { options: others.iter().map(spelled).fold(spelled(first), either) },
    };
    (proposal.negotiation, StepKind::Propose, text)
}

fn emergency_decision(decision: emergency::Decision, quote: Quotes, granted: &mut Option<Watts>) -> Gist {
    match decision {
        emergency::Decision::Accept { negotiation, power_w, satisfaction, reason, .. } => {
            *granted = Some(power_w);
            let option = Offered::Power { power: power_w.abs(), percent: percent(satisfaction) };
            let what = if power_w < Watts::ZERO { Told::Supplies { option } } else { Told::Gets { option } };
            (Some(negotiation), StepKind::Accept, because(what, reason.map(quote)))
        }
        emergency::Decision::Refuse { negotiation, reason, .. } => {
            *granted = Some(Watts::ZERO);
            refusal(negotiation, quote(reason))
        }
        emergency::Decision::Renegotiate(renegotiation) => question(renegotiation, quote),
    }
}

fn anticipation_demand(demand: anticipation::Demand) -> Gist {
    match demand {
        anticipation::Demand::Help => (None, StepKind::Help, Told::AsksForPlan),
        anticipation::Demand::Request(request) => {
            let hours: f64 = request.slots.iter().map(anticipation::Slot::hours).sum();
            let (percent, round) = (percent(request.satisfaction), request.round.into());
            let text = Told::AsksForPlans { hours: Fixed(hours), percent, round };
            (Some(request.negotiation), StepKind::Request, text)
        }
    }
}

fn anticipation_proposal(anticipation::Proposition::Propose(proposal): anticipation::Proposition) -> Gist {
    let text = match (&proposal.store, proposal.options.len()) {
        (Some(store), _) => match store.levels.first() {
            Some(level) => Told::OffersStore { level: Fixed(*level), unit: store.unit.clone() },
            None => Told::OffersCurtailment,
        },
        (None, 0) => Told::NeedsNothing,
        (None, _) if proposal.must_run => Told::MustRun,
        (None, 1) => Told::ProposesSchedule,
        (None, count) => Told::ProposesSchedules { count },
    };
    (Some(proposal.negotiation), StepKind::Propose, text)
}

fn anticipation_decision(decision: anticipation::Decision, quote: Quotes) -> Gist {
    match decision {
        anticipation::Decision::Accept(setpoints) => {
            let most =
                |sign: f64| setpoints.power_w.iter().map(|watts| watts.scaled(sign)).fold(Watts::ZERO, Watts::max);
            let (first, drawn, supplied) =
                (setpoints.power_w.first().copied().unwrap_or_default(), most(1.0), most(-1.0));
            let text = match (drawn > Watts::ZERO, supplied > Watts::ZERO) {
                (true, true) => Told::TradesPlan { drawn, supplied },
                (true, false) => Told::GetsPlan { first, peak: drawn },
                (false, true) => Told::SuppliesPlan { first: -first, peak: supplied },
                (false, false) => Told::StaysIdle,
            };
            (Some(setpoints.negotiation), StepKind::Accept, text)
        }
        anticipation::Decision::Refuse { negotiation, reason } => refusal(negotiation, quote(reason)),
        anticipation::Decision::Renegotiate(renegotiation) => question(renegotiation, quote),
    }
}

fn dispatch_demand(demand: dispatch::Demand) -> Gist {
    let (negotiation, told) = match demand {
        dispatch::Demand::Help => return (None, StepKind::Help, Told::IsFree),
        dispatch::Demand::Check { negotiation, order } => {
            (negotiation, Told::AsksForCheck { order: order.number, service: order.terms.service })
        }
        dispatch::Demand::Request { negotiation, order } => {
            (negotiation, Told::CallsForBids { order: order.number, service: order.terms.service })
        }
    };
    (Some(negotiation), StepKind::Request, told)
}

fn dispatch_proposal(proposition: dispatch::Proposition, quote: Quotes) -> Gist {
    let (negotiation, text) = match proposition {
        dispatch::Proposition::Propose { negotiation, cost, reason } => (
            negotiation,
            because(cost.map_or(Told::DoesNotBid, |cost| Told::Bids { cost: Fixed(cost) }), reason.map(quote)),
        ),
        dispatch::Proposition::Verdict { negotiation, valid, reason } => {
            (negotiation, because(if valid { Told::FindsValid } else { Told::FindsInvalid }, reason.map(quote)))
        }
    };
    (Some(negotiation), StepKind::Propose, text)
}

fn dispatch_decision(decision: dispatch::Decision, quote: Quotes) -> Gist {
    match decision {
        dispatch::Decision::Accept { negotiation, order } => {
            (Some(negotiation), StepKind::Accept, Told::Wins { order: order.number })
        }
        dispatch::Decision::Refuse { negotiation, reason } => refusal(negotiation, quote(reason)),
    }
}
