//! A robot's moving half. It drives where it is told and knows nothing of orders.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::mqtt::{Broker, Event, Mqtt};
use crate::route::{CORRIDOR_Y, Point};

const TICK: Duration = Duration::from_millis(100);

/// The position is retained on this topic for as long as the wheels are there.
pub fn position_topic(id: &str) -> String {
    format!("agent/{id}/wheels")
}

/// The mind retains the point to drive to on this topic.
pub fn target_topic(id: &str) -> String {
    format!("agent/{id}/target")
}

/// Out to the corridor, along it, and into the room.
fn advance(from: Point, to: Point, step_m: f64) -> Point {
    let towards = |here: f64, there: f64| there.clamp(here - step_m, here + step_m);
    if from.x == to.x {
        Point { y: towards(from.y, to.y), ..from }
    } else if from.y == CORRIDOR_Y {
        Point { x: towards(from.x, to.x), ..from }
    } else {
        Point { y: towards(from.y, CORRIDOR_Y), ..from }
    }
}

pub fn run(broker: &Broker, id: &str, speed_m_s: f64) -> anyhow::Result<()> {
    anyhow::ensure!(speed_m_s > 0.0, "the speed must be above 0");
    let topic = position_topic(id);
    let (mqtt, events) = Mqtt::open(broker, &format!("{id}-wheels"), &[&target_topic(id)], (&topic, ""));
    let mut position = Point { x: 50.0, y: CORRIDOR_Y };
    let (mut target, mut next_tick) = (position, Instant::now());
    loop {
        match events.recv_timeout(next_tick.saturating_duration_since(Instant::now())) {
            Ok(Event::Connected) => mqtt.retain(&topic, &position)?,
            Ok(Event::Message(_, point)) => target = Point::deserialize(point).unwrap_or(position),
            Err(RecvTimeoutError::Timeout) => {
                next_tick = Instant::now() + TICK;
                if position != target {
                    position = advance(position, target, speed_m_s * TICK.as_secs_f64());
                    mqtt.retain(&topic, &position)?;
                }
            }
            Err(error) => return Err(error.into()),
        }
    }
}
