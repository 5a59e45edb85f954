//! The dispatcher as agents meet it.

use jiff::SignedDuration;

use super::*;
use crate::dispatcher::auction::{GATHERING, LONGEST_RETRY, PACE, REST};
use crate::dispatcher::roster::{AFTER_CONNECTING, AFTER_LEAVING, WHILE_RUNNING};

const CALLS: &str = "dispatch/demand/dispatcher";

fn two_chargers() -> Market {
    let mut market = Market::new();
    market.join(Worker::new("left", "charge", 2.0));
    market.join(Worker::new("right", "charge", 1.5));
    market
}

#[test]
fn the_lowest_bid_wins_as_soon_as_all_have_answered() {
    let mut market = two_chargers();
    market.join(Worker::new("mower", "mow", 0.0));
    market.place("charge");
    assert_eq!(market.state(1), "awarded right");
    let bids: Vec<_> = market.order(1).bids.iter().map(|bid| (bid.agent.to_string(), bid.cost)).collect();
    assert_eq!(bids, [("right".into(), 1.5), ("left".into(), 2.0)]);
    let accept = &market.take("dispatch/decision/right")[0];
    assert_eq!((&accept["type"], &accept["order"]["agent"]), (&json!("accept"), &json!("right")));
    assert_eq!(market.take("dispatch/decision/left")[0]["reason"], "awarded to right");
    assert!(market.take("dispatch/decision/mower").is_empty());
}

#[test]
fn a_tie_goes_to_the_lower_id_and_an_agent_offers_its_own_id() {
    let mut market = Market::new();
    market.join(Worker::new("b", "charge", -0.0));
    market.join(Worker::new("a", "charge", 0.0));
    market.place("charge");
    market.place("b");
    assert_eq!([market.state(1), market.state(2)], ["awarded a", "awarded b"]);
}

#[test]
fn a_silent_agent_delays_an_award_by_the_answer_time_and_is_refused() {
    let mut market = two_chargers();
    market.join(Worker::new("mute", "charge", 0.0).silent());
    market.place("charge");
    assert_eq!(market.state(1), "queued");
    market.bus.run_for(ANSWER);
    assert_eq!(market.state(1), "awarded right");
    assert_eq!(market.take("dispatch/decision/mute")[0]["reason"], "no answer");
}

#[test]
fn each_bid_knows_of_the_earlier_awards_even_on_a_slow_disk() {
    let mut market = two_chargers();
    market.disk.lock().unwrap().delay = SECOND;
    (0..4).for_each(|_| market.place("charge"));
    market.bus.run_for(MINUTE);
    assert_eq!(
        [1, 2, 3, 4].map(|n| market.state(n)),
        ["awarded right", "awarded left", "awarded right", "awarded left"]
    );
}

#[test]
fn a_slow_call_does_not_hold_up_other_agents() {
    let mut market = two_chargers();
    market.join(Worker::new("mute", "mow", 0.0).silent());
    market.place("mow");
    market.place("charge");
    assert_eq!(market.state(2), "awarded right");
}

#[test]
fn a_bid_leaves_with_its_bidder() {
    let mut market = two_chargers();
    market.join(Worker::new("mute", "charge", 0.0).silent());
    market.place("charge");
    market.kill("right");
    market.kill("mute");
    assert_eq!(market.state(1), "awarded left");
}

#[test]
fn a_queued_order_is_offered_when_an_agent_appears_or_finishes() {
    let mut market = Market::new();
    market.place("mow");
    market.place("mow");
    assert_eq!(market.reason(1), "no agent offers mow yet");
    market.join(Worker::new("mower", "mow", 1.0).taking(1));
    assert_eq!([market.state(1), market.reason(2)], ["awarded mower", "mower: busy"]);
    market.report("mower", 1, "done");
    market.bus.run_for(PACE);
    assert_eq!([market.state(1), market.state(2)], ["done mower", "awarded mower"]);
}

#[test]
fn a_new_order_does_not_overtake_one_that_was_declined() {
    let mut market = Market::new();
    market.join(Worker::new("mower", "mow", 1.0).taking(1).ready_at(market.bus.now().steady + MINUTE));
    market.place("mow");
    market.bus.run_for(2 * MINUTE);
    market.place("mow");
    assert_eq!([market.state(1), market.state(2)], ["awarded mower", "queued"]);

    // The mower frees up within the pace, so that is not heeded yet when the third order comes.
    market.report("mower", 1, "done");
    market.place("mow");
    market.bus.run_for(PACE);
    assert_eq!([market.state(2), market.state(3)], ["awarded mower", "queued"]);
}

#[test]
fn an_order_that_nobody_takes_does_not_hold_up_a_stream_of_later_ones() {
    let mut market = Market::new();
    market.join(Worker::new("mute", "mow", 0.0).silent());
    market.join(Worker::new("mower", "mow", 1.0).taking(0));
    for _ in 0..20 {
        market.place("mow");
        market.bus.run_for(SECOND);
    }
    market.bus.run_for(10 * SECOND);
    assert!((1..=20).all(|number| market.reason(number).starts_with("mower: busy")));
}

#[test]
fn help_brings_another_call_but_no_more_than_one_a_second() {
    let mut market = Market::new();
    market.join(Worker::new("mower", "mow", 1.0).taking(0));
    market.place("mow");
    assert_eq!(market.take(CALLS).len(), 1);
    (0..50).for_each(|_| market.send("dispatch/demand/mower", json!({"type": "help"})));
    assert_eq!(market.take(CALLS).len(), 1);
    market.bus.run_for(MINUTE);
    assert_eq!(market.take(CALLS).len(), 1);
}

#[test]
fn calls_are_repeated_ever_more_slowly_and_without_writing() {
    let mut market = Market::new();
    market.join(Worker::new("mute", "mow", 1.0).silent());
    market.place("mow");
    market.bus.run_for(20 * SECOND);
    assert_eq!((market.take(CALLS).len(), market.reason(1)), (3, "mute did not answer in time".into()));
    let commits = market.disk.lock().unwrap().commits;
    market.bus.run_for(HOUR);
    market.take(CALLS);
    market.bus.run_for(10 * (LONGEST_RETRY + ANSWER));
    assert_eq!((market.take(CALLS).len(), market.disk.lock().unwrap().commits), (10, commits));
}

#[test]
fn a_checker_is_asked_first_and_can_reject_before_any_bidder_is_there() {
    let mut market = Market::new();
    market.join(Worker::checker("route", "deliver"));
    market.send("order/new", json!({"service": "deliver", "details": {"to": "nowhere"}}));
    assert_eq!([market.state(1), market.reason(1)], ["rejected", "route: no such place"]);
    market.join(Worker::new("robot", "deliver", 1.0));
    market.take(CALLS);
    market.send("order/new", json!({"service": "deliver", "details": {"to": "lab"}}));
    let calls = market.take(CALLS);
    assert_eq!(calls.iter().map(|call| call["type"].clone()).collect::<Vec<_>>(), ["check", "request"]);
    assert_eq!((&calls[1]["order"]["details"]["to"], market.state(2)), (&json!("lab"), "awarded robot".into()));
}

#[test]
fn a_bidders_objection_rejects_an_order_only_if_it_leaves_no_other_bidder() {
    let mut market = Market::new();
    let odd = json!({"service": "deliver", "details": {"to": "nowhere"}});
    market.join(Worker::new("robot", "deliver", 1.0).also_checking());
    market.send("order/new", odd.clone());
    assert_eq!([market.state(1), market.reason(1)], ["rejected", "robot: no such place"]);
    market.join(Worker::new("drone", "deliver", 5.0));
    market.send("order/new", odd.clone());
    assert_eq!(market.state(2), "awarded drone");
    market.join(Worker::checker("route", "deliver"));
    market.send("order/new", odd);
    assert_eq!(market.state(3), "rejected");
}

#[test]
fn a_silent_checker_only_delays_the_call() {
    let mut market = two_chargers();
    market.join(Worker::checker("inspector", "charge").silent());
    market.place("charge");
    market.bus.run_for(ANSWER);
    assert_eq!(market.state(1), "awarded right");
}

#[test]
fn progress_counts_once_and_only_from_the_winner() {
    let mut market = two_chargers();
    market.place("charge");
    market.report("left", 1, "done");
    assert_eq!(market.state(1), "awarded right");
    market.take("order/1");
    for status in ["running", "running", "done", "done", "running", "queued"] {
        market.report("right", 1, status);
    }
    let seen: Vec<_> = market.take("order/1").iter().map(|order| order["status"].clone()).collect();
    assert_eq!(seen, ["running", "done"]);
    assert!(market.take("error").is_empty());
    market.report("right", 1, "cancelled");
    market.report("right", 7, "done");
    assert_eq!(market.take("error").len(), 2);
}

#[test]
fn an_order_that_is_handed_back_goes_to_another_agent() {
    let mut market = two_chargers();
    market.place("charge");
    market.report("right", 1, "queued");
    market.report("right", 1, "queued");
    assert_eq!(market.state(1), "awarded left");
}

#[test]
fn an_only_agent_is_asked_again_a_while_after_handing_back() {
    let mut market = two_chargers();
    market.place("left");
    market.send("dispatch/progress/left", json!({"number": 1, "status": "queued", "reason": "unplugged"}));
    market.bus.run_for(REST - SECOND);
    assert_eq!([market.state(1), market.reason(1)], ["queued", "left handed it back: unplugged"]);
    market.bus.run_for(SECOND);
    assert_eq!(market.state(1), "awarded left");
}

#[test]
fn a_winner_that_leaves_before_starting_loses_the_order_unless_it_is_straight_back() {
    let mut market = two_chargers();
    market.place("charge");
    market.kill("right");
    market.bus.run_for(SECOND);
    market.join(Worker::new("right", "charge", 9.0));
    market.bus.run_for(HOUR);
    assert_eq!(market.state(1), "awarded right");
    market.kill("right");
    market.bus.run_for(AFTER_LEAVING);
    assert_eq!(market.state(1), "awarded left");
}

#[test]
fn a_running_order_fails_when_its_agent_has_been_gone_for_long() {
    let mut market = two_chargers();
    market.place("charge");
    market.report("right", 1, "running");
    market.kill("right");
    market.bus.run_for(WHILE_RUNNING - SECOND);
    assert_eq!(market.state(1), "running right");
    market.bus.run_for(SECOND);
    assert_eq!(market.state(1), "failed right");
}

#[test]
fn an_award_survives_a_restart_of_everything_if_its_agent_returns() {
    let mut market = two_chargers();
    market.place("charge");
    market.place("charge");
    ["left", "right", "dispatcher"].into_iter().for_each(|id| market.kill(id));
    market.bus.run_for(HOUR);
    market.start_dispatcher();
    market.bus.run_for(AFTER_CONNECTING - 2 * PACE);
    market.join(Worker::new("left", "charge", 2.0));
    assert_eq!([market.state(1), market.state(2)], ["awarded right", "awarded left"]);
    market.bus.run_for(PACE);
    assert_eq!([market.state(1), market.state(2)], ["awarded left", "awarded left"]);
}

#[test]
fn after_a_restart_the_first_agent_back_does_not_win_for_that_alone() {
    let mut market = Market::new();
    market.place("charge");
    market.kill("dispatcher");
    market.start_dispatcher();
    market.join(Worker::new("left", "charge", 2.0));
    market.start(Worker::new("right", "charge", 1.5));
    market.bus.run_for(GATHERING);
    assert_eq!(market.state(1), "awarded right");
}

#[test]
fn at_the_deadline_a_queued_order_fails_and_the_others_stay_with_their_agents() {
    let mut market = two_chargers();
    for service in ["left", "right", "sauna"] {
        market.send("order/new", json!({"service": service, "finish_by": "2026-01-05T18:00:00+01:00"}));
    }
    market.report("right", 2, "running");
    market.bus.run_for(HOUR);
    assert_eq!(market.state(3), "queued");
    market.bus.jump_wall_clock(SignedDuration::from_hours(5));
    market.bus.run_for(MINUTE);
    assert_eq!([1, 2, 3].map(|n| market.state(n)), ["awarded left", "running right", "failed"]);
    assert_eq!(market.reason(3), "still queued at its deadline (no agent offers sauna yet)");
}

#[test]
fn a_cancel_or_change_ends_the_call_under_way() {
    let mut market = two_chargers();
    market.join(Worker::new("mute", "charge", 0.0).silent());
    market.place("charge");
    market.send("order/change", json!({"number": 1, "energy_kwh": 5}));
    assert_eq!(market.take(CALLS)[1]["order"]["energy_kwh"], 5.0);
    market.send("order/cancel", json!({"number": 1}));
    market.bus.run_for(MINUTE);
    let reasons: Vec<_> = market.take("dispatch/decision/right").iter().map(|told| told["reason"].clone()).collect();
    assert_eq!(reasons, ["the order has changed", "the order has ended"]);
    assert_eq!(market.state(1), "cancelled");
}

#[test]
fn an_order_that_is_done_while_the_gateway_only_watches_says_so_for_good() {
    let mut market = two_chargers();
    for (number, is_watching) in [(1, true), (2, false)] {
        market.kill("dispatcher");
        market.is_watching = is_watching;
        market.start_dispatcher();
        market.bus.run_for(GATHERING);
        market.place("charge");
        market.bus.run_for(SECOND);
        market.report("right", number, "done");
        assert_eq!(market.state(number), "done right");
    }
    assert_eq!([market.reason(1), market.reason(2)], ["mahas was only watching, and switched nothing for it", ""]);
}
