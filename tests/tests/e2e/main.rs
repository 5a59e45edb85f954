//! End-to-end tests. They are modules of one binary, which is linked only once.

mod commands;
mod crashes;
mod demo;
mod dry_run;
mod editing;
mod examples;
mod faulty_nodes;
mod forecast;
mod handing_back;
mod hosts;
mod http;
mod lifecycle;
mod negotiation;
mod old_stores;
mod orders;
mod outages;
mod outside_plans;
mod packaging;
mod reload;
mod security;
mod service;
mod setup;
mod simulate;
mod storage;
mod terminal;
