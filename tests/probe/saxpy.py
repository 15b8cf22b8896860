"""Twenty launches through pyopencl, whose wheel brings a loader of its own."""

import numpy as np
import pyopencl as cl

SOURCE = "kernel void saxpy(global float *y) { y[get_global_id(0)] += 2.0f * get_global_id(0); }"


def main() -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    values = np.zeros(1024, dtype=np.float32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    saxpy = cl.Kernel(cl.Program(context, SOURCE).build(), "saxpy")
    for _ in range(20):
        saxpy(queue, values.shape, None, buffer)
    cl.enqueue_copy(queue, values, buffer)
    print(f"sum {values.sum():.0f}, queue properties {queue.properties}")


if __name__ == "__main__":
    main()
