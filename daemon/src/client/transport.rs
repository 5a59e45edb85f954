//! A transport's loop, between its port and the broker.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mahas_protocol::Message;
use mahas_protocol::via::{Route, Status};
use mahas_transports::{Connection, Port};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::connection::{BrokerConnection, Happening};
use super::{Ending, Phase, Pulse, Setup};

/// How long the drivers' last commands get at a stop.
const LAST_COMMANDS: Duration = Duration::from_secs(3);

pub async fn serve(
    name: String,
    connection: Connection,
    setup: Setup,
    pulse: Arc<Pulse>,
    mut stop: oneshot::Receiver<Ending>,
) {
    let will = Status::offline("the gateway is not serving it").message(&name);
    let (client_id, filters) = (format!("mahas-via-{name}{}", setup.id_suffix), vec![Route::requests(&name)]);
    let mut broker = BrokerConnection::new(setup.endpoint, &client_id, filters, Some(will.clone()), setup.gate);
    let (port, mut desk) = Port::open(&name, setup.dry_run);
    let mut running = pin!(connection.run(port));
    // When this comes back from the broker, so has everything that the drivers sent before they stopped.
    let last = Message::new(Route::requests(&name).replace('#', "last"), "");
    let (mut give_up_at, mut has_all) = (None, false);
    while !has_all || desk.has_unanswered_commands() {
        tokio::select! {
            ending = &mut stop, if give_up_at.is_none() => {
                if ending.is_err() {
                    return;
                }
                (give_up_at, has_all) = (Some(Instant::now() + LAST_COMMANDS), !broker.is_up());
                broker.send(vec![last.clone()]).await;
            }
            () = sleep_until(give_up_at.unwrap_or_else(Instant::now)), if give_up_at.is_some() => {
                log::warn!("connection {name} did not confirm its last commands");
                break;
            }
            () = &mut running => return,
            happening = broker.next() => match happening {
                Happening::Up => broker.send(desk.status().into_iter().collect()).await,
                Happening::Message(message) if message == last => has_all = give_up_at.is_some(),
                Happening::Message(message) => desk.take(&message),
                Happening::Down => {}
            },
            message = desk.next() => broker.send(vec![message]).await,
        }
        pulse.enter(if broker.is_up() { Phase::Connected } else { Phase::Away });
    }
    broker.send(vec![will]).await;
    broker.close().await;
}
