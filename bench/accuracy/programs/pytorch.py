"""PyTorch on CUDA: training a convolutional network from a data loader, or decoding tokens with a transformer."""

import math
import multiprocessing
import time
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import frames

# By name, so that the type checker does not need it.
torch: Any = import_module("torch")
nn = torch.nn
BATCH, WORKERS = 64, 2
# The seconds that a worker takes for a batch.
loading = multiprocessing.Value("d", 0.0)


class Labels:
    def __len__(self) -> int:
        return 1 << 20

    def __getitem__(self, index: int) -> Any:
        time.sleep(loading.value)
        return torch.full((4 * BATCH,), index % 10)


def convolutions() -> Iterator[Any]:
    for before, after in [(3, 64), (64, 64), (64, 128), (128, 128), (128, 256)]:
        yield from [nn.Conv2d(before, after, 3, 2 if before != after else 1, 1), nn.BatchNorm2d(after), nn.ReLU()]


def trainer() -> Any:
    labels = iter(torch.utils.data.DataLoader(Labels(), batch_size=None, num_workers=WORKERS, pin_memory=True))
    model = nn.Sequential(*convolutions(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 10)).cuda()
    images, descent = torch.rand(4 * BATCH, 3, 256, 256, device="cuda"), torch.optim.SGD(model.parameters(), lr=0.001)

    def train(size: float) -> Any:
        count = round(BATCH * size)
        loss = nn.functional.cross_entropy(model(images[:count]), next(labels)[:count].cuda(non_blocking=True))
        descent.zero_grad()
        loss.backward()
        descent.step()
        return loss.detach()

    return train


def decoder() -> Any:
    layers = [nn.TransformerEncoderLayer(1024, 16, 4096, activation=torch.tanh) for _ in range(12)]
    model = nn.Sequential(nn.Embedding(30000, 1024), *layers, nn.Linear(1024, 30000))
    model = model.to("cuda", torch.half).eval().requires_grad_(False)
    return lambda _: model(torch.ones(1, 1, dtype=torch.long, device="cuda")).amax()


work = trainer() if frames.VARIANT == "train" else decoder()
score = torch.compile(lambda value, scale: torch.tanh(value * scale)) if frames.CHANGE == "recompile" else torch.mul
changes_at, usual = math.inf, 0.0


def step(size: float) -> None:
    global changes_at, usual
    began = time.monotonic()
    has_changed = began >= changes_at
    if has_changed and frames.CHANGE == "loader":
        loading.value = WORKERS * frames.SIZE * usual
    # A tensor of another type fails the compiled function's guard.
    score(work(size).to(torch.half if has_changed and frames.CHANGE == "recompile" else torch.float), 2).item()
    usual = usual if has_changed else usual + (time.monotonic() - began - usual) / 10
    changes_at = min(changes_at, time.monotonic() + frames.AT)


frames.run(step)
