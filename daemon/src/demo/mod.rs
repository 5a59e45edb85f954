//! The whole gateway on a simulated house, with a fast clock.

mod narrator;
mod past;

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use anyhow::Context;
use jiff::Timestamp;
use mahas_forecast::Network;
use mahas_sim::{Circumstances, Load, Poke, Prices, Simulation, Weather};
use mahas_web::Button;
use tokio::signal::unix::{SignalKind, signal};

use self::narrator::Narrator;
use crate::cli::block_on;
use crate::client::{self, Ending};
use crate::config::{Draft, Pace, Simulated};
use crate::{Blueprint, Clock, Config, Gateway, Options};

pub const HOUSE: &str = include_str!("house.toml");
const SEED: u64 = 1;
/// A working day in February, just after the car has left: 07:35 in the house.
const FIRST_MORNING: Timestamp = Timestamp::constant(1_770_618_900, 0);
const LIVE: Pace = Pace { step_s: 10, checking_period_s: 60, anticipation_period_s: 900 };

const BUTTONS: [(&str, Poke); 4] = [
    ("Switch on the kettle and the oven", Poke::Kettle),
    ("Unplug a heater", Poke::Unplug("living")),
    ("Plug in the car", Poke::Start("car")),
    ("Start the dishwasher", Poke::Start("dishwasher")),
];

const FOLLOW: (&str, &str) = ("follow the negotiation", "mahas/emergency/#");
const EXAMPLES: [(&str, &str, &str); 4] = [
    ("switch on the kettle", "demo/kettle", "on"),
    ("warm the office for an hour", "mahas/control/office", r#"{"type":"boost"}"#),
    ("lower the limit for half an hour", "mahas/control/grid", r#"{"type":"limit","limit_w":2500,"for_min":30}"#),
    (
        "join in as an agent",
        "mahas/emergency/proposition/iron",
        r#"{"type":"propose","options":[{"power_w":1200,"satisfaction":100},{"power_w":0,"satisfaction":0}]}"#,
    ),
];

pub fn run(mqtt_port: u16, web_port: u16, speed: f64) -> anyhow::Result<()> {
    let state = tempfile::Builder::new().prefix("mahas-demo-").tempdir().context("cannot make a temporary folder")?;
    block_on(async {
        // From here on a signal waits its turn, so that the folder is always removed.
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut hang_up = signal(SignalKind::hangup())?;
        let (mut config, house, start) = prepare(state.path())?;
        config.mqtt.listen = Some(free_address(mqtt_port)?);
        config.web.listen = free_address(web_port)?;
        let narrator = Narrator::new(&config.house);
        let options = Options {
            clock: Clock::fast(start, speed),
            network: Network::Offline,
            extra_nodes: house.devices().into_iter().map(Blueprint::new).collect(),
            buttons: BUTTONS.map(|(label, poke)| Button { label: label.into(), message: poke.message() }).into(),
            ..Options::default()
        };
        let gateway = Gateway::start(config, options).await?;
        let mut output = Ok(());
        if gateway.ready().await {
            output = welcome(&gateway, speed);
            let narrator = client::spawn(Box::new(narrator), gateway.setup())?;
            if output.is_ok() {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                    _ = hang_up.recv() => {}
                    () = gateway.failed() => {}
                }
            }
            narrator.stop(Ending::Stop).await;
        }
        gateway.stop().await?;
        Ok(output?)
    })
}

/// The house after a few days of living, and the time that it has reached.
fn prepare(state_dir: &std::path::Path) -> anyhow::Result<(Config, Simulation, Timestamp)> {
    let invented = Circumstances { prices: Prices::Invented, weather: Weather::Invented, load: Load::Invented };
    let draft = Draft::built_in(HOUSE)?;
    let (house, start) =
        past::live_through(&draft.simulated(invented.clone(), SEED, Pace::COARSE)?, FIRST_MORNING, state_dir)?;
    house.go_live(LIVE.step_s);

    let Simulated { mut config, .. } = draft.simulated(invented, SEED, LIVE)?;
    config.named_state_dir = Some(state_dir.to_owned());
    // On the fast clock, a thread that waits a tenth of a second for the processor is three seconds late.
    config.house.negotiation.answer_ms = 40_000;
    config.house.grid.meter_stale_s = 300.0;
    Ok((config, house, start))
}

fn free_address(wished_port: u16) -> io::Result<SocketAddr> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    bind(wished_port).or_else(|_| bind(0))?.local_addr()
}

fn welcome(gateway: &Gateway, speed: f64) -> io::Result<()> {
    let (Some(web), Some(broker)) = (gateway.web_address(), gateway.broker_address()) else { return Ok(()) };
    let (mut out, reach) = (io::stdout().lock(), format!("-h {} -p {}", broker.ip(), broker.port()));
    writeln!(out, "A simulated house, at {speed} times real speed. Nothing real is switched. Ctrl-C stops it.\n")?;
    writeln!(out, "Open http://{web}/\n\nOr, in another terminal:")?;
    writeln!(out, "  # see every agent; also: plan, watch, why living\n  mahas status --url http://{web}")?;
    writeln!(out, "  # {}\n  mosquitto_sub {reach} -v -t '{}'", FOLLOW.0, FOLLOW.1)?;
    for (purpose, topic, payload) in EXAMPLES {
        writeln!(out, "  # {purpose}\n  mosquitto_pub {reach} -t {topic} -m '{payload}'")?;
    }
    writeln!(out)
}
