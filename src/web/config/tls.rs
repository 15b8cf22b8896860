//! `tls_server_config`.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig, version};
use serde::Deserialize;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "settings such as `cert_file:` and `key_file:`")]
pub struct TlsSection {
    cert: Option<String>,
    cert_file: Option<PathBuf>,
    key: Option<String>,
    key_file: Option<PathBuf>,
    client_ca: Option<String>,
    client_ca_file: Option<PathBuf>,
    client_auth_type: Option<ClientAuth>,
    client_allowed_sans: Option<Vec<String>>,
    min_version: Option<TlsVersion>,
    max_version: Option<TlsVersion>,
    cipher_suites: Option<Vec<String>>,
    prefer_server_cipher_suites: Option<bool>,
    curve_preferences: Option<Vec<Curve>>,
}

/// The toolkit's two other kinds take a certificate without checking it, and are left out.
#[derive(Clone, Copy, Deserialize, PartialEq)]
enum ClientAuth {
    NoClientCert,
    VerifyClientCertIfGiven,
    RequireAndVerifyClientCert,
}

#[derive(Clone, Copy, Deserialize, PartialEq, PartialOrd)]
enum TlsVersion {
    #[serde(rename = "TLS12")]
    Tls12,
    #[serde(rename = "TLS13")]
    Tls13,
}

#[derive(Clone, Copy, Deserialize)]
enum Curve {
    #[serde(rename = "CurveP256")]
    P256,
    #[serde(rename = "CurveP384")]
    P384,
    X25519,
}

type ReadFile<'a> = dyn FnMut(&Path) -> Result<String> + 'a;

impl TlsSection {
    pub fn build(self, read: &mut ReadFile) -> Result<Tls> {
        let chain = pem("cert", &self.cert, &self.cert_file, read)?.context("cert_file or cert is missing")?;
        let chain = certificates(&chain).context("the server's certificate")?;
        let key = pem("key", &self.key, &self.key_file, read)?.context("key_file or key is missing")?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).context("the key must be PEM, without a passphrase")?;

        let provider = Arc::new(self.provider()?);
        let verifier = self.verifier(&provider, read)?;
        let requires_certificate = verifier.client_auth_mandatory();
        let allowed_names = self.client_allowed_sans.unwrap_or_default();
        ensure!(
            allowed_names.is_empty() || requires_certificate,
            "client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert"
        );
        if let Some(email) = allowed_names.iter().find(|name| name.contains('@') && !name.contains(':')) {
            bail!("client_allowed_sans: {email:?}: email addresses are not supported; use a DNS name, an IP or a URI");
        }

        let wanted = self.min_version.unwrap_or(TlsVersion::Tls12)..=self.max_version.unwrap_or(TlsVersion::Tls13);
        ensure!(!wanted.is_empty(), "min_version is above max_version");
        let versions = [(TlsVersion::Tls12, &version::TLS12), (TlsVersion::Tls13, &version::TLS13)];
        let versions: Vec<_> = versions.iter().filter(|(name, _)| wanted.contains(name)).map(|pair| pair.1).collect();
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)
            .context("the key does not go with the certificate, or is not RSA (2048 bits or more), ECDSA or Ed25519")?;
        config.ignore_client_order = self.prefer_server_cipher_suites.unwrap_or(true);
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Tls { acceptor: Arc::new(config).into(), allowed_names, requires_certificate })
    }

    fn provider(&self) -> Result<CryptoProvider> {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small and cross-compiles easily")]
        let mut provider = ring::default_provider();
        if let Some(names) = self.cipher_suites.as_ref().filter(|names| !names.is_empty()) {
            // As in the toolkit, the list is for TLS 1.2, and TLS 1.3 keeps all its suites.
            let (tls13, tls12): (Vec<_>, Vec<_>) =
                provider.cipher_suites.into_iter().partition(|suite| suite.tls13().is_some());
            let known: Vec<_> = tls12.iter().map(|suite| suite.suite().as_str().unwrap_or_default()).collect();
            provider.cipher_suites = tls13;
            for name in names {
                let index = known.iter().position(|known| known == name).with_context(|| {
                    format!("cipher_suites: {name:?} is not supported for TLS 1.2; these are: {}", known.join(", "))
                })?;
                provider.cipher_suites.push(tls12[index]);
            }
        }
        if let Some(curves) = self.curve_preferences.as_ref().filter(|curves| !curves.is_empty()) {
            let group = |curve: &Curve| match curve {
                Curve::P256 => ring::kx_group::SECP256R1,
                Curve::P384 => ring::kx_group::SECP384R1,
                Curve::X25519 => ring::kx_group::X25519,
            };
            provider.kx_groups = curves.iter().map(group).collect();
        }
        Ok(provider)
    }

    fn verifier(&self, provider: &Arc<CryptoProvider>, read: &mut ReadFile) -> Result<Arc<dyn ClientCertVerifier>> {
        let authorities = pem("client_ca", &self.client_ca, &self.client_ca_file, read)?;
        let kind = self.client_auth_type.unwrap_or(ClientAuth::NoClientCert);
        if kind == ClientAuth::NoClientCert {
            ensure!(authorities.is_none(), "a client CA needs client_auth_type: RequireAndVerifyClientCert");
            return Ok(WebPkiClientVerifier::no_client_auth());
        }
        let authorities = authorities.context("client_auth_type needs client_ca_file or client_ca")?;
        let mut roots = RootCertStore::empty();
        for authority in certificates(&authorities).context("the client CA")? {
            roots.add(authority).context("the client CA")?;
        }
        let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(provider));
        let optional = kind == ClientAuth::VerifyClientCertIfGiven;
        Ok(if optional { builder.allow_unauthenticated() } else { builder }.build()?)
    }
}

fn pem(name: &str, inline: &Option<String>, file: &Option<PathBuf>, read: &mut ReadFile) -> Result<Option<String>> {
    match (inline, file) {
        (Some(_), Some(_)) => bail!("give {name} or {name}_file, not both"),
        (_, Some(file)) => read(file).map(Some).with_context(|| format!("{name}_file")),
        (inline, None) => Ok(inline.clone()),
    }
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!certificates.is_empty(), "there is no `-----BEGIN CERTIFICATE-----` block");
    Ok(certificates)
}

pub struct Tls {
    acceptor: TlsAcceptor,
    /// Empty allows every certificate that the CA signed.
    allowed_names: Vec<String>,
    requires_certificate: bool,
}

impl Tls {
    pub async fn accept(&self, stream: TcpStream) -> Result<TlsStream<TcpStream>> {
        let stream = self.acceptor.accept(stream).await?;
        if !self.allowed_names.is_empty() {
            let leaf = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).context("no certificate")?;
            let leaf = webpki::EndEntityCert::try_from(leaf)?;
            let allowed = self.allowed_names.iter().any(|name| has_name(&leaf, name));
            ensure!(allowed, "the client's certificate has none of client_allowed_sans");
        }
        Ok(stream)
    }

    pub fn requires_certificate(&self) -> bool {
        self.requires_certificate
    }
}

/// Names are compared as text, so a wildcard certificate does not stand for a name that is listed.
fn has_name(certificate: &webpki::EndEntityCert, name: &str) -> bool {
    match name.parse::<IpAddr>() {
        Ok(address) => certificate.verify_is_valid_for_subject_name(&ServerName::from(address)).is_ok(),
        Err(_) => {
            certificate.valid_dns_names().any(|own| own.eq_ignore_ascii_case(name))
                || certificate.valid_uri_names().any(|own| own == name)
        }
    }
}
