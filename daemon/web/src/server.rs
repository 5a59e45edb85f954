//! The listening socket, and the thread that serves it.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use axum::Extension;
use axum::middleware::from_fn_with_state;
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::sync::oneshot;

use crate::api::{NotifyTest, OfferedTest};
use crate::guard::{self, Guard, Rules};
use crate::login::Credentials;
use crate::{Backend, Settings, Site, api, connection};

/// Of the history, at one time. Others wait.
const MOST_QUERIES: usize = 2;

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: Arc<Guard>,
}

impl Server {
    /// Relative files are taken from `base_dir`. A busy port is [`io::ErrorKind::AddrInUse`].
    pub async fn bind(settings: &Settings, base_dir: &Path) -> io::Result<Self> {
        settings.check().map_err(io::Error::other)?;
        Self::listen(settings.listen, settings.rules(base_dir).map_err(io::Error::other)?).await
    }

    /// For a home that has no configuration yet: the one-time `code` stands in for the password.
    pub async fn bind_first_run(settings: &Settings, base_dir: &Path, code: &str) -> io::Result<Self> {
        let rules = settings.rules(base_dir).map_err(io::Error::other)?;
        Self::listen(settings.listen, Rules { credentials: Some(Credentials::OneTimeCode(code.into())), ..rules }).await
    }

    async fn listen(at: SocketAddr, rules: Rules) -> io::Result<Self> {
        let listener = TcpListener::bind(at)
            .await
            .map_err(|error| io::Error::new(error.kind(), format!("the web page cannot listen on {at}: {error}")))?;
        let address = listener.local_addr()?;
        Ok(Self { listener, address, guard: Arc::new(Guard::new(rules, address.port())) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// So that a restart signs nobody out.
    pub fn keep_sessions_in(&self, file: PathBuf) {
        self.guard.keep_sessions_in(file);
    }

    /// Serves from a thread of its own, so that making a large reply never delays the broker.
    pub fn start(self, site: Site) -> io::Result<Serving> {
        self.start_on(site.into())
    }

    pub fn start_on(self, backend: Backend) -> io::Result<Serving> {
        let Self { listener, address, guard } = self;
        let router = api::router(backend, guard.clone());
        let notify_test = OfferedTest::new(None);
        let router = router.layer(Extension(notify_test.clone()));
        let router = router.layer(from_fn_with_state(guard.clone(), guard::admit));
        let (listener, accepting_guard) = (listener.into_std()?, guard.clone());
        let (stop, stopped) = oneshot::channel();
        let serve = move || {
            let runtime = Builder::new_current_thread().enable_all().max_blocking_threads(MOST_QUERIES).build()?;
            let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
            runtime.spawn(connection::accept(listener, router, accepting_guard));
            let _ = runtime.block_on(stopped);
            runtime.shutdown_background();
            io::Result::Ok(())
        };
        let thread = thread::Builder::new().name("http".into()).spawn(|| {
            serve().unwrap_or_else(|error| log::error!("the web page cannot be served: {error}"));
        })?;
        Ok(Serving { address, guard, notify_test, thread: Some((stop, thread)) })
    }
}

/// Dropping it closes every connection and frees the port.
pub struct Serving {
    address: SocketAddr,
    guard: Arc<Guard>,
    notify_test: OfferedTest,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Serving {
    /// What the page's test button runs; `None` while notifications are off.
    pub fn offer_notify_test(&self, test: Option<Arc<dyn NotifyTest>>) {
        self.notify_test.send_replace(test);
    }

    /// Takes every key but `listen`. Another login ends all sessions and streams.
    pub fn reload(&self, settings: &Settings, base_dir: &Path) -> Result<(), String> {
        let rules = settings.rules(base_dir)?;
        // A file that moves to loopback may drop its password, but until the restart the old socket is still open.
        if settings.check_at(self.address).is_ok() {
            self.guard.adopt(rules);
        }
        Ok(())
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
