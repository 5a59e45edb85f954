//! A meter, a relay and a thermometer in the registers of one Modbus unit.

use std::any::Any;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use mahas_tests::Daemon;
use mahas_tests::modbus::{Frame, Unit};

use crate::{House, REPORT_PERIOD, heated_room};

const METER: u16 = 0;
const RELAY: u16 = 1;
const AIR: u16 = 2;

pub fn start(house: &Arc<House>, daemon: &Daemon) -> Box<dyn Any> {
    let (listener, house) = (TcpListener::bind("127.0.0.1:0").unwrap(), house.clone());
    let room = heated_room(
        &format!("{{ via = 'bus', register = {METER}, unit = 'W', poll_s = {} }}", REPORT_PERIOD.as_secs_f64()),
        &format!("{{ via = 'bus', register = {RELAY} }}"),
        &format!("{{ via = 'bus', register = {AIR} }}"),
    );
    daemon.configure(&format!(
        "[connections.bus]\nkind = 'modbus'\naddress = '{}'\n{room}",
        listener.local_addr().unwrap()
    ));
    thread::spawn(move || serve(listener.accept().ok()?.0, &house));
    Box::new(())
}

fn serve(mut stream: TcpStream, house: &House) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let (mut unit, mut frame) = (Unit::with(&[(METER, &[0]), (RELAY, &[0]), (AIR, &[12])]), Frame::default());
    loop {
        stream.read_exact(&mut frame).ok()?;
        if frame[8..10] == METER.to_be_bytes() {
            unit.put(METER, &[house.reading() as u16]);
        }
        let answer = unit.answer_frame(&frame);
        house.switch(unit.registers[&RELAY] != 0);
        stream.write_all(&answer).ok()?;
    }
}
