//! A folder with a web configuration and the certificates that it names.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{self, Server};

pub const TLS: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";
pub const CLIENT_CERTIFICATES: &str = "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca.crt\n";

pub fn users(user: &str, password: &str) -> String {
    // `$2y$` is what htpasswd writes.
    let hash = bcrypt::hash_with_result(password, 4).unwrap().format_for_version(bcrypt::Version::TwoY);
    format!("basic_auth_users:\n  {user}: {hash}\n")
}

pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `ca.crt` and a certificate for the server, or `None` without the tools.
    pub fn with_certificates() -> Option<Self> {
        support::require(&["openssl", "curl"]).then(|| {
            let site = Self::new();
            site.authority("ca");
            site.certificate("server", "ca", "IP:127.0.0.1");
            site
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn authority(&self, name: &str) {
        self.openssl(name, "");
    }

    pub fn certificate(&self, name: &str, authority: &str, names: &str) {
        let extensions = format!("-addext basicConstraints=CA:FALSE -addext subjectAltName={names}");
        self.openssl(name, &format!("-CA {authority}.crt -CAkey {authority}.key {extensions}"));
    }

    fn openssl(&self, name: &str, more: &str) {
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let arguments = format!("{new} -subj /CN={name} -keyout {name}.key -out {name}.crt {more}");
        let output = Command::new("openssl").current_dir(&self.0).args(arguments.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// Writes the configuration and gives the flag that names it.
    pub fn configure(&self, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path("web.yml"), contents).unwrap();
        format!("--web.config.file={}", self.path("web.yml").display())
    }

    pub fn serve(&self, contents: impl AsRef<[u8]>) -> Server {
        Server::launch(support::binary().arg(self.configure(contents)))
    }

    /// Whether curl, given `arguments`, gets the metrics over TLS.
    pub fn curl(&self, server: &Server, arguments: &str) -> bool {
        let mut curl = Command::new("curl");
        curl.current_dir(&self.0)
            .args(["-q", "--noproxy", "*", "--cacert", "ca.crt"])
            .args(arguments.split_whitespace());
        let output = curl.arg(format!("https://{}/metrics", server.address)).output().unwrap();
        String::from_utf8_lossy(&output.stdout).contains("accel_exporter_build_info")
    }
}
