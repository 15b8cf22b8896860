"""PyOpenCL's arrays: each frame is a few steps of an iterative solver, with a dot product read back after each."""

import functools
from typing import Any

import numpy
import pyopencl
import pyopencl.array

import frames

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))


@functools.cache
def samples(size: float) -> Any:
    return numpy.random.default_rng(1).random(int(size * 400_000), numpy.float32)


def solve(size: float) -> None:
    target = pyopencl.array.to_device(queue, samples(size))
    guess = abs(target)
    for _ in range(3):
        residual = target - guess * 0.5
        guess = guess + residual * float(pyopencl.array.dot(residual, target).get() * 1e-7)
    guess.get()


samples(1), samples(frames.SIZE)
frames.run(solve)
