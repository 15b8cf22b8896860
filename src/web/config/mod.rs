//! `--web.config.file`, in the format of the Prometheus exporter toolkit.

mod headers;
mod passwords;
mod rate;
mod tls;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hyper::HeaderMap;
use serde::{Deserialize, Deserializer};

pub use passwords::{AuthResult, Passwords};
pub use rate::RateLimit;
pub use tls::Tls;

use super::limits;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "settings such as `tls_server_config:` or `basic_auth_users:`")]
struct Document {
    #[serde(default, deserialize_with = "even_if_empty")]
    tls_server_config: Option<tls::TlsSection>,
    http_server_config: Option<headers::HeadersSection>,
    #[serde(default, deserialize_with = "even_if_empty")]
    basic_auth_users: Option<BTreeMap<String, String>>,
    rate_limit: Option<rate::RateSection>,
}

/// A heading with nothing under it is a mistake to report, not a way to turn protection off.
fn even_if_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// The default is plain HTTP, open to all.
#[derive(Default)]
pub struct WebConfig {
    pub tls: Option<Tls>,
    pub passwords: Option<Passwords>,
    pub rate_limit: Option<RateLimit>,
    pub headers: HeaderMap,
}

impl WebConfig {
    fn requires_certificate(&self) -> bool {
        self.tls.as_ref().is_some_and(Tls::requires_certificate)
    }

    fn read(path: &Path, sources: &mut WatchedFiles) -> Result<Self> {
        let text = sources.read(path)?;
        // Only a `Value` refuses a user who is named twice, and only the direct way says where an error is.
        serde_norway::from_str::<serde_norway::Value>(&text)
            .context("not valid YAML (tabs and no-break spaces are common causes)")?;
        let document = serde_norway::from_str::<Option<Document>>(&text)?.unwrap_or_default();
        let mut read_beside = |name: &Path| {
            let file = path.parent().unwrap_or(path).join(name);
            sources.read(&file).with_context(|| file.display().to_string())
        };
        let tls = document.tls_server_config.map(|section| section.build(&mut read_beside));
        let headers = document.http_server_config.unwrap_or_default().build();
        let passwords = document.basic_auth_users.map(Passwords::new).transpose();
        Ok(Self {
            tls: tls.transpose().context("tls_server_config")?,
            passwords: passwords.context("basic_auth_users")?,
            rate_limit: document.rate_limit.unwrap_or_default().build().context("rate_limit")?,
            headers: headers.context("http_server_config")?,
        })
    }
}

/// The file, with the certificates and keys that it names.
pub struct ConfigFile {
    path: PathBuf,
    sources: WatchedFiles,
}

impl ConfigFile {
    pub fn open(path: &Path) -> Result<(Self, WebConfig)> {
        let mut file = Self { path: path.to_owned(), sources: WatchedFiles::default() };
        let settings = file.read()?;
        Ok((file, settings))
    }

    /// `None` while no file has changed.
    pub fn reload(&mut self, current: &WebConfig) -> Option<Result<WebConfig>> {
        self.sources.changed().then(|| {
            let next = self.read()?;
            // A file caught half written is often valid, and must not open the door.
            let weaker = (current.tls.is_some() && next.tls.is_none())
                || (current.passwords.is_some() && next.passwords.is_none())
                || (current.requires_certificate() && !next.requires_certificate());
            ensure!(!weaker, "turning off TLS, client certificates or passwords takes a restart");
            Ok(next)
        })
    }

    fn read(&mut self) -> Result<WebConfig> {
        self.sources = WatchedFiles::default();
        WebConfig::read(&self.path, &mut self.sources)
            .with_context(|| format!("--web.config.file {}", self.path.display()))
    }
}

/// Each file as it was last read. Contents are compared, since times and sizes miss a quick rewrite.
#[derive(Default)]
struct WatchedFiles(Vec<(PathBuf, Option<String>)>);

impl WatchedFiles {
    fn read(&mut self, path: &Path) -> Result<String> {
        let text = read_text(path);
        self.0.push((path.to_owned(), text.as_ref().ok().cloned()));
        text
    }

    fn changed(&self) -> bool {
        self.0.iter().any(|(path, text)| read_text(path).ok() != *text)
    }
}

fn read_text(path: &Path) -> Result<String> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "not a regular file");
    ensure!(metadata.len() <= limits::CONFIG_BYTES, "larger than {} bytes", limits::CONFIG_BYTES);
    let mut text = String::new();
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?);
    decoder.read_to_string(&mut text).context("not text in UTF-8 or UTF-16")?;
    Ok(text)
}
