//! The files of the dashboard, compiled into the binary.

use axum::Router;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::routing::get;

/// Each file's name under `page/` and its content, as `build.rs` found them.
static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The Fluent files of the language with this code, one for each area.
pub(crate) fn locale_files(code: &str) -> impl Iterator<Item = &'static str> + use<> {
    let folder = format!("locales/{code}/");
    FILES.iter().filter(move |(name, _)| name.starts_with(&folder)).map(|&(_, content)| content)
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    }
}

/// `fr.ftl` is all the files of `fr/` in one, so that the page needs no list of them.
async fn whole_locale(Path(file): Path<String>) -> Result<String, StatusCode> {
    let files: Vec<_> = file.strip_suffix(".ftl").into_iter().flat_map(locale_files).collect();
    if files.is_empty() { Err(StatusCode::NOT_FOUND) } else { Ok(files.join("\n")) }
}

pub(crate) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let locales = Router::new().route("/locales/{file}", get(whole_locale));
    FILES.iter().fold(locales, |router, &(name, content)| {
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router.route(&path, get(async move || ([(header::CONTENT_TYPE, media_type(name))], content)))
    })
}
