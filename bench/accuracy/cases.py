"""The programs of the accuracy benchmark, and what is planted in each."""

import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PROGRAMS_FOLDER = Path(__file__).parent / "programs"
SECONDS = 9.0

# What may be planted, and the causes that are right for it.
ANSWERS = {
    "range": ["more_work"],
    "launches": ["more_work"],
    "batch": ["more_work"],
    "iterations": ["kernel_work"],
    "cpu": ["host_work"],
    "sleep": ["host_blocked"],
    "loader": ["host_blocked", "host_work"],
    "build": ["compilation"],
    "hogs": ["cpu_contention"],
    "quota": ["quota"],
    "rival": ["device_contention"],
}
IN_A_LOOP = ("range", "launches", "iterations", "cpu", "sleep", "build", "hogs", "quota", "rival")
# A service that sleeps before each answer cannot be told from one whose requests come later.
ON_REQUEST = tuple(change for change in IN_A_LOOP if change != "sleep")
IN_VULKAN = tuple(change for change in IN_A_LOOP if change != "rival")
IN_PYTHON = ("cpu", "sleep", "hogs", "quota")


@dataclass(frozen=True)
class Program:
    name: str
    # The analysis is tuned on the others' runs only.
    held_out: bool
    words: str
    changes: tuple[str, ...]
    # Frames a second; 0 is flat out, and below 0 requests come at random.
    pace: float = 0
    # The milliseconds of a loop's kernels and of its host.
    milliseconds: tuple[float, float] = (6, 3)

    @property
    def is_a_loop(self) -> bool:
        return ".py" not in self.words

    @property
    def uses_vulkan(self) -> bool:
        return self.words.startswith(("vulkan", "shaders.py"))

    def runs(self, on_gpu: bool) -> bool:
        return self.is_a_loop or on_gpu == self.words.startswith("pytorch.py")


PROGRAMS = [
    Program("serial", False, "serial finish", IN_A_LOOP),
    Program("paced-callback", False, "serial callback", IN_A_LOOP, 30),
    Program("spin", False, "serial spin", IN_A_LOOP),
    Program("double", False, "double finish", IN_A_LOOP),
    Program("stages", False, "stages finish", IN_A_LOOP),
    Program("parked-requests", False, "parked finish", ON_REQUEST, -25),
    Program("ffmpeg-unsharp", False, "video.py unsharp", ("sleep", "hogs", "quota")),
    Program("opencv-edges", False, "vision.py edges", ("range", *IN_PYTHON)),
    Program("tinygrad-infer", False, "network.py infer", ("batch", *IN_PYTHON)),
    Program("paced", True, "serial finish", IN_A_LOOP, 60, (3, 1.5)),
    Program("callback", True, "serial callback", IN_A_LOOP, 0, (12, 8)),
    Program("paced-poll", True, "parked poll", IN_A_LOOP, 27),
    Program("queues", True, "queues callback", IN_A_LOOP, 0, (8, 2)),
    Program("pool", True, "pool finish", IN_A_LOOP),
    Program("stages-poll", True, "stages poll", IN_A_LOOP, 0, (5, 5)),
    Program("requests", True, "serial poll", ON_REQUEST, -40, (4, 1)),
    Program("ffmpeg-chain", True, "video.py chain", ("sleep", "hogs", "quota")),
    Program("ffmpeg-nlmeans", True, "video.py nlmeans", ("sleep", "hogs", "quota")),
    Program("opencv-motion", True, "vision.py motion", ("range", *IN_PYTHON), 25),
    Program("tinygrad-train", True, "network.py train", ("batch", *IN_PYTHON)),
    Program("pyopencl-solver", True, "solver.py -", ("range", *IN_PYTHON)),
    Program("vulkan-serial", False, "vulkan dispatches=2", IN_VULKAN),
    Program("vulkan-reused", True, "vulkan reuse=1 in_flight=2", IN_VULKAN, 0, (10, 2)),
    Program("vulkan-paced", True, "vulkan dispatches=4", IN_VULKAN, 30),
    Program("wgpu-relax", True, "shaders.py -", ("range", *IN_PYTHON)),
    Program("pytorch-train", False, "pytorch.py train", ("loader", "batch", "rival", "recompile")),
    Program("pytorch-decode", False, "pytorch.py decode", ("cpu", "sleep", "rival", "recompile")),
]


@dataclass(frozen=True)
class Case:
    program: Program
    change: str
    number: int
    on_gpu: bool

    @property
    def name(self) -> str:
        device = "gpu" if self.on_gpu else "lavapipe" if self.program.uses_vulkan else "pocl"
        return f"{device}-{self.program.name}-{self.change}-{self.number}"

    def draw(self) -> tuple[float, float]:
        """When the change comes, and how many times as much work it asks for."""
        draws = random.Random(self.name)
        return draws.uniform(0.35, 0.55) * SECONDS, draws.uniform(1.4, 3.0)

    def command(self, loop: Path, vulkan_loop: Path) -> list[str]:
        program, words = self.program, self.program.words.split()
        rest = [SECONDS, self.change, *self.draw()]
        if program.is_a_loop and program.uses_vulkan:
            names = ["pace", "gpu_ms", "host_ms", "seconds", "change", "at_seconds", "size"]
            values = zip(names, (program.pace, *program.milliseconds, *rest), strict=True)
            return [str(vulkan_loop), *words[1:], "log=1", *(f"{name}={value}" for name, value in values)]
        if program.is_a_loop:
            return [str(word) for word in (loop, *words, program.pace, *program.milliseconds, *rest)]
        return [str(word) for word in (sys.executable, "-B", PROGRAMS_FOLDER / words[0], words[1], program.pace, *rest)]


def cases(on_gpu: bool, steady_runs: int) -> Iterator[Case]:
    for program in (program for program in PROGRAMS if program.runs(on_gpu)):
        for change in (change for change in program.changes if on_gpu or change != "rival"):
            yield Case(program, change, 0, on_gpu)
        for number in range(steady_runs):
            yield Case(program, "lull" if program.pace < 0 and number % 2 else "none", number, on_gpu)
