//! A stand-in for the kubelet: it runs the containers of a pod's spec with runc.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Process, available, require, require_native};

/// Its containers and their cgroups go with it.
pub struct Node {
    folder: TempDir,
    /// All its cgroups are below this one.
    cgroup: String,
    containers: std::cell::RefCell<Vec<String>>,
}

pub struct Container {
    pub id: String,
    pub process: Process,
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn hex(digits: usize) -> String {
    (0..digits).map(|_| fastrand::digit(16)).collect()
}

impl Node {
    pub fn new() -> Option<Self> {
        let is_root = rustix::process::geteuid().is_root();
        (require_native() && require(&["runc", "ldd"]) && available(is_root, "root")).then(|| Self {
            folder: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            cgroup: format!("accel-test-{}", hex(12)),
            containers: Default::default(),
        })
    }

    /// The node's own folder of that name, which is made if need be.
    pub fn host_path(&self, path: &str) -> PathBuf {
        let own = self.folder.path().join("host").join(&path[1..]);
        fs::create_dir_all(&own).unwrap();
        if ["/sys", "/proc"].contains(&path) { path.into() } else { own }
    }

    /// Adds files, as `(from, to)`, and the libraries that they need. An image has nothing else, and so no shell.
    pub fn add_to_image(&self, image: &str, files: &[(&Path, &str)]) {
        let root = self.folder.path().join(image.replace(':', "-"));
        let copy = |from: &Path, to: &str| {
            let to = root.join(&to[1..]);
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            // Writing over a library would crash the containers that have it mapped.
            let _ = fs::remove_file(&to);
            fs::copy(from, to).unwrap();
        };
        for (from, to) in files {
            copy(from, to);
            let needed = String::from_utf8(Command::new("ldd").arg(from).output().unwrap().stdout).unwrap();
            let is_the_systems = |word: &&str| word.starts_with("/lib") || word.starts_with("/usr/lib");
            needed.split_whitespace().filter(is_the_systems).for_each(|library| copy(Path::new(library), library));
        }
    }

    pub fn runc(&self) -> Command {
        let mut command = Command::new("runc");
        command.arg("--root").arg(self.folder.path().join("runc"));
        command
    }

    /// `container` is one of `spec`'s. Only `hostNetwork` shares this machine's network.
    pub fn start(&self, namespace: &str, pod: &str, spec: &Value, container: &Value) -> Container {
        let (id, security) = (hex(64), &container["securityContext"]);
        assert_eq!(security["capabilities"]["drop"], json!(["ALL"]));
        let capabilities =
            Vec::from_iter(items(&security["capabilities"]["add"]).map(|name| format!("CAP_{}", text(name))));
        let entry_point = json!(["/usr/local/bin/accel-exporter"]);
        let command = items(container.get("command").unwrap_or(&entry_point)).chain(items(&container["args"]));
        let variables =
            items(&container["env"]).map(|each| format!("{}={}", text(&each["name"]), text(&each["value"])));
        let shared = BTreeMap::from([("pid", &spec["hostPID"]), ("network", &spec["hostNetwork"])]);
        let namespaces = ["mount", "ipc", "uts", "cgroup", "pid", "network"].into_iter();
        let namespaces = namespaces.filter(|kind| shared.get(kind).is_none_or(|is_shared| **is_shared != true));
        let locked = json!(["ro", "nosuid", "noexec", "nodev"]);
        let mut mounts = vec![
            json!({ "destination": "/proc", "type": "proc", "source": "proc" }),
            json!({ "destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755", "noexec"] }),
            json!({ "destination": "/sys", "type": "sysfs", "source": "sysfs", "options": locked }),
            json!({ "destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup", "options": locked }),
        ];
        mounts.extend(items(&container["volumeMounts"]).map(|mount| self.mount(pod, spec, mount)));
        let millicores = container["resources"]["limits"]["cpu"].as_str().and_then(|limit| limit.strip_suffix('m'));
        let cpu = millicores.map(|limit| json!({ "period": 100_000, "quota": limit.parse::<u32>().unwrap() * 100 }));
        let config = json!({
            "ociVersion": "1.0.2",
            "root": {
                "path": self.folder.path().join(text(&container["image"]).replace(':', "-")),
                "readonly": security["readOnlyRootFilesystem"],
            },
            "process": {
                "user": { "uid": security["runAsUser"], "gid": security["runAsUser"] },
                "args": Vec::from_iter(command),
                "env": Vec::from_iter(variables),
                "cwd": "/",
                "capabilities": { "bounding": capabilities, "permitted": capabilities, "effective": capabilities },
                "noNewPrivileges": security["allowPrivilegeEscalation"] == false,
            },
            "mounts": mounts,
            "linux": {
                "namespaces": Value::from_iter(namespaces.map(|kind| json!({ "type": kind }))),
                "resources": { "cpu": cpu },
                "cgroupsPath": format!("/{}/kubepods/burstable/pod{}/{id}", self.cgroup, hex(32)),
            },
        });
        let bundle = self.folder.path().join(&id);
        fs::create_dir(&bundle).unwrap();
        fs::write(bundle.join("config.json"), config.to_string()).unwrap();
        self.containers.borrow_mut().push(id.clone());
        let process = Process::start(self.runc().args(["run", "--bundle"]).arg(bundle).arg(&id));
        let log = format!("{pod}_{namespace}_{}-{id}.log", text(&container["name"]));
        symlink("/var/log/pods/not-mounted", self.host_path("/var/log/containers").join(log)).unwrap();
        Container { id, process }
    }

    fn mount(&self, pod: &str, spec: &Value, mount: &Value) -> Value {
        let volume = items(&spec["volumes"]).find(|volume| volume["name"] == mount["name"]).unwrap();
        let source = volume["hostPath"]["path"].as_str().map(|path| self.host_path(path)).unwrap_or_else(|| {
            let name = text(&volume["name"]);
            let empty = self.host_path(&format!("/var/lib/kubelet/pods/{pod}/volumes/kubernetes.io~empty-dir/{name}"));
            fs::set_permissions(&empty, Permissions::from_mode(0o777)).unwrap();
            empty
        });
        let access = if mount["readOnly"] == true { "ro" } else { "rw" };
        json!({ "destination": mount["mountPath"], "type": "bind", "source": source, "options": ["rbind", access] })
    }
}

fn remove_cgroup(folder: &Path) {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.path().is_dir()).for_each(|child| remove_cgroup(&child.path()));
    let _ = fs::remove_dir(folder);
}

impl Drop for Node {
    fn drop(&mut self) {
        for id in self.containers.take() {
            let _ = self.runc().args(["delete", "--force", &id]).output();
        }
        // runc removes only a container's own group. Version 1 has a hierarchy in each folder.
        let root = Path::new("/sys/fs/cgroup");
        let hierarchies = root.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        hierarchies.chain([root.into()]).for_each(|hierarchy| remove_cgroup(&hierarchy.join(&self.cgroup)));
    }
}
