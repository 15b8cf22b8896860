use super::client::{ask, failure_to_start};
use super::site::{CLIENT_CERTIFICATES, Site, TLS, users};

#[track_caller]
fn assert_refused(site: &Site, contents: &str, reason: &str) {
    let line = failure_to_start(&["--web.listen-address=127.0.0.1:0", &site.configure(contents)]);
    assert!(line.contains("web.yml") && line.contains(reason), "{contents}\n{line}");
    assert!(!line.contains("hunter2"), "{line}");
}

#[test]
fn a_setting_that_would_be_ignored_is_an_error() {
    let site = Site::new();
    let twice = users("reader", "one") + &users("reader", "two").replace("basic_auth_users:\n", "");
    for (contents, reason) in [
        ("basic_auth_user:\n  reader: x\n", "unknown field `basic_auth_user`"),
        ("basic_auth_users:\n  reader: hunter2\n", "\"reader\": not a bcrypt hash"),
        ("basic_auth_users:\n\treader: x\n", "line 2"),
        (&twice, "duplicate entry"),
        ("basic_auth_users:\n", "basic_auth_users"),
        ("tls_server_config:\n", "cert_file or cert is missing"),
        ("http_server_config:\n  http2: true\n", "HTTP/2 is not supported"),
        ("http_server_config:\n  headers: {Server: x}\n", "\"Server\" cannot be set"),
        ("http_server_config:\n  headers: {X-Frame-Options: allow}\n", "deny or sameorigin"),
        ("rate_limit: {interval: 1s}\n", "burst must be 1 or more"),
        ("rate_limit: {interval: soon, burst: 1}\n", "rate_limit: interval"),
        (TLS, "server.crt: No such file"),
        (&"#".repeat(2 << 20), "larger than"),
    ] {
        assert_refused(&site, contents, reason);
    }
}

#[test]
fn a_tls_setting_that_would_be_ignored_is_an_error() {
    let Some(site) = Site::with_certificates() else { return };
    for (setting, reason) in [
        ("  min_version: TLS10\n", "expected `TLS12` or `TLS13`"),
        ("  min_version: TLS13\n  max_version: TLS12\n", "min_version is above max_version"),
        ("  client_auth_type: RequireAnyClientCert\n", "unknown variant `RequireAnyClientCert`"),
        ("  client_auth_type: RequireAndVerifyClientCert\n", "needs client_ca_file"),
        ("  client_ca_file: ca.crt\n", "a client CA needs client_auth_type"),
        ("  client_allowed_sans: [a.test]\n", "client_allowed_sans needs"),
        (&format!("{CLIENT_CERTIFICATES}  client_allowed_sans: [a@b.test]\n"), "email addresses are not supported"),
        ("  cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]\n", "is not supported"),
        ("  curve_preferences: [CurveP521]\n", "unknown variant `CurveP521`"),
        ("  cert: text\n", "not both"),
    ] {
        assert_refused(&site, &format!("{TLS}{setting}"), reason);
    }
    assert_refused(&site, &TLS.replace("server.key", "ca.key"), "the key does not go with the certificate");
    assert_refused(&site, &TLS.replace("server.crt", "server.key"), "BEGIN CERTIFICATE");
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let site = Site::new();
    let text = format!("\u{feff}{}", users("reader", "secret").replace('\n', "\r\n"));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let server = site.serve(bytes);
        assert_eq!(ask(&server.address, "GET /", &[]).status, 401);
        assert_eq!(ask(&server.address, "GET /", &["Authorization: Basic cmVhZGVyOnNlY3JldA=="]).status, 200);
    }
}

#[test]
fn a_file_of_comments_changes_nothing() {
    let site = Site::new();
    assert_eq!(ask(&site.serve("# basic_auth_users:\n").address, "GET /metrics", &[]).status, 200);
}

#[test]
fn headers_and_the_rate_limit_apply_to_every_response() {
    let site = Site::new();
    let server = site.serve(
        "http_server_config: {http2: false, headers: {X-Frame-Options: deny}}\nrate_limit: {interval: 1h, burst: 2}\n",
    );
    for (request, status) in [("GET /metrics", 200), ("GET /other", 404), ("GET /", 429)] {
        let reply = ask(&server.address, request, &[]);
        assert_eq!((reply.status, reply.header("x-frame-options")), (status, Some("deny")));
    }
}
