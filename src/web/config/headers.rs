//! `http_server_config`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use hyper::HeaderMap;
use hyper::header::{self, HeaderName, HeaderValue};
use serde::Deserialize;

/// With the values that each may have; an empty list allows any.
const SETTABLE: [(HeaderName, &[&str]); 5] = [
    (header::CONTENT_SECURITY_POLICY, &[]),
    (header::STRICT_TRANSPORT_SECURITY, &[]),
    (header::X_CONTENT_TYPE_OPTIONS, &["nosniff"]),
    (header::X_FRAME_OPTIONS, &["deny", "sameorigin"]),
    (header::X_XSS_PROTECTION, &[]),
];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "`http2:` or `headers:`")]
pub struct HeadersSection {
    http2: Option<bool>,
    headers: Option<BTreeMap<String, String>>,
}

impl HeadersSection {
    pub fn build(self) -> Result<HeaderMap> {
        ensure!(
            self.http2 != Some(true),
            "http2: HTTP/2 is not supported; remove the line, as scrapers use HTTP/1.1 too"
        );
        self.headers.iter().flatten().map(|(name, value)| parse(name, value).context("headers")).collect()
    }
}

fn parse(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let known = SETTABLE.into_iter().find(|(known, _)| known.as_str().eq_ignore_ascii_case(name));
    let (header, allowed) = known.with_context(|| {
        format!("{name:?} cannot be set; these can: {}", SETTABLE.map(|(name, _)| name.to_string()).join(", "))
    })?;
    let is_allowed = allowed.is_empty() || allowed.iter().any(|choice| choice.eq_ignore_ascii_case(value));
    ensure!(is_allowed, "{name} must be {}", allowed.join(" or "));
    Ok((header, value.trim().parse().with_context(|| format!("{name} must be one line of text"))?))
}
