//! Asks an exporter for its status, with the TLS and the password that it may want.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::{Request, StatusCode, Uri, header};
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::status::Status;

const PATIENCE: Duration = Duration::from_secs(15);
const MOST_BYTES: usize = 4 << 20;
/// Debian's and Red Hat's.
const SYSTEM_AUTHORITIES: [&str; 2] = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

#[derive(Default)]
pub struct Credentials {
    pub user_and_password: Option<(String, String)>,
    pub ca_file: Option<PathBuf>,
    pub cert_and_key_files: Option<(PathBuf, PathBuf)>,
}

pub struct Client {
    pub url: String,
    host: String,
    port: u16,
    request: Request<Empty<Bytes>>,
    tls: Option<TlsConnector>,
}

impl Client {
    /// `url` is the exporter's first page, its `/metrics` or its `/report`. With no port, a bare host has `usual_port`.
    pub fn new(url: &str, usual_port: u16, credentials: &Credentials) -> Result<Self> {
        ensure!(!url.contains('@'), "give a user and a password with --user and --password-file, not in the URL");
        let has_scheme = url.contains("://");
        let uri: Uri = if has_scheme { url.parse() } else { format!("http://{url}").parse() }
            .with_context(|| format!("{url:?} is not a URL"))?;
        let (Some(scheme @ ("http" | "https")), Some(host)) = (uri.scheme_str(), uri.host()) else {
            bail!("{url:?} is not an http or https URL");
        };
        let schemes_port = if scheme == "https" { 443 } else { 80 };
        let has_port = uri.authority().is_some_and(|authority| authority.as_str() != host);
        ensure!(has_port == uri.port().is_some(), "{url:?} has no valid port; the highest is 65535");
        let port = uri.port_u16().unwrap_or(if has_scheme { schemes_port } else { usual_port });
        let base = uri.path().trim_end_matches('/').trim_end_matches("/metrics").trim_end_matches("/report");
        let mut request = Request::get(format!("{base}/status.json")).header(header::HOST, format!("{host}:{port}"));
        if let Some((user, password)) = &credentials.user_and_password {
            let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
            request = request.header(header::AUTHORIZATION, format!("Basic {encoded}"));
        }
        Ok(Self {
            url: format!("{scheme}://{host}:{port}{base}"),
            host: host.trim_matches(['[', ']']).into(),
            port,
            request: request.body(Empty::new())?,
            tls: (scheme == "https").then(|| connector(credentials)).transpose()?,
        })
    }

    /// `None` if nothing listens there.
    pub fn fetch(&self) -> Result<Option<Status>> {
        let fetch = async {
            let stream = match TcpStream::connect((&*self.host, self.port)).await {
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionRefused => return Ok(None),
                stream => stream?,
            };
            match &self.tls {
                Some(tls) => {
                    let stream = tls.connect(ServerName::try_from(self.host.clone())?, stream).await;
                    self.ask(stream.context("TLS failed; if it has none, give http://")?).await
                }
                None => self.ask(stream).await,
            }
            .map(Some)
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async { tokio::time::timeout(PATIENCE, fetch).await.context("no answer")? });
        runtime.shutdown_background();
        outcome.with_context(|| format!("cannot read {}", self.url))
    }

    async fn ask(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Status> {
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let hint =
            if self.tls.is_none() { "if it has TLS, give --url https://HOST:PORT" } else { "it may want --cert-file" };
        let response = sender.send_request(self.request.clone()).await.context(hint)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED => bail!("it wants a right --user and --password-file"),
            StatusCode::NOT_FOUND => bail!("it is no accel-exporter, or one from before `top`"),
            other => bail!("it answered {other}"),
        }
        let body = Limited::new(response.into_body(), MOST_BYTES).collect().await.map_err(|error| anyhow!(error))?;
        let status = serde_json::from_slice::<Status>(&body.to_bytes()).ok();
        status.filter(|status| status.version > 0).context("its answer is not an accel-exporter's")
    }
}

#[expect(deprecated, reason = "the server has the same provider, and no post-quantum key exchange either")]
fn connector(credentials: &Credentials) -> Result<TlsConnector> {
    let system = || SYSTEM_AUTHORITIES.into_iter().map(Path::new).find(|path| path.exists());
    let ca_file = credentials.ca_file.as_deref().or_else(system).context("https needs --ca-file on this host")?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(ca_file)?);
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots);
    let config = match &credentials.cert_and_key_files {
        Some((cert, key)) => {
            let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("no key in {}", key.display()))?;
            builder.with_client_auth_cert(certificates(cert)?, key)?
        }
        None => builder.with_no_client_auth(),
    };
    Ok(Arc::new(config).into())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    let all = all.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!all.is_empty(), "no certificate in {}", path.display());
    Ok(all)
}
