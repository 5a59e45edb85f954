//! Who subscribes to what, and so who gets a message.
//!
//! rumqttd's router cannot do this: it reorders a sender's messages across filters, goes on filling a filter's log
//! after its subscribers have left, and panics when the last member of a shared subscription drops.

use std::cell::Cell;

use rumqttd::protocol::{Filter, QoS};

use crate::hub::SessionId;
use crate::topic::{FilterTree, split_share};

pub(crate) struct Subscription {
    pub qos: QoS,
    pub retain_as_published: bool,
    pub id: Option<usize>,
    no_local: bool,
    /// When it last had a message of its shared subscription, by [`Subscriptions::turns`].
    last_turn: Cell<u64>,
}

impl Subscription {
    pub fn new(filter: &Filter, id: Option<usize>) -> Self {
        let Filter { qos, nolocal, preserve_retain, .. } = *filter;
        Self { qos, retain_as_published: preserve_retain, id, no_local: nolocal, last_turn: Cell::new(0) }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Subscriber {
    /// The whole `$share/<name>/<filter>`, which is what its members have in common.
    share: Option<Box<str>>,
    session: SessionId,
}

impl Subscriber {
    /// With the filter that its topics must match.
    fn of(session: SessionId, path: &str) -> (&str, Self) {
        let (name, filter) = split_share(path);
        (filter, Self { share: name.map(|_| path.into()), session })
    }
}

/// How a session stands to a message.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Online,
    Away,
}

#[derive(Default)]
pub(crate) struct Subscriptions {
    tree: FilterTree<Subscriber, Subscription>,
    turns: Cell<u64>,
}

impl Subscriptions {
    pub fn insert(&mut self, session: SessionId, path: &str, subscription: Subscription) {
        let (filter, subscriber) = Subscriber::of(session, path);
        self.tree.insert(filter, subscriber, subscription);
    }

    pub fn remove(&mut self, session: SessionId, path: &str) {
        let (filter, subscriber) = Subscriber::of(session, path);
        self.tree.remove(filter, &subscriber);
    }

    /// What `copy` makes of each copy of a message: one for all of a session's own subscriptions, and one for each
    /// shared subscription, whose members take turns. `reach` is `None` for a session that must not get it.
    pub fn copies<T>(
        &self,
        topic: &str,
        sender: SessionId,
        reach: impl Fn(SessionId) -> Option<Reach>,
        copy: impl Fn(&mut dyn Iterator<Item = &Subscription>) -> T,
    ) -> Vec<(SessionId, T)> {
        let mut found = Vec::new();
        self.tree.visit(topic, &mut |subscriber, subscription| {
            if !(subscription.no_local && subscriber.session == sender) {
                found.extend(reach(subscriber.session).map(|reach| (subscriber, subscription, reach)));
            }
        });
        found.sort_by_key(|(subscriber, ..)| *subscriber);
        let groups =
            found.chunk_by(|(one, ..), (next, ..)| one == next || one.share.is_some() && one.share == next.share);
        let copy_for = |group: &[(&Subscriber, &Subscription, Reach)]| {
            if group[0].0.share.is_none() {
                return Some((group[0].0.session, copy(&mut group.iter().map(|(_, subscription, _)| *subscription))));
            }
            let (member, subscription, _) = group.iter().min_by_key(|(_, its, reach)| (reach, its.last_turn.get()))?;
            self.turns.update(|turns| turns + 1);
            subscription.last_turn.set(self.turns.get());
            Some((member.session, copy(&mut std::iter::once(*subscription))))
        };
        groups.filter_map(copy_for).collect()
    }
}
