//! Starting, steering and stopping the broker.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rumqttd::local::LinkRx;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time;
use tokio_rustls::TlsAcceptor;

use crate::close::Close;
use crate::handshake::{self, Origin};
use crate::hub::Hub;
use crate::limits::Bounds;
use crate::listener::{Listener, Port};
use crate::logging::Complaints;
use crate::logins::{Doorman, Login, Logins, OWN_NAME};
use crate::password::random_text;
use crate::router::Router;
use crate::wills::LONGEST_WILL_DELAY;
use crate::{Access, Config, Error, Limits, Retained, Secret, Tls, connection, tls};

const EXPIRY_PERIOD: Duration = Duration::from_secs(60);
/// On shutdown, how long the daemon's own clients have to say their last words and leave.
const LEAVING_TIME: Duration = Duration::from_millis(250);
const CLOSING_TIME: Duration = Duration::from_secs(2);

/// How the daemon's own clients connect: plain MQTT on a private loopback port, as an owner whom the limits on
/// connections, filters and retained messages do not stop.
#[derive(Clone, Debug)]
pub struct OwnLogin {
    pub address: SocketAddr,
    pub username: String,
    /// Random, and new in every run.
    pub password: Secret,
    /// The largest packet that these clients may send, and must be ready to receive.
    pub max_packet_bytes: usize,
}

/// What every connection uses.
pub(crate) struct Shared {
    pub bounds: Bounds,
    pub hub: Mutex<Hub>,
    pub router: Router,
    pub doorman: Doorman,
    pub own_login: Arc<Login>,
    pub complaints: Arc<Complaints>,
    own_packet_bytes: usize,
}

impl Shared {
    /// After a panic under this lock the pump panics too, which [`Broker::failed`] reports.
    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().expect("the broker's state is intact")
    }

    pub fn max_packet_bytes(&self, login: &Login) -> usize {
        if login.is_own() { self.own_packet_bytes } else { self.bounds.max_packet_bytes }
    }
}

/// A running broker, on the tokio runtime that started it. Dropping it cuts every connection.
pub struct Broker {
    shared: Arc<Shared>,
    address: Option<SocketAddr>,
    tls_address: Option<SocketAddr>,
    network_address: Option<SocketAddr>,
    tls: Option<(Tls, watch::Sender<TlsAcceptor>)>,
    own_login: OwnLogin,
    /// Each listener holds a receiver until its last connection has ended.
    stop: watch::Sender<()>,
    /// Closes when the pump ends.
    pumping: watch::Receiver<()>,
    _tasks: JoinSet<()>,
}

impl Broker {
    /// Returns once every port is bound.
    pub async fn start(config: Config) -> Result<Self, Error> {
        let (bounds, network_address) = (config.limits.over_defaults(), config.network_address());
        let logins = Logins::load(&config.access, network_address)?;
        let tls = match config.tls {
            Some(tls) => Some((tls.clone(), watch::Sender::new(tls::acceptor(&tls)?))),
            None => None,
        };
        let plain = config.listen.map(|address| Listener::bind(address, Port::Plain)).transpose()?;
        let secure = tls.as_ref().map(|(tls, acceptor)| Listener::bind(tls.listen, Port::Tls(acceptor.subscribe())));
        let secure = secure.transpose()?;
        let own = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), Port::Own)?;

        let (router, routed) = Router::spawn()?;
        let own_login = OwnLogin {
            address: own.address,
            username: OWN_NAME.to_owned(),
            password: random_text().into(),
            // A low limit for devices must not stop the plan from being published.
            max_packet_bytes: bounds.max_packet_bytes.max(Limits::default().over_defaults().max_packet_bytes),
        };
        let complaints = Arc::new(Complaints::default());
        let shared = Arc::new(Shared {
            bounds,
            hub: Mutex::new(Hub::new(bounds, logins, complaints.clone(), config.retained)),
            router,
            doorman: Doorman::new(bounds.max_failed_logins_per_minute),
            own_login: Arc::new(Login::owner(OWN_NAME, own_login.password.expose())),
            complaints,
            own_packet_bytes: own_login.max_packet_bytes,
        });

        let (address, tls_address) = (plain.as_ref().map(|l| l.address), secure.as_ref().map(|l| l.address));
        let (stop, (alive, pumping), mut tasks) = (watch::Sender::new(()), watch::channel(()), JoinSet::new());
        tasks.spawn(pump(shared.clone(), routed, alive));
        for listener in [plain, secure, Some(own)].into_iter().flatten() {
            tasks.spawn(listener.run(shared.clone(), stop.subscribe()));
        }
        Ok(Self { shared, address, tls_address, network_address, tls, own_login, stop, pumping, _tasks: tasks })
    }

    /// Where the plain listener is bound, with its real port.
    pub fn address(&self) -> Option<SocketAddr> {
        self.address
    }

    pub fn tls_address(&self) -> Option<SocketAddr> {
        self.tls_address
    }

    pub fn own_login(&self) -> &OwnLogin {
        &self.own_login
    }

    /// Replaces the users and command filters, and reads the password and TLS files again. Only the clients of a
    /// login that changed are disconnected. On an error nothing changes.
    pub fn reload(&self, access: &Access) -> Result<(), Error> {
        let logins = Logins::load(access, self.network_address)?;
        if let Some((tls, acceptor)) = &self.tls {
            acceptor.send_replace(tls::acceptor(tls)?);
        }
        self.shared.hub().replace_logins(logins);
        Ok(())
    }

    /// The latest message of each retained topic that changed since the last call, or since the start.
    /// It still works after [`Self::shutdown`].
    pub fn take_retained_changes(&self) -> Vec<Retained> {
        self.shared.hub.lock().map(|mut hub| hub.retained.take_changes()).unwrap_or_default()
    }

    /// Resolves if the router dies. Nothing is routed after that, so the daemon should exit and be restarted.
    pub fn failed(&self) -> impl Future<Output = Error> + Send + use<> {
        let mut pumping = self.pumping.clone();
        async move {
            let _ = pumping.changed().await;
            Error::RouterStopped
        }
    }

    /// Frees the ports and closes every connection, the daemon's own first, so that what they last published (and
    /// their wills) still reaches the devices.
    pub async fn shutdown(&self) {
        if let Ok(mut hub) = self.shared.hub.lock() {
            hub.stopping = true;
            // These devices had gone before the broker stopped.
            hub.publish_wills(Instant::now() + LONGEST_WILL_DELAY);
        }
        self.stop.send_replace(());
        for (own, close, patience) in [
            (true, None, LEAVING_TIME),
            (true, Some(Close::Stopping), CLOSING_TIME),
            (false, Some(Close::Stopping), CLOSING_TIME),
        ] {
            let connections = self.shared.hub.lock().map(|mut hub| hub.connections(own, close)).unwrap_or_default();
            let deadline = time::Instant::now() + patience;
            for mut gone in connections {
                let _ = time::timeout_at(deadline, gone.changed()).await;
            }
        }
        let _ = time::timeout(CLOSING_TIME, self.stop.closed()).await;
    }

    /// For fuzzing: serves one connection that sends `bytes` and ends, and returns the broker's answer.
    /// The connection runs in the caller's task, so its panics are the caller's.
    #[doc(hidden)]
    pub async fn feed(&self, bytes: &[u8]) -> Vec<u8> {
        let (near, far) = tokio::io::duplex(4096);
        let (mut from_broker, mut to_broker) = tokio::io::split(near);
        let origin = Origin { peer: Ipv4Addr::LOCALHOST.into(), own_port: false };
        let mut answer = Vec::new();
        let serve = async {
            if let Some(admitted) = handshake::admit(&self.shared, Box::new(far), origin).await {
                connection::serve(Box::new(admitted)).await;
            }
        };
        let send = async {
            let _ = to_broker.write_all(bytes).await;
            to_broker.shutdown().await
        };
        let _ = tokio::join!(serve, send, from_broker.read_to_end(&mut answer));
        answer
    }
}

async fn pump(shared: Arc<Shared>, routed: LinkRx, _alive: watch::Sender<()>) {
    let expire = async {
        loop {
            time::sleep(EXPIRY_PERIOD).await;
            shared.hub().expire(Instant::now());
        }
    };
    let wills = async {
        let added = shared.hub().wills.added.clone();
        loop {
            let next_due = shared.hub().wills.next_due();
            match next_due {
                Some(due) => drop(time::timeout_at(due.into(), added.notified()).await),
                None => added.notified().await,
            }
            shared.hub().publish_wills(Instant::now());
        }
    };
    tokio::select! {
        () = wills => {}
        () = shared.router.pump(routed, |message, sender| shared.hub().route(message, sender, Instant::now())) => {}
        () = expire => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_routers_death_is_reported_and_shutdown_still_returns() {
        let broker = Broker::start(Config::default()).await.unwrap();
        assert!(time::timeout(Duration::from_millis(50), broker.failed()).await.is_err());
        broker.shared.router.crash();
        assert!(matches!(time::timeout(Duration::from_secs(30), broker.failed()).await, Ok(Error::RouterStopped)));
        broker.shutdown().await;
    }
}
