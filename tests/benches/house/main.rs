//! How the real daemon grows with the house, and sheds under strain:
//! `cargo bench -p mahas-tests --bench house [-- AGENTS… strain]`.
//!
//! Every agent is a cold room with a driver and a simulated plug. Times are as the plugs see them, over loopback.
//! `MAHAS_SAMPLES` (100) and `MAHAS_IDLE_S` (60) shorten a trial. It needs Linux, and means little on a busy machine.

mod floods;
mod house;

use std::time::Duration;

use floods::Flood;
use house::{House, Shedding};

const USUAL_HOUSE: usize = 12;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn main() {
    let mut sizes: Vec<usize> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    let mut strained = std::env::args().any(|word| word == "strain");
    if sizes.is_empty() && !strained {
        (sizes, strained) = (vec![USUAL_HOUSE, 120, 1000], true);
    }
    let samples = setting("MAHAS_SAMPLES", 100);
    println!("Times are in ms: median / 99th percentile of {samples}.");
    if !sizes.is_empty() {
        growth(&sizes, samples);
    }
    if strained {
        strain(samples);
    }
}

fn growth(sizes: &[usize], samples: usize) {
    println!("\nSettled: from the start until every heater is on. Memory is resident, idle / at its highest.\n");
    println!("| Agents | Settled, s | Overload to OFF | Negotiation | Memory, MiB | Threads | Idle CPU, % of a core |");
    println!("|---|---|---|---|---|---|---|");
    for &rooms in sizes {
        let mut house = House::start(rooms, "");
        let idle_percent = house.idle(Duration::from_secs(setting("MAHAS_IDLE_S", 60) as u64));
        let (idle_mib, threads) = (house.process.mib("VmRSS"), house.threads());
        let negotiation = spread(house.negotiations(samples));
        let shedding = spread(house.overloads(samples).iter().map(|shedding| shedding.took));
        let memory = format!("{idle_mib:.1} / {:.1}", house.process.mib("VmHWM"));
        let settled_s = house.settled_in.as_secs_f64();
        println!(
            "| {rooms} | {settled_s:.1} | {shedding} | {negotiation} | {memory} | {threads} | {idle_percent:.2} |"
        );
    }
}

fn strain(samples: usize) {
    println!(
        "\n{USUAL_HOUSE} agents. A round trip is a request to another client and its answer, under the same strain.\n"
    );
    println!("| Strain | Overload to OFF | Round trip | Round trips, by the medians | Highest memory, MiB |");
    println!("|---|---|---|---|---|");
    let row = |strain: &str, negotiation, measure: &dyn Fn(&House) -> Vec<Shedding>| {
        let house = House::start(USUAL_HOUSE, negotiation);
        let sheddings = measure(&house);
        let took = || sheddings.iter().map(|shedding| shedding.took);
        let round_trip = || sheddings.iter().map(|shedding| shedding.round_trip);
        let trips = percentile_ms(took(), 50) / percentile_ms(round_trip(), 50);
        let (took, round_trip, peak_mib) = (spread(took()), spread(round_trip()), house.process.mib("VmHWM"));
        println!("| {strain} | {took} | {round_trip} | {trips:.1} | {peak_mib:.1} |");
    };
    row("None", "", &|house| house.overloads(samples));
    row("A plan is being solved", "anticipation_period_s = 1", &|house| house.overloads_while_solving(samples));
    for flood in Flood::ALL {
        row(flood.words(), "", &|house| flood.during(house, || house.overloads(samples)));
    }
}

/// Not a number if there is no sample.
fn percentile_ms(times: impl IntoIterator<Item = Duration>, percent: usize) -> f64 {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort();
    let place = (times.len() * percent).div_ceil(100).saturating_sub(1);
    times.get(place).map_or(f64::NAN, |time| time.as_secs_f64() * 1000.0)
}

fn spread(times: impl IntoIterator<Item = Duration> + Clone) -> String {
    format!("{:.2} / {:.2}", percentile_ms(times.clone(), 50), percentile_ms(times, 99))
}
