//! Errors as JSON, and extractors that fail with them.

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use mahas_protocol::{BadMessage, Phrases, Say};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) type Reply<T> = Result<T, Problem>;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Problem {
    #[serde(skip)]
    status: StatusCode,
    /// In plain words.
    error: String,
    #[serde(skip_serializing_if = "Phrases::is_empty")]
    phrases: Phrases,
}

impl Problem {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), phrases: Phrases::default() }
    }

    /// For what the page shows in the owner's language.
    pub fn saying(status: StatusCode, error: impl Say) -> Self {
        let mut phrases = Phrases::default();
        Self { status, error: phrases.add(error), phrases }
    }

    pub fn not_found(error: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, error)
    }

    pub fn bad_request(error: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }
}

impl From<BadMessage> for Problem {
    fn from(problem: BadMessage) -> Self {
        Self::bad_request(problem.0)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

/// The variable part of the path.
pub(super) struct Id<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(id)| Self(id)).map_err(|rejection| Problem::bad_request(rejection.body_text()))
    }
}

pub(super) struct Parameters<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Parameters<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(values)| Self(values)).map_err(|rejection| Problem::bad_request(rejection.body_text()))
    }
}

/// A body that is declared as JSON, which a form on another site cannot do. It is published as it came.
pub(crate) struct Payload(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Payload {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let declared = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        if !declared.is_some_and(|media| media.to_ascii_lowercase().starts_with("application/json")) {
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send Content-Type: application/json"));
        }
        let body = Bytes::from_request(request, state).await;
        body.map(Self).map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))
    }
}
