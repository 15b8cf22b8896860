"""A healthy Linux host of any size, as sys/ and proc/ trees that both exporters can read."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Shape:
    cpus: int
    policies: int
    zones: int


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root

    def files(self, folder: str, contents: dict[str, object]) -> None:
        for name, content in contents.items():
            path = self.root / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")

    def link(self, name: str, target: str) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to("../" * name.count("/") + target)


def write_cpus(tree: Tree, shape: Shape) -> None:
    base = "sys/devices/system/cpu"
    everyone = f"0-{shape.cpus - 1}"
    tree.files(base, {"online": everyone, "present": everyone, "possible": everyone, "offline": "", "isolated": ""})
    clusters: dict[int, list[int]] = {}
    for cpu in range(shape.cpus):
        clusters.setdefault(cpu * shape.policies // shape.cpus, []).append(cpu)
    for cluster, members in clusters.items():
        policy = f"{base}/cpufreq/policy{members[0]}"
        tier = cluster * 3 // shape.policies
        fastest, names = 2_000_000 + 500_000 * tier, " ".join(map(str, members))
        for prefix in ("cpuinfo", "scaling"):
            tree.files(policy, {f"{prefix}_{end}_freq": fastest for end in ("cur", "max")})
            tree.files(policy, {f"{prefix}_min_freq": 400_000})
        tree.files(policy, {"related_cpus": names, "affected_cpus": names, "cpuinfo_transition_latency": 1000})
        tree.files(policy, {"scaling_driver": "cpufreq-dt", "scaling_setspeed": "<unsupported>"})
        tree.files(policy, {"scaling_governor": "schedutil", "scaling_available_governors": "schedutil performance"})
        for cpu in members:
            tree.files(f"{base}/cpu{cpu}", {"online": 1, "cpu_capacity": 512 + 256 * tier})
            tree.files(f"{base}/cpu{cpu}/topology", {"core_id": cpu, "physical_package_id": 0})
            tree.link(f"{base}/cpu{cpu}/cpufreq", policy)
    rows = [f"cpu{cpu} 7000 20 3000 80000 40 0 10 0 0 0" for cpu in ("", *range(shape.cpus))]
    tree.files("proc", {"stat": "\n".join([*rows, "intr 0", "ctxt 1", "btime 1"])})


def write_thermal(tree: Tree, shape: Shape) -> None:
    base = "sys/devices/virtual/thermal"
    folders: dict[str, dict[str, object]] = {
        "cooling_device0": {"type": "cpufreq-cpu0", "cur_state": 0, "max_state": 8}
    }
    for zone in range(shape.zones):
        files: dict[str, object] = {"type": f"zone{zone}", "temp": 45_000, "mode": "enabled", "policy": "step_wise"}
        for trip, (kind, degrees) in enumerate([("passive", 85), ("critical", 115)]):
            files |= {f"trip_point_{trip}_type": kind, f"trip_point_{trip}_temp": degrees * 1000}
        folders[f"thermal_zone{zone}"] = files
    for name, contents in folders.items():
        tree.files(f"{base}/{name}", contents)
        tree.link(f"sys/class/thermal/{name}", f"{base}/{name}")
    tree.link(f"{base}/thermal_zone0/cdev0", f"{base}/cooling_device0")
    tree.files(base, {"thermal_zone0/cdev0_trip_point": 0})


def write_gpu(tree: Tree) -> None:
    name = "fb000000.gpu"
    device = f"sys/devices/platform/{name}"
    node = f"{device}/devfreq/{name}"
    tree.files(device, {"uevent": "DRIVER=mali\nOF_COMPATIBLE_0=arm,mali-bifrost"})
    tree.files(node, {"available_frequencies": "300000000 900000000", "load": "37@900000000Hz"})
    tree.files(node, {"cur_freq": 900_000_000, "max_freq": 900_000_000})
    tree.link(f"{node}/device", device)
    tree.link(f"sys/class/devfreq/{name}", node)
    tree.link("sys/class/misc/mali0/device", device)


def write_host(root: Path, shape: Shape) -> None:
    tree = Tree(root)
    write_cpus(tree, shape)
    write_thermal(tree, shape)
    write_gpu(tree)
