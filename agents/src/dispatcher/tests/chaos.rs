//! Random orders, crashes, delays and agents that come and go.

use std::collections::BTreeMap;

use fastrand::Rng;
use mahas_protocol::{AgentId, Instant, Topic};

use super::*;
use crate::dispatcher::auction::LONGEST_RETRY;

const WORKERS: [(&str, &str); 4] = [("a", "wash"), ("b", "wash"), ("c", "wash"), ("d", "mow")];

/// What anyone who watched the order topics has seen.
#[derive(Default)]
struct Witness {
    orders: BTreeMap<u64, Order>,
    awards: usize,
}

impl Witness {
    fn watch(&mut self, market: &mut Market) {
        for (_, message) in market.bus.take_tapped() {
            match Topic::parse(&message.topic) {
                Some(Topic::Order(number)) if message.payload.is_empty() => {
                    assert!(!self.orders[&number.0].status.is_open(), "open order {number} was cleared");
                }
                Some(Topic::Order(_)) => self.see(message.parse().unwrap()),
                Some(Topic::Decision(_, id)) => self.see_decision(&id, &message),
                _ => {}
            }
        }
    }

    fn see(&mut self, order: Order) {
        let Some(before) = self.orders.insert(order.number.0, order.clone()) else { return };
        assert_eq!(before.terms.details, order.terms.details, "number {} was used twice", order.number);
        assert!(before.status.is_open() || before == order, "{before:?} was reopened as {order:?}");
        if let (Some(old), Some(new)) = (&before.agent, &order.agent) {
            assert_eq!(old, new, "order {} changed hands without being released", order.number);
        }
    }

    fn see_decision(&mut self, id: &AgentId, message: &Message) {
        let decision: Value = serde_json::from_slice(&message.payload).unwrap();
        if let Some(number) = decision["order"]["number"].as_u64() {
            self.awards += 1;
            assert_eq!(self.orders[&number].agent.as_ref(), Some(id), "order {number} is held by two agents");
        }
    }
}

/// Delays each message, and keeps the order of those to one receiver, as a connection does.
fn slow_link(mut rng: Rng) -> mahas_protocol::Network {
    let mut busy_until = BTreeMap::new();
    Box::new(move |now, _, receiver, _| {
        let arrival: &mut Instant = busy_until.entry(receiver).or_default();
        *arrival = (*arrival).max(now + Duration::from_millis(rng.u64(1..150)));
        Some(*arrival - now)
    })
}

fn is_running(market: &Market, id: &str) -> bool {
    market.bus.find(&format!("agent/{id}")).is_some()
}

fn disturb(market: &mut Market, witness: &Witness, rng: &mut Rng, step: u32) {
    let (id, service) = WORKERS[rng.usize(..WORKERS.len())];
    let number = rng.u64(1..=witness.orders.len() as u64 + 1);
    match rng.u8(..20) {
        0..5 => market.send("order/new", json!({"service": service, "details": {"step": step}})),
        5..8 if is_running(market, id) => market.kill(id),
        5..10 if !is_running(market, id) => market.start(Worker::new(id, service, rng.f64()).taking(rng.usize(..5))),
        10 if is_running(market, "dispatcher") => market.kill("dispatcher"),
        10..18 if !is_running(market, "dispatcher") => market.start_dispatcher(),
        11 => market.send("order/cancel", json!({ "number": number })),
        12 => market.send("order/change", json!({"number": number, "energy_kwh": rng.u8(1..)})),
        _ => market.report(id, number, ["running", "done", "failed", "queued"][rng.usize(..4)]),
    }
}

#[test]
fn no_order_is_lost_or_held_by_two_agents() {
    for seed in 0..25 {
        println!("seed {seed}");
        let (mut rng, mut market, mut witness) = (Rng::with_seed(seed), Market::new(), Witness::default());
        market.bus.set_link(Some(slow_link(rng.fork())));
        for step in 0..200 {
            market.disk.lock().unwrap().delay = Duration::from_millis(rng.u64(..400));
            disturb(&mut market, &witness, &mut rng, step);
            let longest_ms = [100, 100, 1000, 20_000][rng.usize(..4)];
            market.bus.run_for(Duration::from_millis(rng.u64(..longest_ms)));
            witness.watch(&mut market);
        }

        // Once things calm down, every order that was ever acknowledged gets done.
        if !is_running(&market, "dispatcher") {
            market.start_dispatcher();
        }
        market.start(Worker::new("e", "wash", 5.0));
        market.start(Worker::new("f", "mow", 5.0));
        market.bus.run_for(2 * LONGEST_RETRY);
        witness.watch(&mut market);
        for order in witness.orders.values().filter(|order| order.status.is_open()) {
            let agent = order.agent.as_ref().unwrap_or_else(|| panic!("{order:?} has no agent"));
            assert!(order.status == OrderStatus::Running || is_running(&market, agent.as_str()));
            market.report(agent.as_str(), order.number.0, "done");
        }
        market.bus.run_for(MINUTE);
        witness.watch(&mut market);
        assert!(witness.awards > 10 && witness.orders.values().all(|order| !order.status.is_open()));
    }
}
