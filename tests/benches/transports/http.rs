//! A HomeWizard P1 meter and a Shelly plug.

use std::any::Any;
use std::sync::{Arc, Mutex};

use mahas_tests::http::{Server, meter};
use mahas_tests::{Daemon, Family, Plug};

use crate::{House, REPORT_PERIOD, heated_room};

pub fn start(house: &Arc<House>, daemon: &Daemon) -> Box<dyn Any> {
    let (metered, switched, shelly) = (house.clone(), house.clone(), Mutex::new(Plug::new(Family::Shelly)));
    let meter = meter(move || metered.reading());
    let plug = Server::start(move |request| {
        let mut shelly = shelly.lock().unwrap();
        let reply = shelly.answer(request, None);
        switched.switch(shelly.firmware.on);
        reply
    });
    let room = heated_room(
        &format!("{{ via = 'meter', dialect = 'homewizard', poll_s = {} }}", REPORT_PERIOD.as_secs_f64()),
        "{ via = 'plug', dialect = 'shelly' }",
        "{ via = 'meter', dialect = 'generic', path = '/air', field = 'air.celsius' }",
    );
    daemon.configure(&[meter.connection("meter"), plug.connection("plug"), room].concat());
    Box::new((meter, plug))
}
