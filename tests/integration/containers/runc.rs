//! The manifests that we ship, in real containers. These need root.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use accel_protocol::{HEADER, Record};
use serde_json::{Value, json};

use super::node::{Container, Node};
use super::pod_spec;
use crate::probe::lab::Lab;
use crate::probe::vulkan;
use crate::support::{Client, Prometheus, Scrape, Server, binary, eventually, get, require};

const EXPORTER: &str = env!("CARGO_BIN_EXE_accel-exporter");
const DRIVERS: &str = "/usr/local/nvidia/lib";

struct Cluster {
    exporter: Container,
    /// `127.0.0.1:PORT`
    address: String,
    node: Node,
}

impl Cluster {
    /// `./on_fake` and `./runtime`, which uses CUDA, are in the pods' image. So is each one's driver.
    fn start() -> Option<Self> {
        let (node, lab) = (Node::new()?, Lab::fake()?);
        lab.build("cuda/fake_driver.c", "libcuda.so.1", &["-DCURRENT", "-shared", "-Wl,-soname,libcuda.so.1"]);
        lab.build("cuda/fake_driver.c", "newer.so", &["-DNEWER", "-shared", "-Wl,-soname,libcuda.so.1"]);
        lab.build("cuda/runtime.c", "runtime", &[]);
        let mut spec = pod_spec("daemonset.yaml");
        node.add_to_image(
            spec["containers"][0]["image"].as_str().unwrap(),
            &[
                (Path::new(EXPORTER), "/usr/local/bin/accel-exporter"),
                (Path::new(EXPORTER), "/usr/local/bin/accel-exporter-static"),
                (&lab.path("libcuda.so.1"), "/usr/lib/libcuda.so.1"),
            ],
        );
        node.add_to_image(
            "your-image",
            &[
                // For its libraries, as this build of the volume's program is not static.
                (Path::new(EXPORTER), "/own/accel-exporter"),
                (&lab.path("on_fake"), "/on_fake"),
                (&lab.path("runtime"), "/runtime"),
                (&lab.path("libvendor.so"), &format!("{DRIVERS}/libvendor.so")),
                (&lab.path("libcuda.so.1"), &format!("{DRIVERS}/libcuda.so.1")),
                (&lab.path("newer.so"), "/compat/libcuda.so.1"),
            ],
        );
        assert!(node.start("monitoring", "accel", &spec, &spec["initContainers"][0]).process.wait().success());
        // Its one departure from the manifest, since there is no pod network here.
        spec["hostNetwork"] = true.into();
        spec["containers"][0]["args"].as_array_mut().unwrap().push("--web.listen-address=127.0.0.1:0".into());
        let mut exporter = node.start("monitoring", "accel", &spec, &spec["containers"][0]);
        let port = exporter.process.wait_for_line("listening on 127.0.0.1:");
        let address = format!("127.0.0.1:{}", String::from_iter(port.chars().take_while(char::is_ascii_digit)));
        Some(Self { exporter, address, node })
    }

    /// The example pod, from an image whose `LD_LIBRARY_PATH` is `libraries`.
    fn run(&self, pod: &str, libraries: &str, arguments: &[&str], edit: impl FnOnce(&mut Value)) -> Container {
        let mut spec = pod_spec("pod.yaml");
        spec["containers"][0]["args"] = arguments.into();
        push(&mut spec["containers"][0]["env"], json!({ "name": "LD_LIBRARY_PATH", "value": libraries }));
        edit(&mut spec);
        self.node.start("ml", pod, &spec, &spec["containers"][0])
    }

    /// With its process id on this machine, once it reports.
    fn some_pod(&self) -> (Container, u32) {
        let pod = self.run("some", DRIVERS, &["/on_fake", "for_ever"], |_| ());
        eventually("its frames", || self.report("pod=some"));
        let state = self.node.runc().args(["state", &pod.id]).output().unwrap().stdout;
        (pod, serde_json::from_slice::<Value>(&state).unwrap()["pid"].to_string().parse().unwrap())
    }

    fn terminate(&self, container: &Container) {
        assert!(self.node.runc().args(["kill", &container.id, "TERM"]).status().unwrap().success());
    }

    fn get(&self, path: &str) -> Option<String> {
        get(&format!("http://{}{path}", self.address))
    }

    fn report(&self, query: &str) -> Option<Value> {
        self.get(&format!("/report.json?{query}")).map(|text| serde_json::from_str(&text).unwrap())
    }

    /// In the exporter's container, with single spaces.
    fn doctor(&self, flags: &[&str]) -> String {
        let mut command = self.node.runc();
        command.args(["exec", &self.exporter.id, "/usr/local/bin/accel-exporter", "doctor"]);
        let output = command.args(["--collector.disable-defaults", "--path.procfs=/host/proc"]).args(flags).output();
        Vec::from_iter(String::from_utf8(output.unwrap().stdout).unwrap().split_whitespace()).join(" ")
    }
}

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().unwrap().push(item);
}

/// For programs that would be gone before their pod is looked up.
fn linger(spec: &mut Value) {
    push(&mut spec["containers"][0]["env"], json!({ "name": "LINGER", "value": "1" }));
}

#[test]
fn prometheus_names_two_pods_and_blames_the_quota_of_the_one_with_a_limit() {
    let Some(cluster) = require(&["prometheus"]).then(Cluster::start).flatten() else { return };
    let prometheus = Prometheus::scraping(&cluster.address, &[]);
    let [_free, limited] = ["free", "limited"].map(|pod| cluster.run(pod, DRIVERS, &["/on_fake", "for_ever"], |_| ()));
    let of = |metric: &str, pod: &str, more: &str| {
        let labels = format!(r#"app="on_fake",namespace="ml",pod="{pod}",container="main",{more}"#);
        prometheus.query(&format!("sum(accel_{metric}{{{labels}}})"))
    };
    for pod in ["free", "limited"] {
        eventually(pod, || of("frame_duration_seconds_count", pod, "").filter(|frames| *frames > 300.0));
    }
    // A limit of 50m, set as for a pod that is resized in place.
    let limit = ["update", "--cpu-period=100000", "--cpu-quota=5000", &limited.id];
    assert!(cluster.node.runc().args(limit).status().unwrap().success());

    let blame = |pod| of("slowdown_seconds", pod, r#"cause="quota""#);
    let held_back = |pod| of("frame_duration_seconds_count", pod, r#"throttle="quota""#);
    eventually("the quota to be blamed", || blame("limited").filter(|seconds| *seconds > 0.01));
    assert!(held_back("limited") > Some(0.0));
    assert_eq!((blame("free"), held_back("free")), (Some(0.0), Some(0.0)));

    let report = cluster.report("namespace=ml&pod=limited").unwrap();
    assert_eq!([&report["pod"], &report["container"], &report["throttles"][0]["reason"]], ["limited", "main", "quota"]);
    let report = cluster.report("pod=free").unwrap();
    assert!(report["pod"] == "free" && !report.to_string().contains("\"quota\""), "{report:#}");
    assert_eq!(cluster.report("namespace=other&pod=free"), None);
    eventually("an incident", || cluster.get("/incidents.json?pod=limited").filter(|list| list.contains("\"quota\"")));

    let top = String::from_utf8(binary().args(["top", "--url", &cluster.address]).output().unwrap().stdout).unwrap();
    assert!(top.contains("on_fake free") && top.contains("on_fake (pod ml/limited, container main): "), "{top}");
    assert!(cluster.get("/").unwrap().contains("report?app=on_fake&amp;namespace=ml&amp;pod=free&amp;container=main"));

    let as_deployed = cluster.doctor(&["--path.sysfs=/host/sys"]);
    assert!(as_deployed.contains("containers found") && as_deployed.contains("quota found"), "{as_deployed}");
    let misled = cluster.doctor(&["--path.container-logs=/usr/lib"]);
    assert!(misled.contains("no file in /usr/lib is named") && misled.contains("quota failed"), "{misled}");
}

#[test]
fn cuda_is_timed_in_a_hardened_pod_and_runs_where_it_cannot_be() {
    let Some(cluster) = Cluster::start() else { return };
    let launches = |labels: &[_]| Scrape::parse(cluster.get("/metrics")?).value("accel_kernel_launches_total", labels);
    eventually("the exporter", || cluster.get("/-/ready"));
    std::fs::set_permissions(cluster.node.host_path("/open"), Permissions::from_mode(0o777)).unwrap();
    for (pod, libraries, tmp, is_timed) in [
        ("nothing-writable", "/compat", None, false),
        ("shared-tmp", "/compat", Some(json!({ "name": "tmp", "hostPath": { "path": "/open" } })), false),
        ("own-tmp", "/compat", Some(json!({ "name": "tmp", "emptyDir": {} })), true),
        ("nodes-driver", DRIVERS, None, true),
    ] {
        let mut container = cluster.run(pod, libraries, &["/runtime", "libcuda.so.1", "0"], |spec| {
            if let Some(volume) = tmp {
                push(&mut spec["containers"][0]["volumeMounts"], json!({ "name": "tmp", "mountPath": "/tmp" }));
                push(&mut spec["volumes"], volume);
            }
            if is_timed {
                linger(spec);
            }
        });
        if is_timed {
            eventually(pod, || launches(&[("app", "runtime"), ("pod", pod)]).filter(|launches| *launches == 9.0));
            cluster.terminate(&container);
        }
        assert!(container.process.wait().success());
        assert_eq!(container.process.log().contains("is not timed"), !is_timed, "{pod}");
    }
    assert_eq!(launches(&[]), Some(18.0));
}

#[test]
fn vulkan_is_timed_by_the_variables_alone_and_once_with_exec() {
    let Some((cluster, lab)) = Cluster::start().zip(vulkan::lab(&["fake_driver", "scenarios"])) else { return };
    for file in ["scenarios", "libfake.so", "fake.json"] {
        cluster.node.add_to_image("your-image", &[(&lab.path(file), &format!("/{file}"))]);
    }
    eventually("the exporter", || cluster.get("/-/ready"));
    for (pod, keeps_exec) in [("variables", false), ("exec", true)] {
        let mut container = cluster.run(pod, DRIVERS, &["/scenarios", "once"], |spec| {
            push(&mut spec["containers"][0]["env"], json!({ "name": "VK_DRIVER_FILES", "value": "/fake.json" }));
            linger(spec);
            if !keeps_exec {
                spec["containers"][0]["command"] = json!([]);
            }
        });
        let labels = [("pod", pod), ("kernel", "first")];
        let launches = || Scrape::parse(cluster.get("/metrics")?).value("accel_kernel_launches_total", &labels);
        eventually(pod, || launches().filter(|launches| *launches == 30.0));
        cluster.terminate(&container);
        assert!(container.process.wait().success());
    }
}

#[test]
fn a_pod_that_starts_under_its_limit_is_told_so() {
    let Some(cluster) = Cluster::start() else { return };
    let limit = |spec: &mut Value| spec["containers"][0]["resources"]["limits"]["cpu"] = "50m".into();
    let _pod = cluster.run("small", DRIVERS, &["/on_fake", "for_ever"], limit);
    let verdict = "Throttled nearly throughout (quota)";
    eventually(verdict, || cluster.get("/report.txt?pod=small").filter(|report| report.contains(verdict)));
}

#[test]
fn the_daemonsets_capabilities_open_another_users_fdinfo() {
    let Some(cluster) = Cluster::start() else { return };
    let (_pod, pid) = cluster.some_pod();
    let process = format!("/host/proc/{pid}");
    cluster.node.add_to_image("accel-exporter:0.1.0", &[(Path::new("/bin/ls"), "/ls")]);
    let list = |capabilities: Option<Value>| {
        let spec = pod_spec("daemonset.yaml");
        let mut container = spec["containers"][0].clone();
        container["command"] = json!(["/ls", format!("{process}/fd/"), format!("{process}/fdinfo/")]);
        container["args"] = Value::Null;
        capabilities.into_iter().for_each(|added| container["securityContext"]["capabilities"]["add"] = added);
        cluster.node.start("monitoring", "ls", &spec, &container).process.wait().success()
    };
    assert_eq!([list(None), list(Some(json!([])))], [true, false]);
}

#[test]
fn a_process_id_that_a_probe_gives_makes_no_owner() {
    let Some(cluster) = Cluster::start() else { return };
    let (_pod, pid) = cluster.some_pod();
    let mut server = Server::start(["--collector.disable-defaults", "--probe.listen-address=tcp:127.0.0.1:0"]);
    let mut client = Client::connect(&server.process.wait_for_line("programs report to "));
    client.write(HEADER).unwrap();
    client.send([Record::Hello { pid, app: "claimant".into() }]);
    let report = eventually("its report", || server.get("/report.json?app=claimant"));
    assert!(report.contains("\"container\": null"), "{report}");
}
