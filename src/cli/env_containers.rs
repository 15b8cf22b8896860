//! `env --format cdi` and `env --format pod`: the mounts and variables that make a container report.

use std::path::{Path, PathBuf};

use accel_protocol::Address;
use anyhow::Context;
use serde_json::{Value, json};

use crate::launcher::{ProbeSettings, USUAL_FOLDER, Volume};

/// In the systemd unit's own folder.
const SERVICES_SOCKET: &str = "/run/accel-exporter/probe.sock";

struct Edits {
    volume: Volume,
    variables: Vec<(String, String)>,
    /// The volume, and the socket's folder if that is elsewhere. A mount of the socket alone would not outlive a restart.
    folders: Vec<PathBuf>,
}

impl Edits {
    /// `socket` is the default, and may be relative to the volume.
    fn new(settings: ProbeSettings, socket: &str) -> anyhow::Result<Self> {
        let volume = Volume(std::path::absolute(settings.folder.as_deref().unwrap_or(Path::new(USUAL_FOLDER)))?);
        let address = settings.address.clone().unwrap_or_else(|| Address::Path(volume.0.join(socket)));
        let mut folders = vec![volume.0.clone()];
        if let Address::Path(socket) = &address {
            let folder = std::path::absolute(socket)?.parent().map(Path::to_owned);
            folders.extend(folder.filter(|folder| !folder.starts_with(&volume.0)));
        }
        let variables = volume.environment(&ProbeSettings { address: Some(address), ..settings })?;
        let variables =
            variables.into_iter().map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Ok(Self { volume, variables: variables.collect::<Option<_>>().context("a path is not UTF-8")?, folders })
    }
}

/// It describes this host, so the volume is filled too.
pub fn cdi(settings: ProbeSettings) -> anyhow::Result<String> {
    let Edits { volume, variables, folders } = Edits::new(settings, SERVICES_SOCKET)?;
    volume.fill()?;
    let mount = |path| json!({ "hostPath": path, "containerPath": path, "options": ["bind", "ro", "nosuid", "nodev"] });
    let edits = json!({
        "env": Value::from_iter(variables.iter().map(|(name, value)| format!("{name}={value}"))),
        "mounts": Value::from_iter(folders.iter().map(mount)),
    });
    let devices = json!([{ "name": "all", "containerEdits": edits }]);
    Ok(format!("{:#}\n", json!({ "cdiVersion": "0.5.0", "kind": "accel-exporter/probe", "devices": devices })))
}

/// It describes a node, where the DaemonSet fills the volume.
pub fn pod(settings: ProbeSettings) -> anyhow::Result<String> {
    let Edits { volume, variables, folders } = Edits::new(settings, "probe.sock")?;
    // Kubernetes expands $(NAME).
    let variable = |(name, value): &(String, String)| json!({ "name": name, "value": value.replace('$', "$$") });
    let named = || ["accel-probe", "accel-socket"].into_iter().zip(&folders);
    let mount = |(name, path)| json!({ "name": name, "mountPath": path, "readOnly": true });
    let source = |(name, path)| json!({ "name": name, "hostPath": { "path": path, "type": "DirectoryOrCreate" } });
    let container = json!({
        "env": Value::from_iter(variables.iter().map(variable)),
        "volumeMounts": Value::from_iter(named().map(mount)),
    });
    Ok(format!(
        "# In the container. For CUDA, also begin its command with: {}\n{}# In the pod's spec.\n{}",
        json!([volume.program(), "exec", "--"]),
        serde_norway::to_string(&container)?,
        serde_norway::to_string(&json!({ "volumes": Value::from_iter(named().map(source)) }))?,
    ))
}
