//! A fake Home Assistant, so that the real one's own time is not counted.

use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use mahas_tests::http::{Response, Server, Socket};
use mahas_tests::{Daemon, HomeAssistant};
use serde_json::json;

use crate::{House, REPORT_PERIOD, heated_room};

const METER: &str = "sensor.meter";
const HEATER: &str = "switch.heater";
const AIR: &str = "sensor.air";

pub fn start(house: &Arc<House>, daemon: &Daemon) -> Box<dyn Any> {
    let house = house.clone();
    let server = Server::start(move |request| {
        let house = house.clone();
        Response::websocket(request, move |socket| serve(socket, &house))
    });
    let [meter, heater, air] = [METER, HEATER, AIR].map(|id| format!("{{ via = 'ha', entity = '{id}' }}"));
    let (url, room) = (&server.url, heated_room(&meter, &heater, &air));
    daemon.configure(&format!("[connections.ha]\nkind = 'home-assistant'\nurl = '{url}'\ntoken = 'any'\n{room}"));
    Box::new(server)
}

fn serve(mut socket: Socket, house: &House) {
    socket.get_ref().set_read_timeout(Some(REPORT_PERIOD)).unwrap();
    let meter = json!({ "s": "0", "a": { "unit_of_measurement": "W" } });
    let mut ha = HomeAssistant::new("any", json!({ METER: meter, HEATER: { "s": "off" }, AIR: { "s": "12" } }));
    let mut reported_at = Instant::now();
    while ha.converse(&mut socket).is_some() {
        house.switch(ha.entities[HEATER]["s"] == "on");
        if ha.unsent.is_empty() && reported_at.elapsed() >= REPORT_PERIOD {
            reported_at = Instant::now();
            ha.set(AIR, "12");
            ha.set(METER, &house.reading().to_string());
        }
    }
}
