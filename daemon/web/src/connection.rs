//! Accepts connections, within limits of number and time.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;
use tower_layer::Layer;

use crate::guard::{Guard, MOST_HEADER_BYTES, Peer, Rules};
use crate::quota::{Limits, Quota};

/// A browser opens up to six.
const CONNECTIONS: Limits = Limits { common: 128, reserve: 32, modest: 8 };
/// Of connections that are being told that there is no room.
const MOST_REFUSALS: usize = 64;
const REFUSAL_TIME: Duration = Duration::from_secs(2);
/// Also ends connections that are merely idle.
const HEADER_TIME: Duration = Duration::from_secs(10);
/// For a client that takes nothing of what it is sent.
const STALL_TIME: Duration = Duration::from_secs(10);
/// Frees the seat of a reader that only trickles. Event streams reconnect by themselves.
const LONGEST_CONNECTION: Duration = Duration::from_secs(3600);
/// The first byte of a TLS handshake.
const TLS_HANDSHAKE: u8 = 0x16;
/// Lets connections close, where trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Refusal = (StatusCode, &'static str);
const FULL: Refusal = (StatusCode::SERVICE_UNAVAILABLE, "too many connections are open already");
const NOT_ENCRYPTED: Refusal = (StatusCode::BAD_REQUEST, "this address begins with https://");

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) async fn accept(listener: TcpListener, router: Router, guard: Arc<Guard>) {
    let (connections, mut refusals) = (Quota::new(CONNECTIONS), JoinSet::new());
    loop {
        let Ok((stream, from)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let Ok(local) = stream.local_addr() else { continue };
        let peer = Peer { address: from.ip().to_canonical(), reached: local.ip().to_canonical(), is_encrypted: false };
        let (rules, router) = (guard.rules(), router.clone());
        while refusals.try_join_next().is_some() {}
        if let Some(seat) = connections.take(peer.address, 1) {
            tokio::spawn(async move {
                let _ = timeout(LONGEST_CONNECTION, serve(stream, peer, &rules, router)).await;
                drop(seat);
            });
        } else if refusals.len() < MOST_REFUSALS {
            refusals.spawn(timeout(REFUSAL_TIME, async move { refuse(open(stream, &rules).await?.0, FULL).await }));
        } else if let Ok(mut stream) = stream.into_std() {
            let _ = stream.write(reply(FULL).as_bytes());
        }
    }
}

async fn serve(stream: TcpStream, peer: Peer, rules: &Rules, router: Router) -> io::Result<()> {
    let (stream, is_encrypted) = timeout(HEADER_TIME, open(stream, rules)).await??;
    // The terminal's commands, health checks and Home Assistant's Supervisor never leave this host.
    if rules.tls.is_some() && !is_encrypted && !peer.address.is_loopback() && !rules.is_ingress(peer.address) {
        return timeout(REFUSAL_TIME, refuse(stream, NOT_ENCRYPTED)).await?;
    }
    let service = TowerToHyperService::new(Extension(Peer { is_encrypted, ..peer }).layer(router));
    let mut http = http1::Builder::new();
    // Without `writev`, hyper would copy a reply into a buffer that nothing counts.
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(MOST_HEADER_BYTES).writev(true);
    http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

/// Does the TLS handshake if the client begins one, and says whether it did.
async fn open(stream: TcpStream, rules: &Rules) -> io::Result<(Box<dyn Stream>, bool)> {
    let mut first = [0];
    if rules.tls.is_some() {
        stream.peek(&mut first).await?;
    }
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(STALL_TIME));
    let stream = Box::pin(stream);
    Ok(match &rules.tls {
        Some(tls) if first == [TLS_HANDSHAKE] => (Box::new(tls.accept(stream).await?), true),
        _ => (Box::new(stream), false),
    })
}

/// Reads before and after, since a client takes an early reply for a fault, and loses one to a reset.
async fn refuse(mut stream: Box<dyn Stream>, refusal: Refusal) -> io::Result<()> {
    let _ = timeout(REFUSAL_TIME / 2, stream.read_u8()).await;
    stream.write_all(reply(refusal).as_bytes()).await?;
    stream.shutdown().await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop)
}

fn reply((status, error): Refusal) -> String {
    let body = serde_json::json!({ "error": error }).to_string();
    let length = body.len();
    format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}
