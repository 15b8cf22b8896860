//! `top`, piped and in a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZero;
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};
use socket2::{Domain, Socket, Type};

use crate::incidents::slow_down;
use crate::support::{self, Client, FixtureHost, Server, binary, eventually};

fn top(server: &Server) -> Command {
    let mut command = binary();
    command.args(["top", "--url", &server.address]);
    command
}

fn has_row(screen: &str, cells: &[&str]) -> bool {
    screen.lines().any(|line| cells.iter().all(|cell| line.contains(cell)))
}

fn size(cells: u16) -> NonZero<u16> {
    NonZero::new(cells).unwrap()
}

/// Bound, so that it is nobody else's, but not listening.
fn closed_port() -> (Socket, String) {
    let closed = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    closed.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let port = closed.local_addr().unwrap().as_socket().unwrap().port().to_string();
    (closed, port)
}

struct Terminal {
    child: Child,
    master: File,
    parser: vt100::Parser,
}

impl Terminal {
    fn start(command: &Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(pty::openpt(flags).unwrap());
        pty::unlockpt(&master).unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        termios::tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let path = pty::ptsname(&master, Vec::new()).unwrap();
        let slave = || File::from(rustix::fs::open(&path, flags.into(), rustix::fs::Mode::empty()).unwrap());
        let mut setsid = Command::new("setsid");
        setsid.arg("--ctty").arg(command.get_program()).args(command.get_args()).env("TERM", "xterm");
        let child = setsid.stdin(slave()).stdout(slave()).stderr(slave()).spawn().unwrap();
        Self { child, master, parser: vt100::Parser::new(size(24), size(80), 0) }
    }

    fn screen(&mut self) -> String {
        let mut bytes = Vec::new();
        let _until_it_would_block = self.master.read_to_end(&mut bytes);
        self.parser.process(&bytes);
        self.parser.screen().rows(0, u16::MAX).map(|row| row + "\n").collect()
    }

    #[track_caller]
    fn shows(&mut self, cells: &[&str]) {
        eventually(&cells.join(" "), || has_row(&self.screen(), cells).then_some(()));
    }

    fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    fn resize(&mut self, ws_row: u16, ws_col: u16) {
        self.parser.screen_mut().set_size(size(ws_row), size(ws_col));
        termios::tcsetwinsize(&self.master, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    fn ends_restored(&mut self) -> ExitStatus {
        let status = eventually("the end", || (self.screen(), self.child.try_wait().unwrap()).1);
        self.screen();
        assert!(!self.parser.screen().alternate_screen() && !self.parser.screen().hide_cursor());
        assert!(termios::tcgetattr(&self.master).unwrap().local_modes.contains(LocalModes::ECHO));
        status
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_terminal_shows_the_hardware_and_each_program_and_is_given_back() {
    if !support::require(&["setsid"]) {
        return;
    }
    let host = FixtureHost::named("amdgpu");
    let mut server = host.serve();
    let mut terminal = Terminal::start(&top(&server));
    terminal.shows(&["0000:0a:00.0", "99 %", "2210/2500", "301 W", "8.59 GB", "power"]);
    terminal.shows(&["0000:0d:00.0", "asleep"]);
    terminal.shows(&["Sensors", "junction 109 °C"]);
    terminal.shows(&["No program is reporting"]);

    let _calm = Client::start(&server.probe_address, "a\u{1b}[2Jb", &["idle"]);
    let _slow = slow_down(&server, "camera");
    terminal.shows(&["camera", "30.0 ms", "slower: "]);
    terminal.shows(&["camera: Frames slowed from 10.0 ms to 30.0 ms"]);
    terminal.shows(&["blur", "100 %", "450"]);
    terminal.shows(&["Frame time"]);
    terminal.press("\u{1b}[B");
    terminal.shows(&["a\\u{1b}[2Jb: No kernel"]);
    terminal.shows(&["program 2 of 2"]);
    terminal.resize(3, 20);
    terminal.shows(&["q quit"]);
    terminal.resize(50, 160);
    eventually("a larger screen", || terminal.screen().lines().nth(49).filter(|row| row.contains("q quit")).map(drop));

    server.process.signal(Signal::KILL);
    server.process.wait();
    terminal.shows(&["s old: no exporter answers"]);
    terminal.press("p");
    terminal.shows(&["Paused"]);
    terminal.press("q");
    assert!(terminal.ends_restored().success());
}

#[test]
fn a_signal_gives_the_terminal_back_too() {
    if !support::require(&["setsid"]) {
        return;
    }
    let server = Server::start(["--collector.disable-defaults"]);
    let mut terminal = Terminal::start(&top(&server));
    terminal.shows(&["q quit"]);
    kill_process(Pid::from_child(&terminal.child), Signal::TERM).unwrap();
    terminal.ends_restored();
}

#[test]
fn piped_it_prints_one_snapshot() {
    let server = Server::launch(binary().arg("demo"));
    let output = top(&server).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && text.starts_with("SIMULATED") && !text.contains('\u{1b}'), "{text}");
    assert!(text.contains("Mali-G715") && text.contains("Cortex-X3") && has_row(&text, &["Kernel", "Share"]), "{text}");
}

#[test]
fn with_no_exporter_it_reads_this_host_unless_given_a_url() {
    let (_closed, port) = closed_port();
    let host = FixtureHost::named("amdgpu");
    let run = |more: &[&str]| {
        let probes = format!("--probe.listen-address=@accel-test-{:x}", fastrand::u64(..));
        binary().args(["top", "--port", &port, &probes]).args(host.flags()).args(more).output().unwrap()
    };
    let text = String::from_utf8(run(&[]).stdout).unwrap();
    assert!(
        text.contains("no exporter runs") && has_row(&text, &["0000:0c:00.0", "1700", "109 °C", "thermal"]),
        "{text}"
    );
    for (url, message) in [
        ("127.0.0.1", "no exporter answers"),
        ("ftp://127.0.0.1", "not an http or https URL"),
        ("127.0.0.1:99999", "no valid port"),
    ] {
        let output = run(&["--url", url]);
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
}

#[test]
fn it_leaves_the_programs_even_to_an_exporter_that_will_not_answer_it() {
    if !support::require(&["setsid"]) {
        return;
    }
    let ((exporter, port), folder) = (closed_port(), tempfile::TempDir::new().unwrap());
    let probes = folder.path().join("probes").display().to_string();
    let mut command = binary();
    command.args(["top", "--collector.disable-defaults", "--port", &port, "--probe.listen-address", &probes]);
    let mut terminal = Terminal::start(&command);
    terminal.shows(&["no exporter runs"]);
    let _program = Client::start(&probes, "camera", &["blur"]);
    terminal.shows(&["camera", "running"]);

    exporter.listen(1).unwrap();
    let (mut connection, _) = exporter.accept().unwrap();
    assert!(connection.read(&mut [0; 1024]).unwrap() > 0);
    connection.write_all(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n").unwrap();
    terminal.shows(&["it wants a right --user"]);
    assert!(std::os::unix::net::UnixStream::connect(&probes).is_err());
}
