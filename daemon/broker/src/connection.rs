//! The conversation with a client that has logged in.
//!
//! rumqttd's own connections have no topic rules, keep a dead client alive by what is sent to it, and spend the new
//! connection's will on a takeover.

use std::future;
use std::time::{Duration, Instant};

use rumqttd::protocol::{
    Disconnect, DisconnectProperties, DisconnectReasonCode, Filter, Packet, PingResp, PubAck, PubAckReason, PubComp,
    PubCompReason, PubRec, PubRecReason, PubRel, PubRelReason, QoS, SubAck, Subscribe, SubscribeReasonCode, UnsubAck,
    UnsubAckReason, Unsubscribe,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::coop::consume_budget;
use tokio::time;

use crate::broker::Shared;
use crate::close::Close;
use crate::handshake::{Admitted, RECEIVE_MAXIMUM, Seat, Terms, hang_up};
use crate::hub::Sender;
use crate::message::Message;
use crate::router::Receipt;
use crate::rules::{Denial, exceeded_payload_limit};
use crate::session::{Outbound, Session};
use crate::topic::{is_filter, is_topic, split_share};
use crate::wills::DelayedWill;
use crate::wire::{self, Input, Output, Version};

const WRITE_BATCH_BYTES: usize = 32 * 1024;
/// What a client is still sent of its queue when the broker stops.
const LAST_BATCH_BYTES: usize = 1 << 20;
/// A client that asks for this much in answers without reading them is not listened to until it does.
const MAX_UNREAD_ANSWER_BYTES: usize = 256 * 1024;
/// A sender pauses this long for each message that went to a congested client of the daemon's own.
const CONGESTION_PAUSE: Duration = Duration::from_millis(1);
/// How often a connection that is ending looks for input that has already arrived.
const LAST_READS: usize = 16;

/// What is used only at the start or the end is boxed, since a future keeps room for all that is moved through it.
pub(crate) async fn serve(admitted: Box<Admitted>) {
    let Admitted { stream, input, output, terms, seat } = *admitted;
    let (mut reader, mut writer) = tokio::io::split(stream);
    let mut connection =
        Connection { input, output, terms, seat, unsettled: Vec::new(), unread_answer_bytes: 0, finish_by: None };
    if let Some(will) = &connection.terms.will {
        // The verdict that counts is the one at the end. This tells the owner in good time.
        let _ = connection.permit(will);
    }
    let why = connection.converse(&mut reader, &mut writer).await;
    let why = connection.hear_out(&mut reader, why).await;
    let output = Box::pin(connection.finish(why)).await;
    hang_up(reader.unsplit(writer), output).await;
}

struct Connection {
    input: Input,
    output: Output,
    terms: Terms,
    seat: Seat,
    /// The client's messages that are in the router or were refused, in order, still to be acknowledged.
    unsettled: Vec<Unsettled>,
    unread_answer_bytes: usize,
    /// For the large packet that is arriving.
    finish_by: Option<time::Instant>,
}

struct Unsettled {
    qos: QoS,
    packet_id: u16,
    fate: Result<Receipt, Verdict>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Accepted,
    NotAuthorized,
    TopicTooLong,
    PayloadOver(usize),
    NotRetained,
}

impl Connection {
    fn shared(&self) -> &Shared {
        &self.seat.shared
    }

    fn session<T>(&self, change: impl FnOnce(&mut Session) -> T) -> T {
        change(self.shared().hub().session(self.seat.session))
    }

    fn sender(&self) -> Sender {
        Sender { session: self.seat.session, login: self.terms.client.login.clone() }
    }

    fn complain(&self, problem: &'static str, topic: Option<&str>) {
        let client = &self.terms.client;
        let topic = topic.map(|topic| format!(", topic {:?}", &topic[..topic.floor_char_boundary(200)]));
        let detail = format_args!("{client}{}", topic.as_deref().unwrap_or_default());
        self.shared().complaints.warn(&client.login.name, problem, detail);
    }

    async fn converse(
        &mut self,
        reader: &mut (impl AsyncRead + Unpin),
        writer: &mut (impl AsyncWrite + Unpin),
    ) -> Close {
        let patience = Duration::from_millis(u64::from(self.terms.keep_alive_s) * 1500);
        let mut heard = time::Instant::now();
        // The CONNACK is owed even if the packets sent along with CONNECT end the connection.
        if self.output.write(writer).await.is_err() {
            return Close::Lost;
        }
        let mut has_input = true;
        loop {
            if std::mem::take(&mut has_input) {
                if let Err(why) = self.handle_input().await {
                    return why;
                }
                heard = time::Instant::now();
            }
            if let Some(why) = self.session(|session| session.attachment()?.close) {
                return why;
            }
            self.pull(WRITE_BATCH_BYTES);
            if self.output.is_idle() {
                self.unread_answer_bytes = 0;
            }
            let listening = self.unread_answer_bytes.min(self.output.pending_bytes()) < MAX_UNREAD_ANSWER_BYTES;
            let input = &mut self.input;
            let read = async {
                let fill = async { if listening { input.fill(reader).await } else { future::pending().await } };
                if patience.is_zero() {
                    return fill.await;
                }
                time::timeout_at(heard + patience, fill).await.unwrap_or(Err(Close::Silent))
            };
            let writing = !self.output.is_idle();
            tokio::select! {
                written = self.output.write(writer), if writing => if written.is_err() { return Close::Lost },
                read = read => match read {
                    Ok(()) => has_input = true,
                    Err(why) => return why,
                },
                () = self.seat.wake.notified() => {}
                () = time::sleep_until(self.finish_by.unwrap_or(heard)), if self.finish_by.is_some() => {
                    return Close::Unfinished;
                }
            }
        }
    }

    /// A client that publishes, leaves and comes straight back may be cut off before its last packets were read.
    async fn hear_out(&mut self, reader: &mut (impl AsyncRead + Unpin), why: Close) -> Close {
        if matches!(why, Close::Lost | Close::TakenOver | Close::Stopping) {
            for _ in 0..LAST_READS {
                if let Err(last_word) = self.handle_input().await {
                    return last_word;
                }
                tokio::select! {
                    biased;
                    Ok(()) = self.input.fill(reader) => {}
                    () = future::ready(()) => break,
                }
            }
        }
        why
    }

    /// Publishes the will and gives up the session. Returns what is left to send.
    async fn finish(mut self, why: Close) -> Output {
        match why {
            Close::Malformed
            | Close::TooLarge
            | Close::PastReceiveMaximum
            | Close::NoRoomForPacket
            | Close::Unfinished => {
                self.complain(why.reason(), None);
            }
            _ => log::debug!("MQTT: {} is gone: {}", self.terms.client, why.reason()),
        }
        // A device is not offline because the broker stops, and its will might be stored as if it were.
        let will = self.terms.will.take().filter(|_| why != Close::Stopping || self.terms.client.login.is_own());
        let _ = self.settle().await;
        match (will, self.terms.will_delay.min(self.seat.expiry)) {
            (Some(will), Duration::ZERO) => {
                let _ = self.publish(will, None).await;
                let _ = self.settle().await;
            }
            (Some(message), delay) if self.permit(&message).is_ok() => {
                let will = DelayedWill { due: Instant::now() + delay, sender: self.sender(), message };
                self.shared().hub().wills.add(will);
            }
            _ => {}
        }
        if why == Close::Stopping {
            self.pull(LAST_BATCH_BYTES);
        }
        if let (Some(reason_code), Version::V5) = (why.code(), self.output.version) {
            // rumqttd encodes a DISCONNECT wrongly unless it has a property.
            let properties = DisconnectProperties {
                session_expiry_interval: None,
                reason_string: Some(why.reason().into()),
                user_properties: Vec::new(),
                server_reference: None,
            };
            self.output.push(Packet::Disconnect(Disconnect { reason_code }, Some(properties)));
        }
        self.output
    }

    /// Moves messages from the session's queue to the output, until that holds `up_to_bytes`.
    fn pull(&mut self, up_to_bytes: usize) {
        while let budget_bytes @ 1.. = up_to_bytes.saturating_sub(self.output.pending_bytes()) {
            let batch = self.session(|session| session.pull(self.terms.window, budget_bytes, Instant::now()));
            if batch.is_empty() {
                return;
            }
            for outbound in batch {
                match outbound {
                    Outbound::Release { packet_id } => self.release(packet_id),
                    Outbound::Publish { delivery, packet_id, dup } => {
                        if !self.output.push_delivery(&delivery, packet_id, dup, self.terms.max_packet_bytes) {
                            self.complain(
                                "skipped a message over the client's own size limit",
                                Some(&delivery.message.topic),
                            );
                            self.session(|session| session.acknowledge(packet_id, true));
                        }
                    }
                }
            }
        }
    }

    fn release(&mut self, pkid: u16) {
        self.output.push(Packet::PubRel(PubRel { pkid, reason: PubRelReason::Success }, None));
    }

    async fn handle_input(&mut self) -> Result<(), Close> {
        let (max_bytes, before) =
            (self.shared().max_packet_bytes(&self.terms.client.login), self.output.pending_bytes());
        let was_unfinished = self.finish_by.is_some();
        while let Some(frame) = self.input.frame(max_bytes)? {
            self.finish_by = None;
            // Boxed, so that an idle connection does not carry the space for a packet.
            Box::pin(self.handle(frame.decode(self.output.version)?)).await?;
        }
        self.settle().await?;
        let unfinished = self.input.unfinished_bytes();
        if (was_unfinished || unfinished > 0) && !self.shared().hub().book_unfinished(self.seat.session, unfinished) {
            return Err(Close::NoRoomForPacket);
        }
        if unfinished > 0 {
            self.finish_by = self.finish_by.or(Some(time::Instant::now() + self.shared().bounds.packet_timeout()));
        }
        self.unread_answer_bytes += self.output.pending_bytes() - before;
        Ok(())
    }

    async fn handle(&mut self, packet: Packet) -> Result<(), Close> {
        // Whatever follows a client's messages takes effect after them.
        if !matches!(packet, Packet::Publish(..) | Packet::PubAck(..)) {
            self.settle().await?;
        }
        match packet {
            Packet::Publish(publish, properties) => {
                let (message, packet_id) = wire::unpack(publish, properties)?;
                let is_one_too_many = |session: &mut Session| {
                    session.received.len() >= RECEIVE_MAXIMUM.into() && !session.received.contains(&packet_id)
                };
                if (message.qos, self.output.version) == (QoS::ExactlyOnce, Version::V5)
                    && self.session(is_one_too_many)
                {
                    return Err(Close::PastReceiveMaximum);
                }
                self.publish(message, Some(packet_id)).await?;
            }
            Packet::PubAck(PubAck { pkid, .. }, _) | Packet::PubComp(PubComp { pkid, .. }, _) => {
                self.session(|session| session.acknowledge(pkid, true));
            }
            Packet::PubRec(PubRec { pkid, reason }, _) => {
                let accepted = matches!(reason, PubRecReason::Success | PubRecReason::NoMatchingSubscribers);
                self.session(|session| session.acknowledge(pkid, !accepted));
                if accepted {
                    self.release(pkid);
                }
            }
            Packet::PubRel(PubRel { pkid, .. }, _) => {
                self.session(|session| session.received.remove(&pkid));
                self.output.push(Packet::PubComp(PubComp { pkid, reason: PubCompReason::Success }, None));
            }
            Packet::Subscribe(Subscribe { pkid, filters }, properties) => {
                let subscription_id = properties.and_then(|properties| properties.id);
                let is_shared_no_local = |filter: &Filter| filter.nolocal && split_share(&filter.path).0.is_some();
                if subscription_id == Some(0) || filters.iter().any(is_shared_no_local) {
                    return Err(Close::Malformed);
                }
                let mut return_codes = Vec::new();
                for filter in &filters {
                    return_codes.push(self.subscribe(filter, subscription_id));
                    // Each filter may search all retained messages.
                    tokio::task::yield_now().await;
                }
                self.output.push(Packet::SubAck(SubAck { pkid, return_codes }, None));
            }
            Packet::Unsubscribe(Unsubscribe { pkid, filters }, _) if !filters.is_empty() => {
                let mut reasons = Vec::new();
                for filter in &filters {
                    let had = self.shared().hub().unsubscribe(self.seat.session, filter);
                    reasons.push(if had { UnsubAckReason::Success } else { UnsubAckReason::NoSubscriptionExisted });
                    consume_budget().await;
                }
                self.output.push(Packet::UnsubAck(UnsubAck { pkid, reasons }, None));
            }
            Packet::PingReq(_) => self.output.push(Packet::PingResp(PingResp)),
            Packet::Disconnect(Disconnect { reason_code }, properties) => {
                if reason_code == DisconnectReasonCode::NormalDisconnection {
                    self.terms.will = None;
                }
                let wanted_s = properties.and_then(|properties| properties.session_expiry_interval);
                if let Some(wanted_s) = wanted_s.filter(|_| !self.seat.expiry.is_zero()) {
                    self.seat.expiry = self.shared().bounds.session_expiry(wanted_s);
                }
                return Err(Close::Left);
            }
            _ => return Err(Close::Malformed),
        }
        Ok(())
    }

    fn subscribe(&self, filter: &Filter, subscription_id: Option<usize>) -> SubscribeReasonCode {
        use SubscribeReasonCode::*;
        let path = &filter.path;
        let (share, topics) = split_share(path);
        let (code, problem) =
            if !is_filter(topics) || !share.is_none_or(is_topic) || !self.shared().bounds.admits_topic(path) {
                (TopicFilterInvalid, "refused a filter that is not valid, over max_topic_bytes or over 32 levels")
            } else if !self.terms.client.login.rules.may_read(topics) {
                (NotAuthorized, "refused a filter that the login's role does not allow")
            } else if !self.shared().hub().subscribe(self.seat.session, filter, subscription_id) {
                (QuotaExceeded, "refused a filter past max_filters or max_filters_per_client")
            } else {
                return Success(filter.qos);
            };
        self.complain(problem, Some(path));
        if self.output.version == Version::V5 { code } else { Failure }
    }

    fn permit(&self, message: &Message) -> Result<(), Verdict> {
        if !self.shared().bounds.admits_topic(&message.topic) {
            self.complain("dropped a message with a topic over max_topic_bytes or 32 levels", Some(&message.topic));
            return Err(Verdict::TopicTooLong);
        }
        let permission = self.terms.client.login.rules.may_write(&message.topic, &self.shared().hub().logins.commands);
        permission.map_err(|denial| {
            // Tasmota clears its own command topic on every connection, which is no news.
            if !(denial == Denial::Command && message.payload.is_empty()) {
                self.complain(denial.problem(), Some(&message.topic));
            }
            Verdict::NotAuthorized
        })?;
        let is_own = self.terms.client.login.is_own();
        let most_bytes = if is_own { None } else { exceeded_payload_limit(&message.topic, message.payload.len()) };
        most_bytes.map_or(Ok(()), |most_bytes| {
            self.complain("dropped a message that is larger than its readers take", Some(&message.topic));
            Err(Verdict::PayloadOver(most_bytes))
        })
    }

    /// Says what the message's reader would have said.
    async fn report_oversized(&mut self, topic: &str, most_bytes: usize) -> Result<(), Close> {
        let report = serde_json::json!({ "topic": topic, "error": format!("the payload is over {most_bytes} bytes") });
        let report = wire::message(b"mahas/error", report.to_string().into(), QoS::AtMostOnce, false, None)?;
        let sender = Sender { login: self.shared().own_login.clone(), ..self.sender() };
        self.shared().router.submit(report, sender).await.map(drop)
    }

    /// A will has no packet id, and is not acknowledged.
    async fn publish(&mut self, message: Message, packet_id: Option<u16>) -> Result<(), Close> {
        let (qos, packet_id) = packet_id.map_or((QoS::AtMostOnce, 0), |packet_id| (message.qos, packet_id));
        let fate = match self.permit(&message) {
            Err(verdict @ Verdict::PayloadOver(most_bytes)) => {
                self.report_oversized(&message.topic, most_bytes).await?;
                Err(verdict)
            }
            Err(verdict) => Err(verdict),
            Ok(()) if qos == QoS::ExactlyOnce && !self.session(|session| session.received.insert(packet_id)) => {
                Err(Verdict::Accepted)
            }
            Ok(()) => Ok(self.shared().router.submit(message, self.sender()).await?),
        };
        self.unsettled.push(Unsettled { qos, packet_id, fate });
        Ok(())
    }

    /// Waits until the client's messages are routed, and acknowledges them.
    async fn settle(&mut self) -> Result<(), Close> {
        let mut pause = Duration::ZERO;
        for Unsettled { qos, packet_id, fate } in std::mem::take(&mut self.unsettled) {
            let verdict = match fate {
                Err(verdict) => verdict,
                Ok(receipt) => {
                    let routed = receipt.await.map_err(|_| Close::Stopping)?;
                    pause += CONGESTION_PAUSE * u32::from(routed.congested);
                    if routed.not_retained { Verdict::NotRetained } else { Verdict::Accepted }
                }
            };
            if verdict == Verdict::NotRetained {
                self.complain("did not retain a message past max_retained_topics or max_retained_bytes", None);
            }
            self.acknowledge(qos, packet_id, verdict);
        }
        // Slowing a flood at its source keeps the agents connected, and their queues short.
        if !pause.is_zero() && !self.terms.client.login.is_own() {
            time::sleep(pause).await;
        }
        Ok(())
    }

    /// Version 3 has no way to say no, short of disconnecting, so there every verdict reads as success.
    fn acknowledge(&mut self, qos: QoS, pkid: u16, verdict: Verdict) {
        let (at_least_once, exactly_once) = match verdict {
            Verdict::Accepted => (PubAckReason::Success, PubRecReason::Success),
            Verdict::NotAuthorized => (PubAckReason::NotAuthorized, PubRecReason::NotAuthorized),
            Verdict::TopicTooLong => (PubAckReason::TopicNameInvalid, PubRecReason::TopicNameInvalid),
            Verdict::NotRetained | Verdict::PayloadOver(_) => {
                (PubAckReason::QuotaExceeded, PubRecReason::QuotaExceeded)
            }
        };
        match qos {
            QoS::AtMostOnce => {}
            QoS::AtLeastOnce => self.output.push(Packet::PubAck(PubAck { pkid, reason: at_least_once }, None)),
            QoS::ExactlyOnce => {
                // No PUBREL follows a refusal that the client can see.
                if verdict != Verdict::Accepted && self.output.version == Version::V5 {
                    self.session(|session| session.received.remove(&pkid));
                }
                self.output.push(Packet::PubRec(PubRec { pkid, reason: exactly_once }, None));
            }
        }
    }
}
