//! Tables and phrases for people.

use comfy_table::{CellAlignment, Table, presets};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use mahas_protocol::Watts;
use mahas_protocol::status::{Overload, PeakStanding, Status};
use mahas_web::snapshot::Snapshot;

/// Names and reasons come from devices and outside agents, and must not steer the terminal.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A heading that starts with `>` is that of a column of numbers.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(headings.map(|heading| heading.trim_start_matches('>')));
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| plain(&cell))));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if heading.starts_with('>') { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt()
}

pub fn power(watts: Watts) -> String {
    if watts.abs() < Watts::new(1000) { watts.to_string() } else { format!("{:.1} kW", watts.kw()) }
}

pub fn level(status: &Status) -> String {
    status.level.map_or_else(String::new, |level| format!("{level:.1} {}", status.unit))
}

/// How the month stands under a capacity tariff, if there is one.
pub fn capacity_tariff(house: &Snapshot) -> Option<String> {
    Some(peak_words(house.grid.live_status()?.supply.as_ref()?.peak?, &house.currency))
}

fn peak_words(peak: PeakStanding, currency: &str) -> String {
    let mut text = format!("Capacity tariff: {} so far this month, {} {currency}", power(peak.billed_w), peak.charge);
    if let Some((top, next)) = peak.step_up_to_w.zip(peak.next_charge) {
        text += &format!(", and {next} {currency} above {}", power(top));
    }
    match peak.target_w {
        Some(target) => {
            format!("{text}. The mean of these {} minutes is kept under {}.", peak.window_min, power(target))
        }
        None => text + ".",
    }
}

/// When a limit was last exceeded, by how much, for how long, and who yielded.
pub fn last_overload(house: &Snapshot, calendar: &Calendar) -> Option<String> {
    let overload = house.grid.live_status()?.supply.as_ref()?.last_overload.as_ref()?;
    let Overload { at, until, circuit, limit_w, power_w, estimated, yielded_w } = overload;
    let length = until.map_or("still going on".into(), |until| {
        format!("for {:.0} s", until.duration_since(*at).as_secs_f64().ceil().max(1.0))
    });
    let (about, place) = (if *estimated { "an estimated " } else { "" }, circuit.as_deref().unwrap_or("the house"));
    let (when, excess, limit) = (calendar.when(*at), power(*power_w - *limit_w), power(*limit_w));
    let cuts: Vec<_> = yielded_w.iter().map(|(agent, watts)| format!("{agent} {}", power(*watts))).collect();
    let cuts = if cuts.is_empty() { "nobody".into() } else { cuts.join(", ") };
    Some(plain(&format!("Last overload: {when}, {place}, {about}{excess} over {limit}, {length}. Yielded: {cuts}.")))
}

/// The daemon's time, on the home's wall clock.
pub struct Calendar {
    pub now: Zoned,
}

impl Calendar {
    pub fn of(house: &Snapshot) -> anyhow::Result<Self> {
        Ok(Self { now: house.now.to_zoned(TimeZone::get(&house.timezone)?) })
    }

    pub fn local(&self, time: Timestamp) -> Zoned {
        time.to_zoned(self.now.time_zone().clone())
    }

    /// As short as is clear from today.
    pub fn when(&self, time: Timestamp) -> String {
        let local = self.local(time);
        let pattern = match self.now.date().duration_until(local.date()).as_hours() / 24 {
            0 => "%H:%M",
            1 => "tomorrow %H:%M",
            -180..=180 => "%a %-d %b %H:%M",
            _ => "%-d %b %Y",
        };
        local.strftime(pattern).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capacity_step_is_told_with_the_price_of_the_next() {
        let peak =
            r#"{"billed_w":4200,"charge":250,"step_up_to_w":5000,"next_charge":420,"window_min":60,"target_w":4600}"#;
        assert_eq!(
            peak_words(serde_json::from_str(peak).unwrap(), "NOK"),
            "Capacity tariff: 4.2 kW so far this month, 250.00 NOK, and 420.00 NOK above 5.0 kW. \
             The mean of these 60 minutes is kept under 4.6 kW."
        );
    }

    #[test]
    fn a_table_lines_up_and_passes_on_no_escape_codes() {
        let rows = [["küche", "900 W", "\u{1b}[2Jon\nfire"], ["car", "11.0 kW", ""]].map(|row| row.map(String::from));
        let expected = "AGENT    POWER  WHY\nküche    900 W   [2Jon fire\ncar    11.0 kW";
        assert_eq!(table(["AGENT", ">POWER", "WHY"], rows), expected);
    }
}
