use std::time::Duration;

use super::*;

fn order(number: u64, status: &str) -> Value {
    json!({ "number": number, "service": "car", "status": status, "placed": START, "updated": START })
}

fn holding(wish: &str) -> Value {
    json!({ "overrides": [{ "type": wish, "until": "2026-01-09T13:00:00Z" }] })
}

impl Rig {
    /// Makes a request and, once its message is out, plays the answers a moment apart. Gives the reply and the message.
    async fn exchange(&mut self, request: RequestBuilder, answers: &[(&str, Value)]) -> (u16, Value, Message) {
        let reply = tokio::spawn(request.send());
        let message = self.next_sent().await;
        for (topic, answer) in answers {
            tokio::time::sleep(Duration::from_millis(60)).await;
            assert!(!reply.is_finished(), "the reply came before {answer}");
            self.hear(topic, answer.clone());
        }
        let reply = reply.await.unwrap().unwrap();
        (reply.status().as_u16(), reply.json().await.unwrap_or_default(), message)
    }

    async fn next_sent(&self) -> Message {
        loop {
            if let Some(message) = self.sent().pop() {
                return message;
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    fn post(&self, path: &str, body: Value) -> RequestBuilder {
        self.request(Method::POST, path).json(&body)
    }
}

#[tokio::test]
async fn a_control_goes_out_as_anyone_would_send_it_and_is_answered_once_it_is_in_force() {
    let mut rig = Rig::new().await;
    let boost = json!({ "type": "boost", "for_min": 30 });
    let answers = [("agent/living/status", json!({ "action": "idle" })), ("agent/living/status", holding("boost"))];
    let outcome = rig.exchange(rig.post("/api/agents/living/control", boost.clone()), &answers).await;
    assert_eq!(outcome, (202, json!({ "unconfirmed": [] }), Message::json("mahas/control/living", &boost)));
    let resume = rig.post("/api/agents/all/control", json!({ "type": "resume" }));
    assert_eq!(rig.exchange(resume, &[("agent/living/status", holding("away")), answers[0].clone()]).await.0, 202);
    assert_eq!(code(rig.request(Method::POST, "/api/buttons/0")).await, 202);
    assert_eq!(rig.sent(), [Message::new("sim/kettle", "on")]);
}

#[tokio::test]
async fn an_agents_refusal_is_the_reply_and_another_topics_is_not() {
    let mut rig = Rig::new().await;
    let error = |id: &str| ("error", json!({ "topic": format!("mahas/control/{id}"), "error": format!("not {id}") }));
    let boost = rig.post("/api/agents/living/control", json!({ "type": "boost" }));
    let (status, reply, _) = rig.exchange(boost, &[error("attic"), error("living")]).await;
    assert_eq!((status, &reply["error"]), (400, &json!("not living")));
}

#[tokio::test]
async fn whoever_stays_silent_is_named() {
    let mut rig = Rig::new().await;
    rig.hear("agent/attic/presence", json!({ "online": true, "controls": ["boost"] }));
    rig.hear("agent/attic/status", holding("boost"));
    let boost = rig.post("/api/agents/all/control", json!({ "type": "boost" }));
    let (status, reply, _) = rig.exchange(boost, &[("agent/living/status", holding("boost"))]).await;
    assert_eq!((status, reply), (202, json!({ "unconfirmed": ["attic"] })));
}

#[tokio::test]
async fn what_cannot_take_effect_is_refused_and_not_sent() {
    let rig = Rig::new().await;
    let control = |id: &str| rig.request(Method::POST, &format!("/api/agents/{id}/control"));
    let boost = json!({ "type": "boost" });
    assert_eq!(code(control("attic").json(&boost)).await, 404);
    assert_eq!(code(control("a%2Fb").json(&boost)).await, 400);
    assert_eq!(code(control("living").json(&json!({ "type": "away" }))).await, 400);
    assert_eq!(code(control("all").json(&json!({ "type": "balance", "value": 2 }))).await, 400);
    assert_eq!(code(control("all").json(&json!({ "type": "away", "until": "2020-01-01T00:00:00Z" }))).await, 400);
    assert_eq!(code(control("all").json(&json!({ "type": "away" }))).await, 409);
    assert_eq!(code(control("living").body(boost.to_string())).await, 415);
    rig.outbox.is_down.store(true, Ordering::SeqCst);
    assert_eq!(code(control("living").json(&boost)).await, 503);
    assert_eq!(rig.sent(), []);
}

#[tokio::test]
async fn an_answer_can_reach_only_controls_and_orders() {
    let mut rig = Rig::new().await;
    let way = |topic: &str| json!({ "label": "Warm up", "topic": topic, "payload": { "type": "boost" } });
    for topic in ["cmnd/living/POWER", "mahas/device/living/set", "mahas/control/#", "mahas/order/cancel"] {
        assert_eq!(code(rig.post("/api/answers", way(topic))).await, 400, "{topic}");
    }
    assert_eq!(rig.sent(), []);
    let answer = rig.post("/api/answers", way("mahas/control/living"));
    assert_eq!(rig.exchange(answer, &[("agent/living/status", holding("boost"))]).await.0, 202);
}

#[tokio::test]
async fn placing_an_order_returns_its_number_or_the_dispatchers_refusal() {
    let mut rig = Rig::new().await;
    rig.hear("order/6", order(6, "done"));
    let refusal = json!({ "topic": "mahas/order/new", "error": "unknown field" });
    for (answer, status, text) in [(("order/7", order(7, "queued")), 201, ":7"), (("error", refusal), 400, "unknown")] {
        let (code, reply, _) = rig.exchange(rig.post("/api/orders", json!({ "service": "car" })), &[answer]).await;
        assert!(code == status && reply.to_string().contains(text), "{code} {reply}");
    }
    for (number, status) in [(5, 404), (6, 409)] {
        assert_eq!(code(rig.request(Method::DELETE, &format!("/api/orders/{number}"))).await, status);
    }
    let outcome =
        rig.exchange(rig.request(Method::DELETE, "/api/orders/7"), &[("order/7", order(7, "cancelled"))]).await;
    assert_eq!(outcome, (202, json!({ "unconfirmed": [] }), Message::new("mahas/order/cancel", r#"{"number":7}"#)));
}

#[tokio::test]
async fn the_reply_to_an_order_waits_for_the_check_that_may_reject_it() {
    let mut rig = Rig::new().await;
    rig.hear("agent/car/presence", json!({ "online": true, "checks": ["car"] }));
    let answers = [("order/1", order(1, "queued")), ("order/1", order(1, "rejected"))];
    let (status, reply, _) = rig.exchange(rig.post("/api/orders", json!({ "service": "car" })), &answers).await;
    assert_eq!((status, &reply["status"]), (201, &json!("rejected")));
}

#[tokio::test]
async fn a_request_repeated_with_its_key_is_done_once_even_if_the_first_client_hung_up() {
    let mut rig = Rig::new().await;
    let place = |rig: &Rig, key: &str, service: &str| {
        rig.post("/api/orders", json!({ "service": service })).header("Idempotency-Key", key)
    };
    let impatient = tokio::spawn(place(&rig, "a", "car").send());
    rig.next_sent().await;
    impatient.abort();
    let meanwhile = tokio::spawn(place(&rig, "a", "car").send());
    rig.hear("order/1", order(1, "queued"));
    for reply in [meanwhile.await.unwrap(), place(&rig, "a", "car").send().await] {
        assert_eq!(reply.unwrap().json::<Value>().await.unwrap()["number"], 1);
    }
    assert_eq!(code(place(&rig, "a", "van")).await, 422);
    assert_eq!(rig.sent(), []);

    rig.outbox.is_down.store(true, Ordering::SeqCst);
    assert_eq!(code(place(&rig, "b", "car")).await, 503);
    rig.outbox.is_down.store(false, Ordering::SeqCst);
    assert_eq!(rig.exchange(place(&rig, "b", "car"), &[("order/2", order(2, "queued"))]).await.1["number"], 2);
}

#[tokio::test]
async fn only_the_latest_keys_are_kept() {
    let rig = Rig::new().await;
    for key in (0..300).chain([299, 0]) {
        assert_eq!(code(rig.request(Method::POST, "/api/buttons/0").header("Idempotency-Key", key)).await, 202);
    }
    assert_eq!(rig.sent().len(), 301);
}

#[tokio::test]
async fn a_place_on_the_map_outlives_the_mirror() {
    let mut rig = Rig::new().await;
    let put = |place: Value| code(rig.request(Method::PUT, "/api/agents/living/place").json(&place));
    assert_eq!(put(json!({ "x": 120, "y": 5 })).await, 400);
    assert_eq!(put(json!({ "x": 20, "y": 5 })).await, 202);
    rig.bus.inject(rig.sent().remove(0));

    let restart = |rig: &mut Rig| {
        rig.bus.kill(rig.bus.find("web").unwrap());
        rig.bus.start([rig.picture.mirror()]);
    };
    restart(&mut rig);
    assert_eq!(rig.get("/api/agents/living").await["place"], json!({ "x": 20.0, "y": 5.0 }));
    assert_eq!(code(rig.request(Method::DELETE, "/api/agents/living/place")).await, 202);
    rig.bus.inject(rig.sent().remove(0));
    restart(&mut rig);
    assert_eq!(rig.get("/api/agents/living").await["place"], Value::Null);
}
