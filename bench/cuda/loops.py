"""PyTorch loops with random weights. Each function builds one, and returns its step."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

# By name, so that the type checker needs neither.
torch: Any = import_module("torch")
vision: Any = import_module("torchvision.models")

Step = Callable[[], object]


def decode() -> Step:
    """One token through twelve transformer layers: hundreds of tiny kernels, bound by the host."""
    layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True, norm_first=True, activation=torch.tanh)
    layers = torch.nn.TransformerEncoder(layer, 12, enable_nested_tensor=False)
    model = torch.nn.Sequential(torch.nn.Embedding(50000, 768), layers, torch.nn.Linear(768, 50000))
    model = model.to("cuda", torch.half).eval().requires_grad_(False)
    token = torch.ones(1, 1, dtype=torch.long, device="cuda")
    return lambda: int(model(token).argmax())


def graph() -> Step:
    """One image through ResNet-50, replayed as a graph."""
    model = vision.resnet50().to("cuda", torch.half).eval().requires_grad_(False)
    image, recorded = torch.ones(1, 3, 224, 224, device="cuda", dtype=torch.half), torch.cuda.CUDAGraph()
    model(image)
    with torch.cuda.graph(recorded):
        answer = model(image)
    return lambda: (recorded.replay(), int(answer.argmax()), model, image)


def train() -> Step:
    """ResNet-50 learns from 64 images in bfloat16."""
    model = vision.resnet50().to("cuda", memory_format=torch.channels_last)
    descent = torch.optim.SGD(model.parameters(), lr=0.001)
    batch = torch.randn(64, 224, 224, 3, device="cuda").permute(0, 3, 1, 2)
    wanted = torch.arange(64, device="cuda")

    def step() -> float:
        descent.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(batch), wanted)
        loss.backward()
        descent.step()
        return float(loss.detach())

    return step
