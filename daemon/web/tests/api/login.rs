use std::process::Command;

use reqwest::Response;

use super::*;

fn signing_in(request: RequestBuilder, password: &str) -> RequestBuilder {
    request.json(&json!({ "password": password }))
}

fn set_cookie(reply: &Response) -> &str {
    reply.headers()["set-cookie"].to_str().unwrap()
}

impl Rig {
    async fn sign_in(&self, password: &str) -> String {
        let reply = signing_in(self.request(Method::POST, "/api/session"), password).send().await.unwrap();
        set_cookie(&reply).split(';').next().unwrap().to_owned()
    }

    fn with_cookie(&self, method: Method, path: &str, cookie: &str) -> RequestBuilder {
        self.request(method, path).header("cookie", format!("theme=dark; {cookie}"))
    }
}

#[tokio::test]
async fn a_browser_gets_the_form_and_no_challenge_while_a_script_is_challenged() {
    let rig = Rig::with("password = 'sesame'").await;
    let browses = |path| rig.request(Method::GET, path).header("upgrade-insecure-requests", "1");
    assert_eq!([code(browses("/")).await, code(browses("/app.js")).await], [200, 200]);
    for path in ["/api/status", "/metrics", "/api/history/energy.csv"] {
        let reply = browses(path).send().await.unwrap();
        assert!(reply.status() == 401 && !reply.headers().contains_key("www-authenticate"), "{path}");
        assert!(rig.request(Method::GET, path).send().await.unwrap().headers().contains_key("www-authenticate"));
    }
    assert_eq!(rig.get("/api/session").await, json!({ "login": "password", "signed_in": false }));
}

#[tokio::test]
async fn a_session_serves_its_own_site_until_it_signs_out() {
    let rig = Rig::with("password = 'sesame'\nhosts = ['home.example']").await;
    let reply = signing_in(rig.request(Method::POST, "/api/session"), "sesame").send().await.unwrap();
    assert!(set_cookie(&reply).ends_with("; Max-Age=2592000; HttpOnly; SameSite=Strict"));

    let [cookie, other] = [rig.sign_in("sesame").await, rig.sign_in("sesame").await];
    let press = |cookie| rig.with_cookie(Method::POST, "/api/buttons/0", cookie);
    let forged = format!("{cookie}x");
    assert_eq!(code(press(&forged)).await, 401);
    assert_eq!(code(press(&cookie).header("origin", "http://127.0.0.1:1")).await, 403);
    let other_port = press(&cookie).header("origin", "https://home.example").header("sec-fetch-site", "same-site");
    assert_eq!(code(other_port).await, 403);
    assert_eq!(rig.sent(), []);
    assert_eq!(code(press(&cookie)).await, 202);

    let events = rig.with_cookie(Method::GET, "/api/events", &cookie).send().await.unwrap();
    assert_eq!(code(rig.with_cookie(Method::DELETE, "/api/session", &cookie)).await, 200);
    events.error_for_status().unwrap().bytes().await.expect("the stream ends");
    assert_eq!([code(press(&cookie)).await, code(press(&other)).await], [401, 202]);
}

#[tokio::test]
async fn only_a_changed_password_ends_sessions_and_streams() {
    let rig = Rig::with("password = 'old'").await;
    let cookie = rig.sign_in("old").await;
    let status = || code(rig.with_cookie(Method::GET, "/api/status", &cookie));
    let reload = |settings| rig.serving.reload(&on_loopback(settings), Path::new("")).unwrap();
    let of_browser = rig.with_cookie(Method::GET, "/api/events", &cookie).send().await.unwrap();
    let of_script = rig.request(Method::GET, "/api/events").basic_auth("owner", Some("old")).send().await.unwrap();
    reload("password = 'old'\nhosts = ['home.example']");
    assert_eq!(status().await, 200);
    reload("password = 'new'");
    for events in [of_browser, of_script] {
        events.error_for_status().unwrap().bytes().await.expect("the stream ends");
    }
    assert_eq!(status().await, 401);
    assert_eq!(code(rig.request(Method::GET, "/api/status").basic_auth("owner", Some("new"))).await, 200);
    reload("password = 'old'");
    assert_eq!(status().await, 401);
}

#[tokio::test]
async fn a_socket_beyond_loopback_keeps_its_password_until_the_restart() {
    let open = toml::from_str("listen = '0.0.0.0:0'\npassword = 'sesame'").unwrap();
    let mut rig = Rig::on(Server::bind(&open, Path::new("")).await.unwrap());
    rig.address.set_ip([127, 0, 0, 1].into());
    rig.serving.reload(&on_loopback(""), Path::new("")).unwrap();
    assert_eq!(code(rig.request(Method::GET, "/api/status")).await, 401);
}

#[tokio::test]
async fn guessing_is_cut_short_without_locking_out_other_addresses_or_sessions() {
    let rig = Rig::with("password = 'sesame'").await;
    let cookie = rig.sign_in("sesame").await;
    let by_form = |password| code(signing_in(rig.request(Method::POST, "/api/session"), password));
    let by_basic = |path, password| code(rig.request(Method::GET, path).basic_auth("owner", Some(password)));
    for _ in 0..4 {
        assert_eq!([by_form("a").await, by_basic("/metrics", "b").await], [401, 401]);
    }
    assert_eq!([by_basic("/api/session", "c").await, by_basic("/api/session", "d").await], [200, 200]);
    assert_eq!([by_form("sesame").await, by_basic("/metrics", "sesame").await], [429, 429]);
    assert_eq!(code(rig.with_cookie(Method::GET, "/api/status", &cookie)).await, 200);
    assert_eq!(code(signing_in(rig.neighbour_requests(Method::POST, "/api/session"), "sesame")).await, 200);
}

#[tokio::test]
async fn a_one_time_code_gives_a_session_however_it_is_typed() {
    let rig = Rig::on(Server::bind_first_run(&on_loopback(""), Path::new(""), "K7QF-2MXD").await.unwrap());
    assert_eq!(rig.get("/api/session").await, json!({ "login": "code", "signed_in": false }));
    for wrong in ["", "K7QF", "K7QF-2MXE"] {
        assert_eq!(code(signing_in(rig.request(Method::POST, "/api/session"), wrong)).await, 401);
    }
    let cookie = rig.sign_in(" k7qf 2mxd").await;
    assert_eq!(code(rig.with_cookie(Method::GET, "/api/status", &cookie).header("host", "pi.local")).await, 200);
}

#[tokio::test]
async fn under_tls_the_cookie_is_secure_and_a_reload_renews_the_certificate() {
    let dir = tempfile::tempdir().unwrap();
    let certify = || {
        let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mahas \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem";
        let made = Command::new("openssl").args(arguments.split_whitespace()).current_dir(dir.path()).output();
        assert!(made.expect("this test needs openssl").status.success());
        let certificate = reqwest::Certificate::from_pem(&std::fs::read(dir.path().join("cert.pem")).unwrap());
        Client::builder().no_proxy().add_root_certificate(certificate.unwrap()).build().unwrap()
    };
    let settings = on_loopback("password = 'sesame'\ntls = { cert_file = 'cert.pem', key_file = 'key.pem' }");
    assert!(settings.check_tls(dir.path()).unwrap_err().contains("cert.pem"));
    let client = certify();
    let rig = Rig::on(Server::bind(&settings, dir.path()).await.unwrap());
    let sign_in = |client: Client| signing_in(client.post(settings.url(rig.address) + "api/session"), "sesame").send();
    assert!(set_cookie(&sign_in(client).await.unwrap()).ends_with("; Secure"));
    assert_eq!(code(rig.request(Method::GET, "/api/status").basic_auth("owner", Some("sesame"))).await, 200);

    let renewed = certify();
    assert!(sign_in(renewed.clone()).await.is_err());
    rig.serving.reload(&settings, dir.path()).unwrap();
    assert_eq!(sign_in(renewed).await.unwrap().status(), 200);
}
