//! Office couriers: robots that carry parcels between rooms, dispatched by mahas.
//!
//! These are plain MQTT clients that use no code of mahas, and show that its dispatcher is general. A robot is present
//! while both its halves run, and takes three parcels at a time. Beside `mahas demo`, in any order:
//!
//! ```sh
//! cargo build --example couriers
//! couriers=target/debug/examples/couriers
//! $couriers route &
//! $couriers mind one & $couriers wheels one &
//! $couriers mind two --home lab & $couriers wheels two &
//! mosquitto_pub -t mahas/order/new -m '{"service":"delivery","details":{"from":"kitchen","to":"library"}}'
//! ```

mod itinerary;
mod mind;
mod mqtt;
mod route;
mod wheels;

use clap::{Parser, Subcommand};

/// The service that the route agent checks and the robots offer.
const SERVICE: &str = "delivery";

/// Robots that carry parcels between the rooms of an office
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    broker: mqtt::Broker,
    #[command(subcommand)]
    part: Part,
}

#[derive(Subcommand)]
enum Part {
    /// The agent that knows the places and distances, and rejects orders for other places
    Route,
    /// A robot's reasoning half, which bids and plans
    Mind {
        id: String,
        /// Where it goes when it starts
        #[arg(long, default_value = "mailroom")]
        home: String,
    },
    /// A robot's moving half, which obeys the mind with the same id
    Wheels {
        id: String,
        #[arg(long, default_value_t = 10.0)]
        speed_m_s: f64,
    },
}

fn main() -> anyhow::Result<()> {
    let Arguments { broker, part } = Arguments::parse();
    match part {
        Part::Route => route::run(&broker),
        Part::Mind { id, home } => mind::run(&broker, id, home),
        Part::Wheels { id, speed_m_s } => wheels::run(&broker, &id, speed_m_s),
    }
}
