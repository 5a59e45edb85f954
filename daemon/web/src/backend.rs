//! What stands behind the routes.

use std::sync::Arc;

use axum::extract::FromRef;
use tokio::sync::{mpsc, watch};

use crate::{Site, setup};

#[derive(Clone)]
pub struct Backend {
    /// It is replaced when the configuration gives it another home or history.
    pub site: watch::Receiver<Arc<Site>>,
    /// `None` if there is no file to edit.
    pub editor: Option<mpsc::Sender<setup::Request>>,
}

impl From<Site> for Backend {
    fn from(site: Site) -> Self {
        Self { site: watch::channel(Arc::new(site)).1, editor: None }
    }
}

impl FromRef<Backend> for Arc<Site> {
    fn from_ref(backend: &Backend) -> Self {
        backend.site.borrow().clone()
    }
}
