//! The drivers on the in-memory bus, against messages written after the firmwares' documentation.

mod battery_modes;
mod carried;
mod chargers;
mod click;
mod commands;
mod compressor;
mod decoding;
mod discovery;
mod entities;
mod handback;
mod heat_pump;
mod http;
mod lossy;
mod mains;
mod misbehaviour;
mod modbus;
mod ocpp;
mod readings;
mod relay;
mod rig;
mod setpoint;
mod settings;
mod thermostat;
mod via;
mod writes;
