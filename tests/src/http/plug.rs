use std::sync::{Arc, Mutex, MutexGuard};

use super::Server;
use crate::{Family, Plug};

/// A plug with its own server.
pub struct HttpPlug {
    pub family: Family,
    pub server: Server,
    state: Arc<Mutex<Plug>>,
}

impl HttpPlug {
    pub fn start(family: Family, password: Option<&'static str>) -> Self {
        let state = Arc::new(Mutex::new(Plug::new(family)));
        let serving = state.clone();
        let server = Server::start(move |request| serving.lock().unwrap().answer(request, password));
        Self { family, server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, Plug> {
        self.state.lock().unwrap()
    }
}
