use std::io::{Read, Write};

use super::client::connect;
use super::site::{CLIENT_CERTIFICATES, Site, TLS, users};
use crate::support::{self, Prometheus, eventually};

#[test]
fn prometheus_needs_both_its_certificate_and_its_password() {
    let Some(site) = Site::with_certificates().filter(|_| support::require(&["prometheus"])) else { return };
    site.certificate("client", "ca", "DNS:prometheus.test");
    let server = site.serve(format!("{TLS}{CLIENT_CERTIFICATES}{}", users("prometheus", "sésame: open")));

    let [ca, certificate, key] = ["ca.crt", "client.crt", "client.key"].map(|name| site.path(name));
    let identity = format!("cert_file: {certificate:?}, key_file: {key:?}");
    let jobs = [("all", &*identity, "sésame: open"), ("anonymous", "", "sésame: open"), ("guess", &identity, "1234")];
    let jobs = jobs.map(|(name, identity, password)| {
        format!(
            "- {{job_name: {name}, scheme: https, static_configs: [{{targets: ['{}']}}], \
             tls_config: {{ca_file: {ca:?}, {identity}}}, basic_auth: {{username: prometheus, password: '{password}'}}}}\n",
            server.address
        )
    });
    let prometheus =
        Prometheus::start(&format!("global: {{scrape_interval: 1s}}\nscrape_configs:\n{}", jobs.concat()), &[]);

    let reload = "accel_web_config_last_reload_successful{job='all'}";
    assert_eq!(eventually("a scrape", || prometheus.query(reload)), 1.0);
    for job in ["anonymous", "guess"] {
        assert_eq!(eventually(job, || prometheus.query(&format!("max_over_time(up{{job='{job}'}}[1h])"))), 0.0);
    }
}

#[test]
fn top_needs_both_its_certificate_and_its_password() {
    let Some(site) = Site::with_certificates() else { return };
    site.certificate("client", "ca", "DNS:top.test");
    site.authority("other");
    let server = site.serve(format!("{TLS}{CLIENT_CERTIFICATES}{}", users("reader", "sésame: open")));
    std::fs::write(site.path("password"), "sésame: open\n").unwrap();
    let (identity, user) = ("--cert-file client.crt --key-file client.key", "--user reader --password-file password");
    for (flags, complaint) in [
        (format!("--ca-file ca.crt {identity} {user}"), None),
        (format!("--ca-file ca.crt {identity}"), Some("--password-file")),
        (format!("--ca-file ca.crt {user}"), Some("--cert-file")),
        (format!("--ca-file other.crt {identity} {user}"), Some("UnknownIssuer")),
    ] {
        let mut top = support::binary();
        top.current_dir(site.path("")).args(["top", "--url", &format!("https://{}", server.address)]);
        let output = top.args(flags.split(' ')).output().unwrap();
        assert_eq!(output.status.success(), complaint.is_none(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(complaint.unwrap_or("")), "{output:?}");
    }
}

#[test]
fn plain_http_gets_nothing_from_a_tls_port() {
    let Some(site) = Site::with_certificates() else { return };
    let server = site.serve(TLS);
    assert!(site.curl(&server, ""));
    let mut stream = connect(&server.address);
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    let mut reply = Vec::new();
    let _reset_or_closed = stream.read_to_end(&mut reply);
    assert!(!reply.starts_with(b"HTTP"));
}

#[test]
fn only_listed_names_from_the_right_authority_get_in() {
    let Some(site) = Site::with_certificates() else { return };
    site.authority("other");
    let server = site.serve(format!(
        "{TLS}{CLIENT_CERTIFICATES}  client_allowed_sans: [scraper.fleet.test, 10.0.0.7, 'spiffe://fleet/scraper']\n"
    ));
    for (authority, names, allowed) in [
        ("ca", "DNS:first.test,DNS:scraper.fleet.test", true),
        ("ca", "IP:10.0.0.7", true),
        ("ca", "URI:spiffe://fleet/scraper", true),
        ("ca", "DNS:printer.fleet.test,IP:10.0.0.8,URI:spiffe://fleet/printer", false),
        ("ca", "DNS:*.fleet.test", false),
        ("other", "DNS:scraper.fleet.test", false),
    ] {
        site.certificate("client", authority, names);
        assert_eq!(site.curl(&server, "--cert client.crt --key client.key"), allowed, "{names} from {authority}");
    }
    assert!(!site.curl(&server, ""));
}

#[test]
fn an_optional_certificate_must_still_be_good() {
    let Some(site) = Site::with_certificates() else { return };
    site.authority("other");
    site.certificate("client", "other", "DNS:scraper.test");
    let server = site.serve(format!("{TLS}  client_auth_type: VerifyClientCertIfGiven\n  client_ca_file: ca.crt\n"));
    assert!(site.curl(&server, ""));
    assert!(!site.curl(&server, "--cert client.crt --key client.key"));
}

#[test]
fn versions_suites_and_curves_are_enforced() {
    let Some(site) = Site::with_certificates() else { return };
    for (setting, accepted, refused) in [
        ("min_version: TLS13", "--tlsv1.3", "--tls-max 1.2"),
        ("max_version: TLS12", "--tls-max 1.2", "--tlsv1.3"),
        ("curve_preferences: [CurveP384]", "--curves P-384", "--curves X25519"),
        (
            "cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]",
            "--tls-max 1.2 --ciphers ECDHE-ECDSA-AES256-GCM-SHA384",
            "--tls-max 1.2 --ciphers ECDHE-ECDSA-AES128-GCM-SHA256",
        ),
    ] {
        let server = site.serve(format!("{TLS}  {setting}\n"));
        assert!(site.curl(&server, accepted) && !site.curl(&server, refused), "{setting}");
    }
}

#[test]
fn certificates_may_be_inline() {
    let Some(site) = Site::with_certificates() else { return };
    let [certificate, key] = ["server.crt", "server.key"].map(|name| std::fs::read_to_string(site.path(name)).unwrap());
    let server = site.serve(format!("tls_server_config:\n  cert: {certificate:?}\n  key: {key:?}\n"));
    assert!(site.curl(&server, ""));
}

#[test]
fn a_renewed_certificate_is_used_and_a_broken_one_is_not() {
    let Some(site) = Site::with_certificates() else { return };
    let mut server = site.serve(TLS);
    std::fs::write(site.path("server.key"), "half a key").unwrap();
    assert!(server.process.wait_for_line("keeping the previous web configuration").contains("must be PEM"));
    assert!(site.curl(&server, ""));

    site.authority("ca");
    assert!(!site.curl(&server, ""));
    site.certificate("server", "ca", "IP:127.0.0.1");
    eventually("the new certificate", || site.curl(&server, "").then_some(()));
}
