//! Edits the configuration on the page's behalf. The file stays the one source of truth.

mod catalogue;
mod devices;
mod document;
mod file;
pub mod first_run;
mod lists;
mod rules;
mod tables;

use mahas_web::setup::{Answer, Change, Refusal, RefusalCause as Cause, Request, Setup};

use crate::config::FaultKind;
use crate::{Config, ConfigError, Gateway};
pub use file::ConfigurationFile;

pub struct Editor {
    file: ConfigurationFile,
    /// What the gateway runs on. An edit by hand may have left the file ahead of it.
    running: Config,
    is_dry_run: bool,
}

impl Editor {
    pub fn new(file: ConfigurationFile, running: Config, is_dry_run: bool) -> Self {
        Self { file, running, is_dry_run }
    }

    /// Whether a file has appeared beside the draft, and takes its place.
    pub fn is_overtaken(&self) -> bool {
        self.file.is_overtaken()
    }

    /// Reads the file again. The gateway logs a refusal and raises the alarm.
    pub async fn reload(&mut self, gateway: &Gateway) {
        let file = self.file.clone();
        let config = aside(move || file.load()).await;
        if let (Ok(()), Ok(config)) = (gateway.reload(config.clone()).await, config) {
            self.running = config;
        }
    }

    pub async fn answer(&mut self, request: Request, gateway: &Gateway) {
        match request {
            Request::Read(answer) => reply(answer, self.read()).await,
            Request::Change(change, answer) => reply(answer, self.change(change, gateway)).await,
            Request::Catalogue(answer) => reply(answer, async { Ok(catalogue::all()) }).await,
            Request::Devices(answer) => reply(answer, devices::list(gateway, &self.running)).await,
            Request::Browse(answer) => reply(answer, aside(devices::browse)).await,
            Request::Click(_, answer) if self.is_dry_run => {
                drop(answer.send(Err(Refusal::new(Cause::InUse, "a dry run switches nothing"))));
            }
            Request::Click(click, answer) => reply(answer, devices::click(click, gateway, &self.running)).await,
        }
    }

    async fn read(&self) -> Result<Setup, Refusal> {
        let file = self.file.clone();
        aside(move || Ok(file.show(&file.load_for_page()?))).await
    }

    async fn change(&mut self, change: Change, gateway: &Gateway) -> Result<Setup, Refusal> {
        let (file, check_only) = (self.file.clone(), change.check_only);
        let (former, next) = aside(move || file.edit(&change)).await?;
        let file = self.file.clone();
        if check_only {
            return aside(move || Ok(Setup { revision: file.revision(&former), ..file.show(&next) })).await;
        }
        // A disk that is full or read-only shows before anything has changed.
        let staged = aside({
            let next = next.clone();
            move || file.stage(former, next)
        });
        let staged = staged.await?;
        gateway.apply(next.clone()).await?;
        match aside(move || staged.commit()).await {
            Ok(file) => self.file = file,
            Err(refusal) => {
                let undone = gateway.apply(self.running.clone()).await;
                undone
                    .unwrap_or_else(|cause| log::error!("a change that is not in the file is still in force: {cause}"));
                return Err(refusal);
            }
        }
        log::info!("the page has changed the configuration");
        self.running = next.clone();
        let file = self.file.clone();
        aside(move || Ok(file.show(&next))).await
    }
}

/// Does nothing for a request that was given up while it waited. Once begun, the work is finished whoever listens.
async fn reply<T>(answer: Answer<T>, work: impl Future<Output = Result<T, Refusal>>) {
    if !answer.is_closed() {
        drop(answer.send(work.await));
    }
}

/// The broker shares this thread, and must not wait for a disk.
async fn aside<T: Send + 'static, E: From<Panicked> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(Panicked(panic.to_string()).into()))
}

struct Panicked(String);

impl From<Panicked> for Refusal {
    fn from(Panicked(cause): Panicked) -> Self {
        Self::new(Cause::Invalid, cause)
    }
}

impl From<Panicked> for ConfigError {
    fn from(Panicked(cause): Panicked) -> Self {
        Self::of_file("the configuration".as_ref(), None, cause)
    }
}

impl From<ConfigError> for Refusal {
    fn from(fault: ConfigError) -> Self {
        let cause = match fault.kind {
            FaultKind::Missing => Cause::Missing,
            FaultKind::UnknownKey => Cause::UnknownKey,
            FaultKind::WrongType => Cause::WrongType,
            FaultKind::PortBusy => Cause::PortBusy,
            FaultKind::Other => Cause::Invalid,
        };
        Self { error: fault.cause, cause, key: fault.path }
    }
}
