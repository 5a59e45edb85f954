//! What `init` needs to know, from its flags or else from questions.

use std::io::{self, BufRead, Read, Write};
use std::str::FromStr;

use anyhow::{Context, bail};
use mahas_agents::Kind;
use mahas_drivers::{Found, Purpose};
use mahas_protocol::{AgentId, Watts};
use toml::Value;

use super::draft::AgentDraft;
use super::proposal::{own_meter, propose, roles};
use crate::config::suggestion;
use crate::terminal::text::plain;

const LONGEST_ANSWER: u64 = 4096;
/// Less than this is standby, and says nothing of the rating.
const LEAST_RATING: Watts = Watts::new(50);

/// A key, how to ask for it, and the usual answer.
type Need = (&'static str, &'static str, Option<&'static str>);

/// The kinds that are offered, and what each is asked besides `power_w`.
const NEEDS: &[(&str, &[Need])] = &[
    ("room", &[("comfort", "Comfort in °C: unbearably cold, fine from, fine to, unbearably hot", Some("18 20 22 24"))]),
    (
        "water-heater",
        &[
            ("litres", "Litres in the tank", None),
            ("comfort", "Water in °C: unbearably cold, fine from, fine to, too hot", Some("38 45 65 75")),
        ],
    ),
    ("appliance", &[("duration_min", "Minutes that a programme takes", Some("120"))]),
    ("ev-charger", &[]),
    ("fridge", &[]),
    ("light", &[]),
    ("runtime", &[("hours_per_day", "Hours that it must run each day", None)]),
];

fn needs(kind: &str) -> &'static [Need] {
    NEEDS.iter().find(|(name, _)| *name == kind).map_or(&[], |(_, needs)| needs)
}

/// Repeats the question until `read` accepts the answer. An empty answer means `usual`.
pub fn ask<T>(question: &str, usual: Option<&str>, read: impl Fn(&str) -> Result<T, String>) -> anyhow::Result<T> {
    loop {
        let hint = usual.filter(|usual| !usual.is_empty()).map(|usual| format!(" [{usual}]"));
        eprint!("{question}{}: ", hint.unwrap_or_default());
        io::stderr().flush()?;
        let mut line = String::new();
        if io::stdin().lock().take(LONGEST_ANSWER).read_line(&mut line).context("cannot read the answer")? == 0 {
            bail!("no answer came, and nothing was written; for a run without questions, see --help");
        }
        let typed = line.trim_start_matches('\u{feff}').trim();
        match Some(typed).filter(|typed| !typed.is_empty()).or(usual).map(&read) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(problem)) => eprintln!("  {problem}"),
            None => eprintln!("  this needs an answer"),
        }
    }
}

pub fn confirm(question: &str) -> anyhow::Result<bool> {
    ask(question, Some("no"), |answer| match answer.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err("answer yes or no".into()),
    })
}

/// `9200`, `9200 W` or `9.2 kW`.
pub fn watts(text: &str) -> Result<u32, String> {
    let text = text.to_lowercase();
    let watts = match text.strip_suffix("kw").or(text.strip_suffix("kva")) {
        // Three digits after the mark could be thousands or a fraction.
        Some(kilowatts) if kilowatts.trim().rsplit_once(',').is_some_and(|(_, rest)| rest.len() == 3) => None,
        Some(kilowatts) => kilowatts.trim().replace(',', ".").parse::<f64>().ok().map(|kilowatts| kilowatts * 1000.0),
        // A small bare number could be kilowatts or amperes.
        None if text.trim().parse::<u32>().is_ok_and(|number| number < 35) => None,
        None => text.trim_end_matches('w').trim().parse::<u32>().ok().map(f64::from),
    };
    let watts = watts.filter(|watts| (1.0..=1e6).contains(watts)).map(|watts| watts.round() as u32);
    watts.ok_or_else(|| "expected whole watts, such as 2000 or 9 W, or kilowatts, such as 9.2 kW".into())
}

/// `51.96, 4.45`.
pub fn place(text: &str) -> Result<(f64, f64), String> {
    let degrees = |text: &str, most: f64| text.trim().parse::<f64>().ok().filter(|degrees| degrees.abs() <= most);
    let place = text.split_once([',', ' ']).and_then(|(north, east)| degrees(north, 90.0).zip(degrees(east, 180.0)));
    place.ok_or_else(|| "expected latitude and longitude with decimal points, such as 51.96, 4.45".into())
}

/// The device of this name that can fill the role.
pub fn pick(found: &[Found], role: Purpose, name: &str) -> Result<Found, String> {
    let candidates = candidates(found, role);
    let names: Vec<&str> = candidates.iter().map(|one| one.name.as_str()).collect();
    let missing = || match names[..] {
        [] => format!("no {} was found at all, so none is called {name:?}", role.name()),
        _ => format!("no {} is called {name:?}{}", role.name(), suggestion("name", name, &names)),
    };
    candidates.iter().find(|one| one.name == name).map(|&one| one.clone()).ok_or_else(missing)
}

/// Those that are made for the role come first.
pub fn candidates(found: &[Found], role: Purpose) -> Vec<&Found> {
    let mut fit: Vec<_> = found.iter().filter(|one| roles(one, found).contains(&role)).collect();
    fit.sort_by_key(|one| one.purpose != role);
    fit
}

/// Offers the devices that can fill the role, if there are any.
pub fn choose(question: &str, found: &[Found], role: Purpose, usual: &str) -> anyhow::Result<Option<Found>> {
    let names: Vec<_> = candidates(found, role).into_iter().map(|one| one.name.as_str()).collect();
    if names.is_empty() {
        return Ok(None);
    }
    let read = |name: &str| if name == "none" { Ok(None) } else { pick(found, role, name).map(Some) };
    ask(&format!("{question} ({}, or none)", names.join(", ")), Some(usual), read)
}

/// Asks what a switch or set-point is for. `None` if it is to be left alone.
pub fn ask_agent(device: &Found, found: &[Found], taken: &[AgentDraft]) -> anyhow::Result<Option<AgentDraft>> {
    let kinds: Vec<&str> = NEEDS.iter().map(|(kind, _)| *kind).collect();
    let area = device.area.as_ref().map(|area| format!(" in {}", plain(area))).unwrap_or_default();
    let question = format!("\nWhat does {}{area} drive? ({}, or none)", device.name, kinds.join(", "));
    // A name is too little to take over a plug by default.
    let proposal = propose(device, found);
    let usual = proposal.as_ref().filter(|_| device.observation.dialect == "home-assistant").map(|one| one.kind);
    let kind = ask(&question, usual.or(Some("none")), |kind| match kind.to_lowercase() {
        kind if kind == "none" || kinds.contains(&kind.as_str()) => Ok(kind),
        kind => Err(format!("unknown kind{}", suggestion("kind", &kind, &kinds))),
    })?;
    if kind == "none" {
        return Ok(None);
    }
    let id = ask("  Its name", Some(&device.name), |name| match name.parse::<AgentId>()? {
        id if id.is_reserved() || taken.iter().any(|agent| agent.id == id) => Err("that name is taken".into()),
        id => Ok(id),
    })?;
    let meter = own_meter(device, found);
    let drawing = meter.unwrap_or(device).observation.state.power_w.filter(|&watts| watts >= LEAST_RATING);
    let rating = ask("  The most that it draws, in W", drawing.map(|watts| watts.get().to_string()).as_deref(), watts)?;
    let mut keys = vec![("power_w".to_owned(), rating.into())];
    for &(key, question, usual) in needs(&kind) {
        keys.push((key.to_owned(), ask(&format!("  {question}"), usual, numbers)?));
    }
    let mut devices = vec![(device.purpose.name(), device.clone())];
    devices.extend(meter.map(|meter| ("meter", meter.clone())));
    if !["appliance", "runtime"].contains(&kind.as_str()) {
        let own = found.iter().find(|one| one.purpose == Purpose::Sensor && one.name == device.name);
        let likely = proposal.filter(|one| one.kind == kind).and_then(|one| one.sensor).or(own);
        let sensor = choose("  Its sensor", found, Purpose::Sensor, likely.map_or("none", |one| &one.name))?;
        devices.extend(sensor.map(|sensor| ("sensor", sensor)));
    }
    Ok(Some(AgentDraft { id, kind, keys, devices }))
}

/// One number, or several.
fn numbers(text: &str) -> Result<Value, String> {
    let words = text.split([' ', ',', '[', ']']).filter(|word| !word.is_empty());
    let number = |word: &str| word.parse::<Value>().ok().filter(|value| value.is_integer() || value.is_float());
    match words.map(number).collect::<Option<Vec<_>>>() {
        Some(mut one) if one.len() == 1 => Ok(one.remove(0)),
        Some(four) if four.len() == 4 => Ok(four.into()),
        _ => Err("expected numbers as in the question, with decimal points".into()),
    }
}

/// The value of `--agent`.
#[derive(Clone)]
pub struct AgentFlag {
    id: AgentId,
    kind: String,
    keys: Vec<(String, Value)>,
    devices: Vec<(Purpose, String)>,
}

impl FromStr for AgentFlag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A comma inside brackets belongs to a list.
        let mut depth = 0;
        let mut parts = text.split(|c| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            c == ',' && depth == 0
        });
        let id = parts.next().unwrap_or_default().trim().parse()?;
        let (mut kind, mut keys, mut devices) = (None, Vec::new(), Vec::new());
        for part in parts {
            let (key, value) = part.split_once('=').ok_or_else(|| format!("expected KEY=VALUE, not {part:?}"))?;
            let (key, value) = (key.trim(), value.trim());
            let roles = [Purpose::Switch, Purpose::Setpoint, Purpose::Sensor, Purpose::Meter];
            match roles.into_iter().find(|role| role.name() == key) {
                Some(role) => devices.push((role, value.to_owned())),
                None if key == "kind" => kind = Some(value.to_owned()),
                None => keys.push((key.to_owned(), value.parse().unwrap_or_else(|_| value.into()))),
            }
        }
        let kind = kind.ok_or_else(|| format!("kind is missing; it is one of {}", Kind::NAMES.join(", ")))?;
        Ok(Self { id, kind, keys, devices })
    }
}

impl AgentFlag {
    pub fn resolve(&self, found: &[Found]) -> Result<AgentDraft, String> {
        let device = |(role, name): &(Purpose, String)| Ok((role.name(), pick(found, *role, name)?));
        let devices = self.devices.iter().map(device).collect::<Result<_, String>>();
        let unsaid = needs(&self.kind).iter().filter(|(key, ..)| self.keys.iter().all(|(given, _)| given != key));
        let usual = unsaid.filter_map(|&(key, _, usual)| Some((key.to_owned(), numbers(usual?).ok()?)));
        Ok(AgentDraft {
            id: self.id.clone(),
            kind: self.kind.clone(),
            keys: self.keys.iter().cloned().chain(usual).collect(),
            devices: devices.map_err(|problem| format!("--agent {}: {problem}", self.id))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_is_read_as_people_type_it_and_refused_where_ambiguous() {
        for typed in ["9200", "9200 W", "9.2kW", "9,2 kW", "9.2 kVA"] {
            assert_eq!(watts(typed), Ok(9200), "{typed}");
        }
        assert!(["2", "9.200", "9,200", "9,200 kW", "0", "-5", "nan kW", ""].iter().all(|typed| watts(typed).is_err()));
    }

    #[test]
    fn a_place_with_decimal_commas_is_refused() {
        assert_eq!((place("51.96, 4.45"), place("51.96 -4")), (Ok((51.96, 4.45)), Ok((51.96, -4.0))));
        assert!(place("51,96, 4,45").is_err() && place("95, 4").is_err());
    }

    #[test]
    fn an_agent_flag_keeps_lists_whole_and_fills_in_the_usual() {
        let keys = |flag: &str| {
            let keys = flag.parse::<AgentFlag>().unwrap().resolve(&[]).unwrap().keys;
            keys.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>()
        };
        assert_eq!(keys("a,kind=room,comfort=[1,2,3,4],fallback=on"), ["comfort=[1, 2, 3, 4]", "fallback=\"on\""]);
        assert_eq!(keys("a, kind=room"), ["comfort=[18, 20, 22, 24]"]);
    }

    #[test]
    fn every_kind_that_is_offered_exists() {
        assert!(NEEDS.iter().all(|(kind, _)| Kind::NAMES.contains(kind)));
    }
}
