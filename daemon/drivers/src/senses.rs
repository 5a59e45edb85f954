//! Which sensor gave which value, so that one that goes offline takes its values with it.

use std::time::Duration;

use mahas_protocol::{AlarmKind, Alarms, Instant};

use crate::device::{Quantity, Role};
use crate::link::{DeviceLink, News};
use crate::phrases::DeviceAlert;

/// A sensor that sleeps is gone again within this time of connecting, its will included.
const SHORT_VISIT: Duration = Duration::from_secs(180);

#[derive(Default)]
pub(crate) struct Senses {
    /// Each with the index of the link that last gave it.
    sources: Vec<(Quantity, usize)>,
    /// The links that have been seen to connect, and when.
    arrivals: Vec<(usize, Instant)>,
    /// The links whose values are dropped.
    lost: Vec<usize>,
}

impl Senses {
    pub fn note(&mut self, index: usize, quantity: Quantity) {
        self.sources.retain(|&(known, _)| known != quantity);
        self.sources.push((quantity, index));
    }

    /// Returns the quantities that are no longer known.
    pub fn hear(&mut self, now: Instant, index: usize, link: &DeviceLink, news: &News) -> Vec<Quantity> {
        if !link.said_offline() {
            self.lost.retain(|&lost| lost != index);
            if news.report.online == Some(true) || news.returned {
                self.arrivals.retain(|&(arrived, _)| arrived != index);
                self.arrivals.push((index, now));
            }
            return Vec::new();
        }
        let stayed = self.arrivals.iter().any(|&(arrived, at)| arrived == index && now - at > SHORT_VISIT);
        if link.dialect.may_sleep() && !stayed {
            return Vec::new();
        }
        let dropped: Vec<_> = self.sources.extract_if(.., |&mut (_, source)| source == index).collect();
        if !dropped.is_empty() && !self.lost.contains(&index) {
            self.lost.push(index);
        }
        dropped.into_iter().map(|(quantity, _)| quantity).collect()
    }

    pub fn raise_alarms(&self, links: &[DeviceLink], alarms: &mut Alarms) {
        // The other roles have alarms of their own.
        let lost = self.lost.iter().map(|&index| &links[index]).find(|link| link.role == Role::Sensor);
        alarms.raise_while(AlarmKind::SensorOffline, lost.is_some(), || {
            let place = lost.map(|link| link.device.keys.place()).unwrap_or_default();
            DeviceAlert::SensorOffline { place: format!("{place:?}") }
        });
    }
}
