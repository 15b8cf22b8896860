"""tinygrad: inference with a perceptron, or training a small convolutional network. A kernel's name holds its shapes."""

import functools
from typing import Any

import numpy
from tinygrad import Tensor, TinyJit, nn

import frames

TRAINS = frames.VARIANT == "train"
first = nn.Conv2d(1, 8, 5) if TRAINS else nn.Linear(784, 512)
second = nn.Linear(8 * 12 * 12 if TRAINS else 512, 10)
parameters = nn.state.get_parameters([first, second])
Tensor.realize(*parameters)


def infer(pictures: Any) -> Any:
    return second(first(pictures.flatten(1)).relu()).softmax().realize()


def train(pictures: Any) -> Any:
    loss = second(first(pictures).relu().max_pool2d().flatten(1)).square().mean()
    steps = zip(parameters, loss.gradient(*parameters), strict=True)
    return loss.realize(*(parameter.assign(parameter.detach() - 0.001 * slope) for parameter, slope in steps))


@functools.cache
def compiled(_batch: int) -> Any:
    return TinyJit(train if TRAINS else infer)


def step(size: float) -> None:
    batch = 64 if size == 1 else 64 * max(2, round(size))
    compiled(batch)(Tensor(numpy.ones((batch, 1, 28, 28), numpy.float32)).realize()).numpy()


frames.run(step)
