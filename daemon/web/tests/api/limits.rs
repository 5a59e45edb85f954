use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use super::*;

/// Reads no further than the status code.
async fn ask(address: SocketAddr, path: &str, headers: &str) -> (u16, TcpStream) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket.connect(address).await.unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n").as_bytes()).await.unwrap();
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).await.unwrap();
    (str::from_utf8(&start[9..]).unwrap().parse().unwrap(), stream)
}

/// The connections that were served before the first 503.
async fn fill(rig: &Rig, path: &str) -> Vec<TcpStream> {
    let mut held = Vec::new();
    loop {
        match ask(rig.address, path, "").await {
            (200, stream) if held.len() < 500 => held.push(stream),
            (503, _) => return held,
            (status, _) => panic!("{status} after {} connections", held.len()),
        }
    }
}

#[tokio::test]
async fn a_huge_body_is_refused() {
    let rig = Rig::new().await;
    let huge = json!({ "type": "boost", "padding": "x".repeat(66_000) });
    assert_eq!(code(rig.request(Method::POST, "/api/agents/living/control").json(&huge)).await, 413);
}

#[tokio::test]
async fn headers_may_take_32_kib_and_no_more() {
    let rig = Rig::new().await;
    for (bytes, status) in [(32 * 1024 - 100, 200), (32 * 1024, 431), (48 * 1024, 431)] {
        assert_eq!(ask(rig.address, "/healthz", &format!("x: {}\r\n", "x".repeat(bytes))).await.0, status, "{bytes}");
    }
}

#[tokio::test]
async fn past_the_limit_of_connections_or_streams_an_address_gets_503_and_others_are_served() {
    for (path, limit) in [("/healthz", 128), ("/api/events", 32)] {
        let rig = Rig::new().await;
        let held = fill(&rig, path).await;
        assert_eq!(held.len(), limit);
        assert_eq!(code(rig.request(Method::GET, path)).await, 503);
        assert_eq!(code(rig.neighbour_requests(Method::GET, path)).await, 200);
        drop(held);
        while code(rig.request(Method::GET, path)).await != 200 {}
    }
}

#[tokio::test]
async fn clients_that_never_read_hold_few_replies_and_are_dropped() {
    let mut rig = Rig::new().await;
    // More than the kernel's buffers take.
    for agent in 0..100 {
        rig.hear(&format!("agent/a{agent}/status"), json!({ "reason": "x".repeat(60_000) }));
    }
    let held = fill(&rig, "/api/status").await;
    assert!((1..=4).contains(&held.len()), "{}", held.len());
    assert_eq!(code(rig.neighbour_requests(Method::GET, "/api/status")).await, 200);
    while code(rig.request(Method::GET, "/api/status")).await != 200 {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    }
}
