"""ffmpeg's OpenCL filters on raw frames from a pipe: VARIANT FPS SECONDS CHANGE AT SIZE. ffmpeg itself is the program."""

import subprocess
import sys
import threading
import time

WIDTH, HEIGHT, FILTERS = {
    "unsharp": (640, 480, "unsharp_opencl=lx=7:ly=7"),
    "chain": (320, 240, "avgblur_opencl=3,sobel_opencl,transpose_opencl"),
    "nlmeans": (160, 128, "nlmeans_opencl=p=3:r=3"),
}[sys.argv[1]]
FPS, SECONDS = float(sys.argv[2]), float(sys.argv[3])
CHANGE, AT, SIZE = sys.argv[4], float(sys.argv[5]), float(sys.argv[6])

command = (
    f"ffmpeg -v error -init_hw_device opencl=cl -filter_hw_device cl -probesize 32 -f rawvideo -s {WIDTH}x{HEIGHT}"
)
command += f" -pix_fmt yuv420p -i - -vf hwupload,{FILTERS},hwdownload,format=yuv420p -f framecrc -flush_packets 1 -"
ffmpeg = subprocess.Popen(command.split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
ends: list[float] = []


def feed() -> None:
    assert ffmpeg.stdin
    picture, interval = bytes(range(256)) * (WIDTH * HEIGHT * 3 // 2 // 256), 0.0
    while not ends or (elapsed := time.monotonic() - ends[0]) < SECONDS:
        if ends and FPS:
            time.sleep(-elapsed % (1 / FPS))
        if ends and CHANGE == "sleep" and elapsed >= AT:
            interval = interval or elapsed / len(ends)
            time.sleep(SIZE * interval)
        ffmpeg.stdin.write(picture)
    ffmpeg.stdin.close()


threading.Thread(target=feed).start()
for line in ffmpeg.stdout or ():
    if not line.startswith(b"#"):
        ends.append(time.monotonic())
        print(f"{ends[-1]:.6f} {ends[-1] - ends[max(len(ends) - 2, 0)]:.6f}", flush=True)
sys.exit(ffmpeg.wait())
