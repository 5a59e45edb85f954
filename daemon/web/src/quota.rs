//! Something scarce that clients share, so that no address can take it all.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) struct Limits {
    /// For whoever comes first. One address may take it all, since a proxy speaks for many people.
    pub common: usize,
    /// Beyond that, only for addresses that hold less than `modest`.
    pub reserve: usize,
    pub modest: usize,
}

type Held = Arc<Mutex<BTreeMap<IpAddr, usize>>>;

pub(crate) struct Quota {
    limits: Limits,
    held: Held,
}

/// Given back when dropped.
pub(crate) struct Share {
    held: Held,
    address: IpAddr,
    amount: usize,
}

impl Quota {
    pub fn new(limits: Limits) -> Self {
        Self { limits, held: Held::default() }
    }

    /// The last share may overshoot the limit, so that none is too large ever to be given.
    pub fn take(&self, address: IpAddr, amount: usize) -> Option<Share> {
        let Limits { common, reserve, modest } = self.limits;
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let is_modest = held.get(&address).is_none_or(|&own| own < modest);
        (held.values().sum::<usize>() < if is_modest { common + reserve } else { common }).then(|| {
            *held.entry(address).or_default() += amount;
            Share { held: self.held.clone(), address, amount }
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.entry(self.address).and_modify(|own| *own -= self.amount);
        held.retain(|_, own| *own > 0);
    }
}
