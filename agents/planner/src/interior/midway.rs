//! A start for the next solve of nearly the same programme. The optimum itself would be a poor one: it lies on its
//! bounds, from where steps are short.

use super::newton::Newton;
use super::variables::Variables;
use crate::programme::Programme;

/// An iterate that is on the way to the optimum, and still well inside its bounds.
pub struct Midway {
    chains: Vec<Variables>,
    prices: Vec<f64>,
}

impl Midway {
    pub(super) fn of(programme: &Programme, newton: &Newton) -> Self {
        Self {
            chains: newton.variables().take(programme.chains.len()).cloned().collect(),
            prices: newton.prices.clone(),
        }
    }

    /// Moves the start of every chain that has kept its variables and bounds, and the balances' prices. Does nothing,
    /// and says so, if the balances are other ones.
    pub(super) fn resume(&self, programme: &Programme, newton: &mut Newton) -> bool {
        if self.prices.len() != newton.prices.len() {
            return false;
        }
        newton.prices.copy_from_slice(&self.prices);
        let chains = newton.variables_mut().take(programme.chains.len());
        chains.zip(&self.chains).for_each(|(chain, earlier)| chain.resume(earlier));
        true
    }
}
