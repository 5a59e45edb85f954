//! The server's side of HTTP logins, for the user `admin`. Each gives the refusal, unless the request may pass.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Request, Response};

const REALM: &str = "shellyplusplugs-a1b2c3";

fn challenge(scheme: String) -> Response {
    Response::status(401, "").with("WWW-Authenticate", &scheme)
}

pub fn basic(request: &Request, password: &str) -> Option<Response> {
    let expected = format!("Basic {}", STANDARD.encode(format!("admin:{password}")));
    (request.headers.get("authorization") != Some(&expected)).then(|| challenge(format!("Basic realm=\"{REALM}\"")))
}

/// RFC 7616 with SHA-256.
pub fn digest(request: &Request, password: &str, nonce: u32) -> Option<Response> {
    let header = request.headers.get("authorization").and_then(|header| header.strip_prefix("Digest "));
    let pairs = header.into_iter().flat_map(|header| header.split(',')).filter_map(|pair| pair.trim().split_once('='));
    let given: BTreeMap<&str, &str> = pairs.map(|(name, value)| (name, value.trim_matches('"'))).collect();
    let field = |name| given.get(name).copied().unwrap_or_default();
    let (secret, action) =
        (sha256(&format!("admin:{REALM}:{password}")), sha256(&format!("{}:{}", request.method, request.target)));
    let expected = sha256(&format!("{secret}:{nonce}:{}:{}:auth:{action}", field("nc"), field("cnonce")));
    let offer = || challenge(format!("Digest qop=\"auth\", realm=\"{REALM}\", nonce=\"{nonce}\", algorithm=SHA-256"));
    (field("response") != expected).then(offer)
}

fn sha256(text: &str) -> String {
    ring::digest::digest(&ring::digest::SHA256, text.as_bytes())
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Tasmota's.
pub fn in_query(request: &Request, password: &str) -> Option<Response> {
    let is_known = (request.parameter("user"), request.parameter("password")) == ("admin", password);
    (!is_known).then(|| Response::status(401, r#"{"WARNING":"Need user=<username>&password=<password>"}"#))
}
