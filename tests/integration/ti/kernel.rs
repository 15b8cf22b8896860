//! What Linux puts between the exporter and the firmware: remoteproc and rpmsg in sysfs, and the device nodes.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use parking_lot::Mutex;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use tempfile::TempDir;

use super::compile;
use super::firmware::Firmware;
use crate::support::{Server, binary};

pub struct Board {
    root: TempDir,
    /// Whether it is laid out as before Linux 6.1.
    pub old_kernel: bool,
    pub service_port: u32,
    /// Announced as `rpmsg_chrdev` too, though it only echoes.
    pub echo_port: Option<u32>,
    pub cores: Vec<Arc<Core>>,
}

pub struct Core {
    pub firmware: Mutex<Firmware>,
    /// The port of each endpoint that was ever created.
    pub endpoints: Mutex<Vec<u32>>,
    processor: PathBuf,
    control: PathBuf,
    dev: PathBuf,
    service_port: u32,
}

fn write(path: PathBuf, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("{content}\n")).unwrap();
}

/// Serves each opening of a device node on a thread of its own.
fn device_node(path: &Path, serve: impl Fn(File) + Send + Sync + 'static) {
    let socket: OwnedFd =
        net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None).unwrap();
    net::bind(&socket, &SocketAddrUnix::new(path).unwrap()).unwrap();
    net::listen(&socket, 8).unwrap();
    let serve = Arc::new(serve);
    thread::spawn(move || {
        while let Ok(opened) = net::accept_with(&socket, SocketFlags::CLOEXEC) {
            let serve = serve.clone();
            thread::spawn(move || serve(opened.into()));
        }
    });
}

impl Board {
    pub fn new(family: &str) -> Self {
        let root = TempDir::new().unwrap();
        write(root.path().join("sys/devices/soc0/family"), "jep106:0017");
        write(root.path().join("sys/devices/soc1/family"), family);
        write(root.path().join("sys/class/remoteproc/remoteproc0/name"), "b034000.pru");
        fs::create_dir(root.path().join("dev")).unwrap();
        compile("tests/fixtures/ti/rpmsg_shim.c", &root.path().join("shim.so"), &["-shared", "-fPIC"]);
        Self { root, old_kernel: false, service_port: 21, echo_port: None, cores: Vec::new() }
    }

    pub fn add(&mut self, platform_device: &str, firmware: Firmware) -> Arc<Core> {
        let number = self.cores.len() + 1;
        let processor = self.root.path().join(format!("sys/class/remoteproc/remoteproc{number}"));
        write(processor.join("name"), platform_device);
        write(processor.join("state"), if number == 1 { "attached" } else { "running" });
        let buffer =
            if self.old_kernel { format!("remoteproc{number}#vdev0buffer") } else { "rproc-virtio.3.auto".into() };
        let virtio = format!("virtio{}", number + 10);
        let channel = |name: &str| processor.join(&buffer).join(&virtio).join(format!("{virtio}.{name}"));
        for port in [13, self.service_port].into_iter().chain(self.echo_port) {
            fs::create_dir_all(channel(&format!("rpmsg_chrdev.-1.{port}"))).unwrap();
        }
        let parent =
            if self.old_kernel { format!("rpmsg_chrdev.-1.{}", self.service_port) } else { "rpmsg_ctrl.0.0".into() };
        let control = channel(&parent).join(format!("rpmsg/rpmsg_ctrl{}", number + 20));
        write(control.join("rpmsg0/name"), "another-program");

        let (dev, service_port) = (self.root.path().join("dev"), self.service_port);
        let node = dev.join(control.file_name().unwrap());
        let core = Arc::new(Core {
            firmware: firmware.into(),
            endpoints: Mutex::default(),
            processor,
            control,
            dev,
            service_port,
        });
        let served = core.clone();
        device_node(&node, move |opened| served.serve_control(opened));
        self.cores.push(core.clone());
        core
    }

    pub fn exporter(&self, flags: &[&str]) -> Server {
        let mut command = binary();
        command.env("LD_PRELOAD", self.root.path().join("shim.so"));
        command.args(["--collector.disable-defaults", "--collector.ti"]).args(flags);
        command.arg("--path.sysfs").arg(self.root.path().join("sys"));
        Server::launch(command.arg("--ti.dev-path").arg(self.root.path().join("dev")))
    }

    #[track_caller]
    pub fn assert_no_offence(&self) {
        for core in &self.cores {
            assert_eq!(core.firmware.lock().offences, [""; 0]);
            assert!(!core.endpoints.lock().contains(&13), "port 13 controls OpenVX");
        }
    }
}

impl Core {
    pub fn set_state(&self, state: &str) {
        write(self.processor.join("state"), state);
    }

    pub fn live_endpoints(&self) -> usize {
        fs::read_dir(&self.control).unwrap().count() - 1
    }

    fn serve_control(self: &Arc<Self>, mut opened: File) {
        static NEXT_ENDPOINT: AtomicUsize = AtomicUsize::new(1);
        let mut info = [0; 40];
        if opened.write_all(&[0]).and_then(|()| opened.read_exact(&mut info)).is_err() {
            return;
        }
        assert_eq!(info[32..36], [0xFF; 4], "any source address");
        let name = std::ffi::CStr::from_bytes_until_nul(&info[..32]).unwrap().to_str().unwrap();
        let port = u32::from_le_bytes(info[36..].try_into().unwrap());
        self.endpoints.lock().push(port);
        let endpoint = format!("rpmsg{}", NEXT_ENDPOINT.fetch_add(1, SeqCst));
        let (core, folder, in_use) = (self.clone(), self.control.join(&endpoint), AtomicBool::new(false));
        write(folder.join("name"), name);
        device_node(&self.dev.join(endpoint), move |mut opened| {
            let busy = in_use.swap(true, SeqCst);
            let _ = opened.write_all(&[if busy { libc::EBUSY as u8 } else { 0 }]);
            if !busy {
                core.serve_endpoint(opened, port, &folder);
                in_use.store(false, SeqCst);
            }
        });
        let _ = opened.write_all(&[0]);
    }

    fn serve_endpoint(&self, mut opened: File, port: u32, folder: &Path) {
        let mut buffer = [0; 496];
        while let Ok(length @ 1..) = opened.read(&mut buffer) {
            let (delay, replies) = match &buffer[..length] {
                b"destroy" => return drop(fs::remove_dir_all(folder)),
                request if port == self.service_port => self.firmware.lock().answer(request),
                request => (Default::default(), vec![request.to_vec()]),
            };
            thread::sleep(delay);
            replies.iter().for_each(|reply| drop(opened.write(reply)));
        }
    }
}
