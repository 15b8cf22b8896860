//! What a scraper asks for in `Accept` and `Accept-Encoding`.

use hyper::HeaderMap;
use hyper::header::{ACCEPT, ACCEPT_ENCODING, HeaderName};

use crate::metrics::Format;

/// The first of the supported entries with the highest quality, else text.
pub fn format(headers: &HeaderMap) -> Format {
    entries(headers, ACCEPT)
        .filter_map(|entry| Some((entry.format()?, entry.quality())))
        .fold((Format::Text, 0.0), |best, next| if next.1 > best.1 { next } else { best })
        .0
}

pub fn content_type(format: Format) -> &'static str {
    match format {
        Format::Text => "text/plain; version=0.0.4; charset=utf-8",
        Format::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
        Format::Protobuf => {
            "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited"
        }
    }
}

/// As a browser does, and no other client.
pub fn asks_for_html(headers: &HeaderMap) -> bool {
    entries(headers, ACCEPT).any(|entry| entry.is("text/html") && entry.quality() > 0.0)
}

pub fn accepts_gzip(headers: &HeaderMap) -> bool {
    let quality = |coding| entries(headers, ACCEPT_ENCODING).find(|entry| entry.is(coding)).map(Preference::quality);
    let gzip = quality("gzip").or_else(|| quality("*")).unwrap_or(0.0);
    gzip > 0.0 && gzip >= quality("identity").unwrap_or(0.0)
}

fn entries(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = Preference<'_>> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(|entry| {
        let (name, parameters) = entry.split_once(';').unwrap_or((entry, ""));
        Preference { name: name.trim(), parameters }
    })
}

#[derive(Clone, Copy)]
struct Preference<'a> {
    name: &'a str,
    parameters: &'a str,
}

impl<'a> Preference<'a> {
    fn is(self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    fn parameter(self, name: &str) -> Option<&'a str> {
        let mut pairs = self.parameters.split(';').filter_map(|pair| pair.split_once('='));
        pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().trim_matches('"'))
    }

    fn quality(self) -> f32 {
        self.parameter("q").map_or(1.0, |quality| quality.parse().unwrap_or(0.0))
    }

    fn format(self) -> Option<Format> {
        if self.is("application/vnd.google.protobuf") {
            let known = self.parameter("proto") == Some("io.prometheus.client.MetricFamily")
                && self.parameter("encoding") == Some("delimited");
            known.then_some(Format::Protobuf)
        } else if self.is("application/openmetrics-text") {
            matches!(self.parameter("version"), None | Some("1.0.0" | "0.0.1")).then_some(Format::OpenMetrics)
        } else {
            (self.is("text/plain") || self.is("text/*") || self.is("*/*")).then_some(Format::Text)
        }
    }
}

#[cfg(test)]
mod tests {
    use hyper::HeaderMap;
    use hyper::header::{ACCEPT, ACCEPT_ENCODING};

    use super::{Format, accepts_gzip, format};

    #[test]
    fn the_best_supported_format_wins() {
        const PROTOBUF: &str = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily";
        let cases = [
            ("*/*".to_owned(), Format::Text),
            ("application/json".to_owned(), Format::Text),
            ("application/openmetrics-text;version=1.0.0,text/plain;q=0.5,*/*;q=0.1".to_owned(), Format::OpenMetrics),
            ("text/plain;q=0.5, Application/OpenMetrics-Text; Q=0.6".to_owned(), Format::OpenMetrics),
            ("application/openmetrics-text;version=2.0.0,text/plain;q=0.5".to_owned(), Format::Text),
            ("application/openmetrics-text;q=0".to_owned(), Format::Text),
            ("text/plain,application/openmetrics-text".to_owned(), Format::Text),
            (format!("{PROTOBUF};encoding=delimited,application/openmetrics-text;q=0.8"), Format::Protobuf),
            (format!("{PROTOBUF};encoding=text,application/openmetrics-text;q=0.8"), Format::OpenMetrics),
        ];
        for (accept, expected) in cases {
            assert_eq!(format(&HeaderMap::from_iter([(ACCEPT, accept.parse().unwrap())])), expected, "{accept}");
        }
        assert_eq!(format(&HeaderMap::new()), Format::Text);
    }

    #[test]
    fn gzip_is_used_only_when_wanted() {
        let accepts = |value: &str| accepts_gzip(&HeaderMap::from_iter([(ACCEPT_ENCODING, value.parse().unwrap())]));
        for value in ["gzip", "br, GZIP;q=0.5", "*", "identity, gzip"] {
            assert!(accepts(value), "{value}");
        }
        for value in ["", "identity", "gzip;q=0", "*, gzip;q=0", "identity, gzip;q=0.5", "zstd"] {
            assert!(!accepts(value), "{value}");
        }
    }
}
