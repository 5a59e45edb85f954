use super::*;

#[tokio::test]
async fn foreign_hosts_and_origins_are_refused() {
    let rig = Rig::new().await;
    let with = |name, value: &str| rig.request(Method::GET, "/api/status").header(name, value);
    for host in ["localhost:8410", "LOCALHOST", "127.0.0.1", "[::1]:80"] {
        assert_eq!(code(with("host", host)).await, 200, "{host}");
    }
    for host in ["rebound.example", "localhost.example", "127.0.0.1.example", "192.0.2.1", "localhost@rebound.example"]
    {
        assert_eq!(code(with("host", host)).await, 403, "{host}");
    }
    assert_eq!(code(with("origin", &format!("http://{}", rig.address))).await, 200);
    for origin in ["http://other.example", "null", "http://127.0.0.1:1", ""] {
        assert_eq!(code(with("origin", origin)).await, 403, "{origin}");
        let press = rig.request(Method::POST, "/api/buttons/0").header("origin", origin);
        assert_eq!(code(press).await, 403);
    }
    assert_eq!(rig.sent(), []);
}

#[tokio::test]
async fn a_login_guards_everything_but_the_health_check() {
    let rig = Rig::with("password = 'sésame'\nhosts = ['home.example']").await;
    let get = |path| rig.request(Method::GET, path);
    for path in ["/", "/api/status", "/api/events", "/metrics", "/api/openapi.json", "/healthz/../api/status"] {
        assert_eq!(code(get(path)).await, 401, "{path}");
    }
    assert_eq!(code(get("/healthz")).await, 503);
    assert_eq!(code(get("/").basic_auth("other", Some("sésame"))).await, 401);
    let owner = || get("/").basic_auth("owner", Some("sésame"));
    assert_eq!(code(owner()).await, 200);
    assert_eq!(code(owner().header("host", "Home.example:8410")).await, 200);
    assert_eq!(code(owner().header("origin", "https://home.example")).await, 200);
    assert_eq!(code(owner().header("origin", "https://home.example:3000")).await, 403);
}

#[tokio::test]
async fn the_page_may_load_only_from_the_daemon() {
    let rig = Rig::new().await;
    let page = rig.request(Method::GET, "/").send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe") && !policy.contains("http"));
}

#[tokio::test]
async fn ingress_is_trusted_from_the_supervisor_alone_and_framed_by_its_own_origin() {
    let rig = Rig::with("ingress_from = '127.0.0.2'").await;
    let through = |method, path| rig.neighbour_requests(method, path).header("host", "homeassistant.local:8123");
    let page = through(Method::GET, "/").send().await.unwrap().error_for_status().unwrap();
    assert!(page.headers()["content-security-policy"].to_str().unwrap().ends_with("frame-ancestors 'self'"));
    let press = |origin| through(Method::POST, "/api/buttons/0").header("origin", origin);
    assert_eq!(code(press("http://homeassistant.local:8123")).await, 202);
    assert_eq!(code(press("https://home.example").header("x-forwarded-host", "home.example")).await, 202);
    assert_eq!(code(press("https://home.example").header("sec-fetch-site", "same-origin")).await, 202);
    assert_eq!(code(press("https://other.example")).await, 403);

    let claims =
        |path| rig.request(Method::GET, path).header("x-ingress-path", "/x").header("x-forwarded-for", "127.0.0.2");
    for path in ["/", "/app.js", "/api/status", "/api/session"] {
        assert_eq!(code(claims(path)).await, 403, "{path}");
    }
    assert_eq!(code(claims("/healthz")).await, 503);

    rig.serving.reload(&on_loopback("ingress_from = '127.0.0.2'\npassword = 'sesame'"), Path::new("")).unwrap();
    assert_eq!(code(through(Method::GET, "/api/status")).await, 200);
    assert_eq!(code(claims("/api/status")).await, 401);
    let direct = claims("/").basic_auth("owner", Some("sesame")).send().await.unwrap().error_for_status().unwrap();
    assert!(direct.headers()["content-security-policy"].to_str().unwrap().ends_with("frame-ancestors 'none'"));
}
