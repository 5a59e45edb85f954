//! What a source is given, and what it answers.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::forecast::Credit;
use mahas_protocol::{Home, Invalid};

use crate::http::{Http, Origin};
use crate::meter::Heard;
use crate::series::{FeedPoint, rounded, tidy};
use crate::token::Token;

/// For a provider that names no limit, so that a fault cannot make us hammer it.
const USUAL_LEAST_GAP: SignedDuration = SignedDuration::from_mins(1);

pub trait Source<P>: Send + Sync {
    fn about(&self) -> About;

    /// May block. The points may be in any order.
    fn fetch(&self, ask: &mut Ask) -> Result<Reply<P>, Failure>;
}

#[derive(Clone, Debug)]
pub struct About {
    pub cadence: Cadence,
    /// The least time between two fetches that the provider allows.
    pub least_gap: SignedDuration,
    /// What the points depend on. Saved ones are dropped when it changes.
    pub subject: String,
    pub credit: Option<Credit>,
    pub prices: Prices,
    /// Whether retail prices come with one for export.
    pub gives_export: bool,
    pub token: Option<Token>,
    /// Whether it needs [`Ask::meter`].
    pub reads_meter: bool,
}

impl About {
    pub fn new(cadence: Cadence) -> Self {
        let (least_gap, subject) = (USUAL_LEAST_GAP, String::new());
        Self {
            cadence,
            least_gap,
            subject,
            credit: None,
            prices: Prices::Wholesale,
            gives_export: false,
            token: None,
            reads_meter: false,
        }
    }
}

pub fn credit(text: &str, url: &str) -> Option<Credit> {
    Some(Credit { text: text.to_owned(), url: Some(url.to_owned()) })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cadence {
    /// Asked only while prices that are due are missing. Hours are on the market's clock.
    DayAhead {
        published_at: i8,
        day_ends_at: i8,
    },
    Every(SignedDuration),
    /// Needs no network, and is looked at every minute.
    Local,
    /// Never asked: its points come in messages.
    Pushed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prices {
    /// Fees, tax and VAT come on top.
    Wholesale,
    Retail,
}

/// What a source is built from.
pub struct Setup<'a, S> {
    pub settings: &'a S,
    pub home: &'a Home,
    pub name: &'static str,
    pub url: Option<Origin>,
    pub token: Token,
    pub is_fallback: bool,
}

pub type Built<P> = Result<Box<dyn Source<P>>, Invalid>;

impl<S> Setup<'_, S> {
    pub fn origin(&self, usual: &str) -> Origin {
        self.url.clone().unwrap_or_else(|| Origin::of(usual))
    }

    pub fn required<T: Clone>(&self, key: &str, value: &Option<T>, example: &str) -> Result<T, Invalid> {
        value.clone().ok_or_else(|| Invalid::new(key, format_args!("{} needs {key}, such as {example}", self.name)))
    }

    /// Latitude and longitude to three decimals: MET Norway refuses over four, and nobody needs the very house.
    pub fn place(&self) -> Result<[f64; 2], Invalid> {
        let place = self.home.latitude.zip(self.home.longitude).map(|(lat, lon)| [rounded(lat, 3), rounded(lon, 3)]);
        place
            .ok_or_else(|| Invalid::new("source", format_args!("{} needs latitude and longitude in [home]", self.name)))
    }
}

/// One fetch.
pub struct Ask {
    pub now: Timestamp,
    /// How far back prices are wanted, from a source that has them.
    pub since: Option<Timestamp>,
    /// That of the last reply.
    pub version: Option<String>,
    /// What the mains meter has said of the tariff, in a gateway that listens to it.
    pub meter: Option<Heard>,
    pub http: Http,
    secrets: Vec<String>,
}

impl Ask {
    pub fn new(now: Timestamp) -> Self {
        Self { now, since: None, version: None, meter: None, http: Http::new(now), secrets: Vec::new() }
    }

    pub fn optional_token(&mut self, token: &Token) -> Result<Option<String>, Failure> {
        let text = token.read()?;
        self.secrets.extend(text.clone());
        Ok(text)
    }

    pub fn token(&mut self, token: &Token) -> Result<String, Failure> {
        let missing = || Failure::lasting("there is no token: set token_file or token, or give a systemd credential");
        self.optional_token(token)?.ok_or_else(missing)
    }

    /// Keeps a secret that was not read from a [`Token`] out of failures too.
    pub fn hide(&mut self, secret: &str) {
        self.secrets.push(secret.to_owned());
    }

    /// Gives points that are in order and plausible, or a failure that is fit to show.
    pub fn run<P: FeedPoint>(mut self, source: &dyn Source<P>) -> Result<Reply<P>, Failure> {
        let reply = source.fetch(&mut self).and_then(|mut reply| {
            reply.fresh_until = self.http.fresh_until;
            reply.points = reply.points.map(tidy).transpose().map_err(Failure::passing)?;
            if reply.points.as_ref().is_some_and(Vec::is_empty) { Err(Failure::nothing()) } else { Ok(reply) }
        });
        reply.map_err(|failure| Failure { text: self.scrubbed(failure.text), ..failure })
    }

    /// Failures quote servers, which may echo a request at any length.
    fn scrubbed(&self, mut text: String) -> String {
        for secret in self.secrets.iter().filter(|secret| !secret.is_empty()) {
            // By its runs of letters and digits too, which no escaping changes.
            let runs = secret.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| run.len() >= 6);
            for part in [secret.as_str()].into_iter().chain(runs) {
                text = text.replace(part, "<hidden>");
            }
        }
        text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(400).collect()
    }
}

#[derive(Debug)]
pub struct Reply<P> {
    /// `None` if nothing has changed since [`Ask::version`].
    pub points: Option<Vec<P>>,
    pub version: Option<String>,
    /// The provider asks not to be called again before this. [`Ask::run`] fills it in.
    pub fresh_until: Option<Timestamp>,
}

impl<P> From<Vec<P>> for Reply<P> {
    fn from(points: Vec<P>) -> Self {
        Self { points: Some(points), version: None, fresh_until: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub text: String,
    pub outlook: Outlook,
    pub retry_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlook {
    Passing,
    /// The provider works, and has nothing yet.
    Late,
    /// Only the owner can mend it.
    Lasting,
}

impl Failure {
    pub fn passing(text: impl Display) -> Self {
        Self { text: text.to_string(), outlook: Outlook::Passing, retry_at: None }
    }

    pub fn lasting(text: impl Display) -> Self {
        Self { outlook: Outlook::Lasting, ..Self::passing(text) }
    }

    pub fn nothing() -> Self {
        Self { outlook: Outlook::Late, ..Self::passing("nothing is published for this time") }
    }

    pub fn unreadable(cause: impl Display) -> Self {
        Self::passing(format_args!("the reply was not understood: {cause}"))
    }
}

/// The text of a regular file of bounded size. Opening a pipe or device could block for ever.
pub fn read_file(path: &Path, most_bytes: u64) -> io::Result<String> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > most_bytes {
        return Err(io::Error::other(format!("it is not a file of at most {} KiB", most_bytes / 1024)));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
