//! What the page can offer to choose from.

use mahas_agents::Kind;
use mahas_forecast::{NationalTariff, Question};
use mahas_web::setup::{Catalogue, NamedTariff, TariffQuestion};

pub fn all() -> Catalogue {
    Catalogue {
        tariffs: NationalTariff::all().iter().map(tariff).collect(),
        kinds: Kind::NAMES,
        profiles: mahas_drivers::modbus_profiles(),
    }
}

fn tariff(tariff: &'static NationalTariff) -> NamedTariff {
    NamedTariff {
        name: tariff.name,
        title: &tariff.title,
        currency: &tariff.currency,
        checked: tariff.checked,
        until: &tariff.until,
        sources: &tariff.sources,
        notes: &tariff.notes,
        peak_scheme: tariff.peak_scheme.as_deref(),
        asks: tariff.asks.iter().map(question).collect(),
    }
}

fn question(Question { key, question, optional, zone }: &'static Question) -> TariffQuestion {
    TariffQuestion { key, question, optional: *optional, zone: zone.as_deref() }
}
