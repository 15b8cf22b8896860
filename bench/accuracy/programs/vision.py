"""OpenCV's transparent API: edges in a picture, or the background of a scene."""

import functools
from typing import Any

import cv2
import numpy

import frames


@functools.cache
def pictures(size: float) -> list[Any]:
    noise = numpy.random.default_rng(1).integers(0, 256, (4, int(size * 30) * 12, 640, 3), numpy.uint8)
    return [cv2.GaussianBlur(picture, (9, 9), 0) for picture in noise]


def next_picture(size: float) -> Any:
    pictures(size).append(pictures(size).pop(0))
    return cv2.UMat(pictures(size)[0])


def edges(size: float) -> None:
    smooth = cv2.GaussianBlur(cv2.cvtColor(next_picture(size), cv2.COLOR_BGR2GRAY), (7, 7), 1.5)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, x, 1 - x) for x in (1, 0))
    cv2.threshold(cv2.magnitude(across, down), 20, 255, cv2.THRESH_BINARY)[1].get()


def motion(size: float) -> None:
    earlier, later = (cv2.cvtColor(next_picture(size), cv2.COLOR_BGR2GRAY) for _ in range(2))
    moved = cv2.threshold(cv2.absdiff(earlier, later), 8, 255, cv2.THRESH_BINARY)[1]
    cv2.pyrDown(cv2.dilate(cv2.medianBlur(moved, 3), numpy.ones((5, 5), numpy.uint8))).get()


if not cv2.ocl.useOpenCL():
    raise SystemExit("OpenCV found no OpenCL device")
pictures(1), pictures(frames.SIZE)
frames.run({"edges": edges, "motion": motion}[frames.VARIANT])
