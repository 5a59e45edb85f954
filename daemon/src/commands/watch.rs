use std::collections::VecDeque;
use std::time::Duration;

use eventsource_stream::Eventsource;
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use mahas_protocol::AgentId;
use mahas_web::negotiations::{Negotiation, Step};
use reqwest::{Method, Response};
use serde_json::json;

use crate::cli::block_on;
use crate::terminal::text::{Calendar, plain};
use crate::terminal::{Remote, Terminal};

const EVENTS: &str = "events?only=negotiations";
/// How many of those that came before are shown at the start.
const RECENT: usize = 3;
const MOST_REMEMBERED: usize = 200;
/// A gateway that restarts is back within seconds.
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// Show only what this agent says and is told
    agent: Option<AgentId>,
    /// Show also the routine checks that change nothing
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    terminal: Terminal,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    block_on(async {
        let remote = args.terminal.connect()?;
        let calendar = Calendar::of(&remote.status().await?)?;
        let mut reply = remote.call(Method::GET, EVENTS, None).await?;
        let mut watcher = Watcher { args, calendar, seen: Seen::default(), last: None, is_first: true };
        loop {
            watcher.follow(reply).await?;
            reply = reconnect(&remote).await;
        }
    })
}

async fn reconnect(remote: &Remote) -> Response {
    let mut is_told = false;
    loop {
        tokio::time::sleep(RECONNECT_PAUSE).await;
        match remote.call(Method::GET, EVENTS, None).await {
            Ok(reply) => return reply,
            Err(_) if std::mem::replace(&mut is_told, true) => {}
            Err(_) => eprintln!("mahas: the daemon has gone; waiting for it"),
        }
    }
}

struct Watcher {
    args: Args,
    calendar: Calendar,
    seen: Seen,
    /// The one whose heading was printed last.
    last: Option<u64>,
    is_first: bool,
}

impl Watcher {
    /// Until the stream breaks.
    async fn follow(&mut self, reply: Response) -> anyhow::Result<()> {
        let chunks = stream::unfold(reply, async |mut reply| Some((reply.chunk().await.transpose()?, reply)));
        let mut events = std::pin::pin!(chunks.eventsource());
        let mut is_backlog = true;
        while let Some(Ok(event)) = events.next().await {
            if event.event == "negotiations" {
                let mut changed: Vec<Negotiation> = serde_json::from_str(&event.data)?;
                changed.retain(|negotiation| self.args.all || !negotiation.routine);
                let past = if std::mem::take(&mut self.is_first) { changed.len().saturating_sub(RECENT) } else { 0 };
                for (index, negotiation) in changed.iter().enumerate() {
                    let seen = self.seen.note(negotiation, is_backlog);
                    if index >= past {
                        self.show(negotiation, seen)?;
                    }
                }
                is_backlog = false;
            }
        }
        Ok(())
    }

    fn show(&mut self, negotiation: &Negotiation, seen: usize) -> anyhow::Result<()> {
        let Negotiation { id, mechanism, number, steps, .. } = negotiation;
        let concerns = |step: &&Step| self.args.agent.as_ref().is_none_or(|id| [&step.from, &step.to].contains(&id));
        for step in steps.iter().skip(seen).filter(concerns) {
            let mut value = json!(step);
            (value["mechanism"], value["negotiation"]) = (json!(mechanism), json!(number));
            let is_new = self.last.replace(*id) != Some(*id);
            self.args.terminal.print(&value, || {
                let heading =
                    if is_new { format!("{} negotiation {number}\n", mechanism.name()) } else { String::new() };
                let (at, parties) = (self.calendar.local(step.at), format!("{} → {}", step.from, step.to));
                format!("{heading}  {}  {parties:24} {}", at.strftime("%H:%M:%S"), plain(&step.text))
            })?;
        }
        Ok(())
    }
}

/// The latest negotiations, each by its start and id, with the number of its steps.
#[derive(Default)]
struct Seen(VecDeque<((Timestamp, u64), usize)>);

impl Seen {
    /// How many of its steps had come before. A stream opens with a backlog, which can reach past what is remembered.
    fn note(&mut self, negotiation: &Negotiation, is_backlog: bool) -> usize {
        let (key, steps) = ((negotiation.started, negotiation.id), negotiation.steps.len());
        if let Some((_, seen)) = self.0.iter_mut().find(|(known, _)| *known == key) {
            return std::mem::replace(seen, steps);
        }
        if self.0.len() >= MOST_REMEMBERED {
            if is_backlog && self.0.front().is_some_and(|(oldest, _)| key < *oldest) {
                return steps;
            }
            self.0.pop_front();
        }
        self.0.push_back((key, steps));
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn negotiation(id: u64, steps: usize) -> Negotiation {
        let at = Timestamp::UNIX_EPOCH + Duration::from_secs(id);
        let step = json!({ "at": at, "from": "grid", "to": "all", "type": "request", "text": "" });
        let whole = json!({
            "id": id, "mechanism": "emergency", "number": id, "started": at, "routine": false,
            "steps": vec![step; steps], "changes": [], "omitted": 0,
        });
        serde_json::from_value(whole).unwrap()
    }

    #[test]
    fn a_new_stream_shows_only_what_was_missed() {
        let mut seen = Seen::default();
        assert!((1..=500).all(|id| seen.note(&negotiation(id, 2), false) == 0));
        let backlog = [negotiation(1, 2), negotiation(500, 3), negotiation(501, 2)];
        assert_eq!(backlog.map(|one| seen.note(&one, true)), [2, 2, 0]);
    }
}
