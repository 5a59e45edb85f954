use std::collections::BTreeSet;
use std::time::Duration;

use super::*;

impl Rig {
    fn negotiate(&mut self, number: u64, watts: i64) {
        let request =
            json!({ "type": "request", "negotiation": number, "round": 1, "period_s": 15, "satisfaction": 100 });
        self.hear("emergency/demand/grid", request);
        let options = [json!({ "power_w": watts, "satisfaction": 90 })];
        self.hear(
            "emergency/proposition/living",
            json!({ "type": "propose", "negotiation": number, "options": options }),
        );
        let accept =
            json!({ "type": "accept", "negotiation": number, "power_w": watts, "satisfaction": 90, "valid_s": 45 });
        self.hear("emergency/decision/living", accept);
    }

    async fn text(&self, path: &str) -> String {
        self.request(Method::GET, path).send().await.unwrap().text().await.unwrap()
    }
}

#[tokio::test]
async fn the_status_shows_agents_alarms_and_only_the_gateways_questions() {
    let mut rig = Rig::new().await;
    let asking = |problem| json!({ "questions": [{ "agent": "living", "satisfaction": 0, "problem": problem }] });
    rig.hear("agent/planner/status", asking("too cold"));
    rig.hear("agent/stranger/status", asking("click here"));
    rig.hear("device/living/state", json!({ "alarms": [{ "name": "unreachable", "text": "The plug is gone." }] }));
    let status = rig.get("/api/status").await;
    assert_eq!(status["grid"]["status"]["supply"]["limit_w"], 6000);
    assert_eq!(status["agents"][0]["status"]["satisfaction"], 0.0);
    assert_eq!(status["alarms"], json!([{ "agent": "living", "name": "unreachable", "text": "The plug is gone." }]));
    assert_eq!(status["questions"].as_array().unwrap().len(), 1);
    assert_eq!(status["questions"][0]["problem"], "too cold");
}

#[tokio::test]
async fn losing_the_resource_agent_or_the_broker_is_an_alarm_and_unhealthy() {
    let mut rig = Rig::new().await;
    assert_eq!(code(rig.request(Method::GET, "/healthz")).await, 200);
    rig.hear("agent/grid/presence", json!({ "online": false }));
    assert_eq!(code(rig.request(Method::GET, "/healthz")).await, 503);
    assert_eq!(rig.get("/api/status").await["alarms"][0]["name"], "agent_offline");
    rig.outbox.is_down.store(true, Ordering::SeqCst);
    assert_eq!(rig.get("/api/status").await["alarms"][0]["name"], "broker_unreachable");
}

#[tokio::test]
async fn what_the_broker_does_not_repeat_after_a_reconnection_is_forgotten() {
    let mut rig = Rig::new().await;
    rig.bus.inject(Message::new("mahas/agent/kept/presence", r#"{"online":true}"#).retained());
    rig.bus.run_for(Duration::from_secs(60));
    rig.bus.kill(rig.bus.find("web").unwrap());
    rig.bus.start([rig.picture.mirror()]);
    rig.bus.run_for(Duration::from_secs(60));
    let agents = rig.get("/api/status").await["agents"].take();
    assert_eq!((agents.as_array().unwrap().len(), &agents[0]["id"]), (1, &json!("kept")));
}

#[tokio::test]
async fn routine_checks_do_not_push_out_the_negotiation_that_changed_something() {
    let mut rig = Rig::new().await;
    rig.hear("emergency/demand/living", json!({ "type": "help" }));
    (1..100).for_each(|number| rig.negotiate(number, 2000));
    let kept = rig.get("/api/negotiations").await;
    assert_eq!(kept.as_array().unwrap().len(), 2);
    let texts: Vec<_> =
        kept[0]["steps"].as_array().unwrap().iter().map(|step| step["text"].as_str().unwrap()).collect();
    assert_eq!(
        texts,
        [
            "asks for help",
            "asks what each needs to reach 100 % (round 1)",
            "proposes 2000 W (90 %)",
            "gets 2000 W (90 %)"
        ]
    );
    assert_eq!((&kept[1]["number"], &kept[1]["routine"]), (&json!(99), &json!(true)));
}

#[tokio::test]
async fn the_smallest_cut_for_an_overload_is_listed() {
    let mut rig = Rig::new().await;
    (1..=2).for_each(|number| rig.negotiate(number, 2000));
    let cut = json!({
        "type": "accept", "negotiation": 2, "power_w": 1960, "satisfaction": 90, "valid_s": 45,
        "reason": "over", "phrases": { "over": { "id": "Refusal-HouseOverloaded" } },
    });
    rig.hear("emergency/decision/living", cut);
    rig.negotiate(3, 1960);
    assert_eq!(rig.get("/api/negotiations").await[1]["changes"], json!([{ "agent": "living", "power_w": 1960 }]));
}

#[tokio::test]
async fn a_plan_to_supply_is_told_without_negative_watts() {
    let mut rig = Rig::new().await;
    for (id, power_w) in [("solar", [-200, -3000]), ("battery", [800, -1200])] {
        let accept = json!({ "type": "accept", "negotiation": 1, "power_w": power_w, "grid_w": [0, 0], "marginal_price": [0, 0] });
        rig.hear(&format!("anticipation/decision/{id}"), accept);
    }
    let steps = rig.get("/api/negotiations").await[0]["steps"].take();
    assert_eq!(steps[0]["text"], "supplies 200 W now, and at most 3000 W");
    assert_eq!(steps[1]["text"], "gets at most 800 W, and supplies at most 1200 W");
}

#[tokio::test]
async fn the_trail_shows_an_overload_for_only_as_long_as_it_lasted() {
    let mut rig = Rig::new().await;
    for watts in [2500, 7000, 4000, 3000] {
        rig.bus.run_for(Duration::from_secs(1));
        rig.hear("agent/grid/status", json!({ "power_w": watts, "supply": { "limit_w": 6000 } }));
    }
    let trail = rig.get("/api/trail").await;
    let powers: Vec<_> = trail.as_array().unwrap().iter().map(|point| &point["power_w"]).collect();
    assert_eq!(powers, [2500, 7000, 4000]);
    assert_eq!(trail[2]["at"], "2026-01-09T12:00:03Z");
}

#[tokio::test]
async fn an_overload_that_was_over_before_any_status_is_in_the_trail_once() {
    let mut rig = Rig::new().await;
    let overload = json!({
        "at": "2026-01-09T12:00:01Z", "until": "2026-01-09T12:00:02Z",
        "limit_w": 6000, "power_w": 6050, "yielded_w": { "fan": 60 },
    });
    for watts in [5990, 5000] {
        rig.bus.run_for(Duration::from_secs(2));
        let supply = json!({ "limit_w": 6000, "last_overload": overload });
        rig.hear("agent/grid/status", json!({ "power_w": watts, "supply": supply }));
    }
    let trail = rig.get("/api/trail").await;
    let powers: Vec<_> = trail.as_array().unwrap().iter().map(|point| &point["power_w"]).collect();
    assert_eq!(powers, [2300, 6050, 5990]);
    assert_eq!(trail[1]["overload"], overload);
}

#[tokio::test]
async fn a_flood_is_bounded_and_displaces_neither_the_grid_nor_open_orders() {
    let mut rig = Rig::new().await;
    let filler = "x".repeat(30_000);
    for number in 0..600 {
        rig.hear(&format!("agent/a{number}/status"), json!({ "padding": filler }));
        let status = if number == 0 { "queued" } else { "done" };
        let order = json!({ "number": number, "service": filler, "status": status, "placed": START, "updated": START });
        rig.hear(&format!("order/{number}"), order);
        rig.negotiate(number, 1000 * (number as i64 % 2));
    }
    rig.hear("agent/planner/status", json!({ "reason": filler }));
    let status = rig.get("/api/status").await;
    assert!(status["agents"].as_array().unwrap().len() < 300);
    assert_eq!(status["parts"][0]["id"], "planner");
    let orders = rig.get("/api/orders").await;
    let numbers: Vec<_> = orders.as_array().unwrap().iter().map(|order| order["number"].as_u64().unwrap()).collect();
    assert!(numbers.len() < 150 && numbers[0] == 599 && numbers.ends_with(&[0]), "{numbers:?}");
    assert_eq!(rig.get("/api/negotiations").await.as_array().unwrap().len(), 20);
}

#[tokio::test]
async fn no_payload_on_any_topic_breaks_a_reply() {
    let mut rig = Rig::new().await;
    let mut random = fastrand::Rng::with_seed(6);
    let topics = "agent/grid/status agent/x/status agent/x/presence device/x/state plan order/1 map/x error \
        forecast/tariff emergency/demand/grid emergency/proposition/x emergency/decision/x anticipation/decision/x";
    let topics: Vec<_> = topics.split_whitespace().collect();
    let keys = "type negotiation round period_s power_w satisfaction valid_s options supply points reason x y position";
    let keys: Vec<_> = keys.split(' ').collect();
    let values =
        json!(["request", "accept", "refuse", "propose", 0, 1, -1, 1e300, u64::MAX, [], [{}], {}, null, "é\n"]);
    for _ in 0..40 {
        for _ in 0..200 {
            let mut field = || (keys[random.usize(..keys.len())], values[random.usize(..14)].clone());
            let payload = (0..6).map(|_| field()).collect();
            rig.hear(topics[random.usize(..topics.len())], payload);
        }
        for path in ["/api/status", "/api/orders", "/api/negotiations", "/api/trail", "/metrics"] {
            assert_eq!(code(rig.request(Method::GET, path)).await, 200, "{path}");
        }
    }
}

#[tokio::test]
async fn events_give_the_picture_and_then_its_changes() {
    let mut rig = Rig::new().await;
    let mut stream = rig.request(Method::GET, "/api/events?only=status").send().await.unwrap();
    let mut heard = String::new();
    for (awaited, next) in [("heating", "resting"), ("resting", "")] {
        while !heard.contains(awaited) {
            heard += std::str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
        }
        rig.hear("agent/living/status", json!({ "action": next }));
    }
    assert!(heard.starts_with("event: status\n") && !heard.contains("event: plan"));
    assert_eq!(code(rig.request(Method::GET, "/api/events?only=gossip")).await, 400);
}

#[tokio::test]
async fn metrics_carry_power_limit_and_satisfaction() {
    let metrics = Rig::new().await.text("/metrics").await;
    let expected = [
        "mahas_grid_limit_watts 6000",
        "# TYPE mahas_overloads_total counter",
        "mahas_overloads_total 2",
        "mahas_agent_power_watts{agent=\"living\"} 2000",
        "mahas_agent_satisfaction_ratio{agent=\"living\"} 0",
    ];
    for line in expected {
        assert!(metrics.lines().any(|one| one == line), "{line} is not in {metrics}");
    }
}

#[tokio::test]
async fn history_refuses_spans_that_make_no_sense() {
    let rig = Rig::new().await;
    assert_eq!(rig.get("/api/history/energy?period=month").await, json!([]));
    assert!(rig.text("/api/history/energy.csv").await.contains("start,agent,drawn_kwh"));
    for query in ["from=2026-02-01&to=2026-01-01", "from=2000-01-01", "period=week", "form=2026-01-01", "to=soon"] {
        assert_eq!(code(rig.request(Method::GET, &format!("/api/history/energy?{query}"))).await, 400, "{query}");
    }
}

#[tokio::test]
async fn the_description_names_only_schemas_that_it_holds() {
    let description = Rig::new().await.get("/api/openapi.json").await;
    let text = description.to_string();
    let references: Vec<_> = text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(
        references.contains(&"/components/schemas/Snapshot") && references.contains(&"/components/schemas/Control")
    );
    for reference in references {
        assert!(description.pointer(reference).is_some(), "{reference}");
    }
    assert_eq!(description["paths"]["/api/history/energy"]["get"]["parameters"].as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn the_description_holds_every_route() {
    let description = Rig::new().await.get("/api/openapi.json").await;
    let methods = |path: &str| description["paths"][path].as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
    assert_eq!(methods("/api/session"), ["get", "post", "delete"].map(String::from).into());
    assert_eq!(methods("/api/openapi.json"), ["get".to_owned()].into());
    let signing_in = &description["paths"]["/api/session"]["post"];
    assert_eq!([&signing_in["security"], &signing_in["parameters"]], [&json!([]); 2]);

    // A router cannot list its routes. But only the page's files may get one without being described.
    let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut pending, mut routing) = (vec![source.clone()], BTreeSet::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if std::fs::read_to_string(&path).unwrap().contains(".route(") {
            routing.insert(path);
        }
    }
    assert_eq!(routing, ["api/openapi.rs", "page.rs"].map(|file| source.join(file)).into());
}

#[tokio::test]
async fn every_file_of_the_page_is_served() {
    let rig = Rig::new().await;
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("page");
    let mut pending = vec![root.clone()];
    while let Some(path) = pending.pop() {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace("index.html", "");
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if !name.ends_with(".d.ts") {
            assert!(rig.text(&format!("/{name}")).await == std::fs::read_to_string(&path).unwrap(), "{name}");
        }
    }
}
