//! What `[tariff]` expects of the rest of the file.

use super::{Config, ConfigError};

impl Config {
    pub(super) fn check_tariff(&self) -> Result<(), ConfigError> {
        let has_linky = self.meter.as_ref().is_some_and(|meter| meter.tells_tariff());
        if self.forecasts.reads_meter() && !has_linky {
            let key = if self.source.has(&["tariff", "source"]) { "source" } else { "name" };
            let cause = "this reads the mains meter, which needs dialect = \"linky\"; without one, give a named \
                         tariff your off_peak hours or, for Tempo, RTE's token_file";
            return Err(self.fault(&["tariff", key], cause));
        }
        match self.expected_peak_scheme().zip(self.house.grid.peak.as_ref()) {
            Some(((name, scheme), peak)) if peak.scheme.name() != scheme => {
                Err(self.fault(&["grid", "peak", "scheme"], format_args!("the scheme of {name} is \"{scheme}\"")))
            }
            _ => Ok(()),
        }
    }

    /// The service may have a token that this process cannot see, so only `check` insists on it.
    pub(crate) fn check_tempo_token(&self) -> Result<(), ConfigError> {
        let checked = self.forecasts.check_tempo_token(&self.house.home);
        checked.map_err(|fault| self.fault_under(&[], &fault.path, fault.problem))
    }

    /// With the tariff's name.
    pub(super) fn expected_peak_scheme(&self) -> Option<(&'static str, &'static str)> {
        let national = self.forecasts.national_tariff()?;
        Some((national.name, national.peak_scheme.as_deref()?))
    }
}
