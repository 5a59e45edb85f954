//! All sessions, with their subscriptions, their wills and the retained messages. It does no I/O and never waits.

use std::collections::HashMap;
use std::iter;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rumqttd::protocol::{self, Filter, QoS, RetainForwardRule};
use tokio::sync::{Notify, watch};

use crate::Retained;
use crate::close::{Close, Refusal};
use crate::limits::Bounds;
use crate::logging::Complaints;
use crate::logins::{Login, Logins};
use crate::message::{Held, Ledger, Message};
use crate::quota::Quota;
use crate::retained::RetainedStore;
use crate::session::{Attachment, Client, Delivery, Presence, Session};
use crate::subscriptions::{Reach, Subscription, Subscriptions};
use crate::topic::{is_topic, split_share};
use crate::wills::DelayedWills;

/// The daemon's own clients may fall at least this far behind: eight rounds of proposals from 500 agents.
const OWN_QUEUE_BYTES: usize = 32 << 20;
/// A backlog worth acting on.
const LAGGING_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SessionId(u64);

pub(crate) struct Sender {
    pub session: SessionId,
    pub login: Arc<Login>,
}

/// What became of a message.
#[derive(Clone, Copy, Default)]
pub(crate) struct Routed {
    pub not_retained: bool,
    /// It went to one of the daemon's own clients that is not keeping up.
    pub congested: bool,
}

pub(crate) enum Attached {
    Now {
        session: SessionId,
        resumed: bool,
    },
    /// The client id's earlier connection is ending. Try again when this closes.
    After(watch::Receiver<()>),
}

pub(crate) struct Hub {
    pub logins: Logins,
    pub retained: RetainedStore,
    pub wills: DelayedWills,
    pub stopping: bool,
    bounds: Bounds,
    complaints: Arc<Complaints>,
    ledger: Ledger,
    sessions: HashMap<SessionId, Session>,
    by_client: HashMap<(String, String), SessionId>,
    subscriptions: Subscriptions,
    last_session: u64,
    /// These leave out the daemon's own clients.
    connections: Quota,
    filters: Quota,
    unfinished: Quota,
}

impl Hub {
    pub fn new(bounds: Bounds, logins: Logins, complaints: Arc<Complaints>, restored: Vec<Retained>) -> Self {
        let (ledger, mut retained) = (Ledger::default(), RetainedStore::new(&bounds, logins.count()));
        for Retained { topic, payload, qos } in restored.into_iter().filter(|message| is_topic(&message.topic)) {
            let qos = protocol::qos(qos).unwrap_or(QoS::AtMostOnce);
            let message = Message { topic, payload, qos, retain: true, properties: None };
            retained.restore(&ledger.hold(message, Instant::now()));
        }
        Self {
            connections: Quota::new(bounds.max_connections, logins.count()),
            filters: Quota::new(bounds.max_filters, logins.count()),
            // The largest packet must fit in the half that is not set aside.
            unfinished: Quota::new(bounds.max_unfinished_bytes.max(2 * bounds.max_packet_bytes + 16), logins.count()),
            logins,
            retained,
            wills: DelayedWills::default(),
            stopping: false,
            bounds,
            complaints,
            ledger,
            sessions: HashMap::new(),
            by_client: HashMap::new(),
            subscriptions: Subscriptions::default(),
            last_session: 0,
        }
    }

    pub fn session(&mut self, id: SessionId) -> &mut Session {
        self.sessions.get_mut(&id).expect("a session outlives its connection and its subscriptions")
    }

    pub fn attach(
        &mut self,
        client: &Client,
        clean: bool,
        wake: &Arc<Notify>,
        now: Instant,
    ) -> Result<Attached, Refusal> {
        if self.stopping || !self.logins.holds(&client.login) {
            return Err(Refusal::Unavailable);
        }
        let earlier = self.by_client.get(&client.key()).copied();
        if let Some(session) = earlier.map(|id| self.session(id)) {
            session.close(Close::TakenOver);
            if let Some(attachment) = session.attachment() {
                return Ok(Attached::After(attachment.gone.subscribe()));
            }
        }
        if !client.login.is_own() && !self.connections.try_take(&client.login.name, 1) {
            return Err(Refusal::Full);
        }
        let attachment = Attachment { wake: wake.clone(), close: None, gone: watch::Sender::new(()) };
        if let Some(id) = earlier {
            let session = self.session(id);
            if !clean && matches!(session.presence, Presence::Away { expires, .. } if now < expires) {
                session.resume(attachment);
                self.wills.cancel(id);
                return Ok(Attached::Now { session: id, resumed: true });
            }
            self.remove(id);
            self.publish_wills(now);
        }
        self.last_session += 1;
        let id = SessionId(self.last_session);
        self.by_client.insert(client.key(), id);
        self.sessions.insert(id, Session::new(client.clone(), attachment));
        Ok(Attached::Now { session: id, resumed: false })
    }

    /// The connection has ended. Its session lasts for `expiry`.
    pub fn detach(&mut self, id: SessionId, expiry: Duration, now: Instant) {
        self.book_unfinished(id, 0);
        self.connections.give_back(&self.sessions[&id].client.login.name, 1);
        let session = self.session(id);
        if session.void || expiry.is_zero() {
            self.remove(id);
        } else {
            session.presence = Presence::Away { since: now, expires: now + expiry };
            self.limit_offline_sessions();
        }
        self.publish_wills(now);
    }

    /// Those that are due by `now`, or whose session has ended.
    pub fn publish_wills(&mut self, now: Instant) {
        for will in self.wills.take(|will| will.due <= now || !self.sessions.contains_key(&will.sender.session)) {
            self.route(will.message, will.sender, now);
        }
    }

    /// Books the packet that is arriving on a connection, in place of its last. Returns false if there is no room.
    pub fn book_unfinished(&mut self, id: SessionId, bytes: usize) -> bool {
        let Some(session) = self.sessions.get_mut(&id).filter(|session| !session.client.login.is_own()) else {
            return true;
        };
        self.unfinished.give_back(&session.client.login.name, std::mem::take(&mut session.unfinished_bytes));
        if bytes > 0 && self.unfinished.try_take(&session.client.login.name, bytes) {
            session.unfinished_bytes = bytes;
        }
        session.unfinished_bytes == bytes
    }

    /// Ends the oldest session of the login that has the most, so that one login cannot push out the others'.
    fn limit_offline_sessions(&mut self) {
        let mut by_login: HashMap<&str, Vec<(Instant, SessionId)>> = HashMap::new();
        for (id, session) in &self.sessions {
            if let Presence::Away { since, .. } = session.presence {
                by_login.entry(&session.client.login.name).or_default().push((since, *id));
            }
        }
        if by_login.values().map(Vec::len).sum::<usize>() > self.bounds.max_offline_sessions
            && let Some((_, id)) = by_login.into_values().max_by_key(Vec::len).into_iter().flatten().min()
        {
            self.complain(id, "ended a persistent session past max_offline_sessions");
            self.remove(id);
        }
    }

    fn remove(&mut self, id: SessionId) {
        let Some(session) = self.sessions.remove(&id) else { return };
        self.by_client.remove(&session.client.key());
        session.filters.iter().for_each(|filter| self.subscriptions.remove(id, filter));
        self.filters.give_back(&session.client.login.name, session.filters.len());
    }

    /// Ends a session for good, and its connection with it.
    fn cancel(&mut self, id: SessionId, why: Close) {
        if why == Close::Behind {
            self.complain(id, why.reason());
        }
        self.session(id).make_void(why);
        if self.session(id).attachment().is_none() {
            self.remove(id);
        }
    }

    fn complain(&self, id: SessionId, problem: &'static str) {
        let client = &self.sessions[&id].client;
        self.complaints.warn(&client.login.name, problem, format_args!("{client}"));
    }

    fn sessions_where(&self, wanted: impl Fn(&Session) -> bool) -> Vec<SessionId> {
        self.sessions.iter().filter(|(_, session)| wanted(session)).map(|(id, _)| *id).collect()
    }

    /// Returns false if the limits on filters leave no room.
    pub fn subscribe(&mut self, id: SessionId, filter: &Filter, subscription_id: Option<usize>) -> bool {
        let Some(session) = self.sessions.get_mut(&id) else { return false };
        let is_new = !session.filters.contains(&filter.path);
        let has_room = session.filters.len() < self.bounds.max_filters_per_client;
        if is_new
            && !session.client.login.is_own()
            && !(has_room && self.filters.try_take(&session.client.login.name, 1))
        {
            return false;
        }
        session.filters.insert(filter.path.clone());
        self.subscriptions.insert(id, &filter.path, Subscription::new(filter, subscription_id));

        let replay = match filter.retain_forward_rule {
            RetainForwardRule::OnEverySubscribe => true,
            RetainForwardRule::OnNewSubscribe => is_new,
            RetainForwardRule::Never => false,
        };
        if replay && !session.void && split_share(&filter.path).0.is_none() {
            let (login, max_bytes) = (session.client.login.clone(), queue_limit(&self.bounds, session));
            let mut readable = self.retained.matching(&filter.path).filter(|held| login.rules.may_read(&held.topic));
            // The store holds these anyway, so all of it can be replayed to a client whatever the size of its queue.
            let kept_up = readable.all(|held| {
                let delivery = delivery(held, &mut iter::once(&Subscription::new(filter, subscription_id)));
                session.enqueue(Delivery { retain: true, cost_bytes: size_of::<Delivery>(), ..delivery }, max_bytes)
            });
            drop(readable);
            if !kept_up {
                self.cancel(id, Close::Behind);
            }
        }
        true
    }

    /// Returns whether the session had that filter.
    pub fn unsubscribe(&mut self, id: SessionId, filter: &str) -> bool {
        let had = self.session(id).filters.remove(filter);
        if had {
            self.filters.give_back(&self.sessions[&id].client.login.name, 1);
            self.subscriptions.remove(id, filter);
        }
        had
    }

    pub fn route(&mut self, message: Message, sender: Sender, now: Instant) -> Routed {
        let held = self.ledger.hold(message, now);
        let mut routed = Routed::default();
        if held.retain {
            let login = Some(&sender.login).filter(|login| !login.is_own());
            routed.not_retained = !self.retained.set(&held, login.map(|login| login.name.as_str()));
        }
        let reach = |id| {
            let session = &self.sessions[&id];
            let may_get = !session.void && session.client.login.rules.may_read(&held.topic);
            may_get.then(|| session.attachment().map_or(Reach::Away, |_| Reach::Online))
        };
        let copies =
            self.subscriptions.copies(&held.topic, sender.session, reach, |matching| delivery(&held, matching));
        for (id, delivery) in copies {
            // An earlier copy may have ended it.
            let Some(session) = self.sessions.get_mut(&id) else { continue };
            routed.congested |= session.client.login.is_own() && session.backlog_bytes > LAGGING_BYTES;
            if !session.enqueue(delivery, queue_limit(&self.bounds, session)) {
                self.cancel(id, Close::Behind);
            }
        }
        drop(held);
        self.limit_queued_bytes();
        routed
    }

    /// When all queues together are too long, ends the session that is furthest behind.
    fn limit_queued_bytes(&mut self) {
        if self.ledger.bytes().saturating_sub(self.retained.bytes()) <= self.bounds.max_queued_bytes {
            return;
        }
        let outsiders = self.sessions.iter().filter(|(_, session)| !session.client.login.is_own());
        let furthest = outsiders.map(|(id, session)| (session.backlog_bytes, *id)).max();
        // A client that is keeping up is not to blame, as when the daemon's own queues hold the memory.
        let fair_share = self.bounds.max_queued_bytes / self.sessions.len().max(1);
        if let Some((_, id)) = furthest.filter(|(bytes, _)| *bytes > fair_share) {
            self.cancel(id, Close::Behind);
        }
    }

    pub fn replace_logins(&mut self, mut logins: Logins) {
        logins.inherit(&self.logins);
        for quota in [&mut self.connections, &mut self.filters, &mut self.unfinished] {
            quota.share_among(logins.count());
        }
        self.retained.share_among(logins.count());
        self.logins = logins;
        for id in self.sessions_where(|session| !self.logins.holds(&session.client.login)) {
            self.cancel(id, Close::LoginChanged);
        }
    }

    pub fn expire(&mut self, now: Instant) {
        self.retained.expire(now);
        for id in self.sessions_where(|s| matches!(s.presence, Presence::Away { expires, .. } if expires <= now)) {
            self.remove(id);
        }
    }

    /// The daemon's own connections, or the others. Each receiver closes when its connection has ended.
    pub fn connections(&mut self, own: bool, close: Option<Close>) -> Vec<watch::Receiver<()>> {
        let chosen = self.sessions.values_mut().filter(|session| session.client.login.is_own() == own);
        chosen
            .filter_map(|session| {
                close.into_iter().for_each(|why| session.close(why));
                Some(session.attachment()?.gone.subscribe())
            })
            .collect()
    }
}

fn queue_limit(bounds: &Bounds, session: &Session) -> usize {
    bounds.max_queued_bytes_per_client.max(if session.client.login.is_own() { OWN_QUEUE_BYTES } else { 0 })
}

/// One copy serves all of these subscriptions, at no more than the sender's QoS.
fn delivery(message: &Arc<Held>, subscriptions: &mut dyn Iterator<Item = &Subscription>) -> Delivery {
    let (mut granted, mut retain_as_published, mut subscription_ids) = (QoS::AtMostOnce, false, Vec::new());
    for subscription in subscriptions {
        granted = if subscription.qos > granted { subscription.qos } else { granted };
        retain_as_published |= subscription.retain_as_published;
        subscription_ids.extend(subscription.id);
    }
    Delivery {
        message: message.clone(),
        qos: if granted < message.qos { granted } else { message.qos },
        retain: message.retain && retain_as_published,
        subscription_ids,
        cost_bytes: message.cost_bytes,
    }
}
