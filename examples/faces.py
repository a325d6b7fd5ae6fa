"""The Python twin of faces.cpp, with one more step: a loop over pixels. With Debian's python3-opencv, opencv-data
and opencv-doc:

    whyslow python3 faces.py [FRAMES [PHOTO [CASCADE]]]
"""

import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np

PHOTO = "/usr/share/doc/opencv-doc/examples/data/messi5.jpg"
CASCADE = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt.xml"
Image = Any  # Debian's cv2 comes with no types


def count_bright(grey: Image) -> int:
    bright = 0
    for y in range(0, grey.shape[0], 8):
        for x in range(0, grey.shape[1], 8):
            bright += grey[y, x] > 128
    return bright


def count_faces(jpeg: Image, detector: Any) -> tuple[int, int]:
    photo = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    enlarged = cv2.resize(photo, None, fx=3, fy=3, interpolation=cv2.INTER_LANCZOS4)
    grey = cv2.cvtColor(enlarged, cv2.COLOR_BGR2GRAY)
    grey = cv2.GaussianBlur(grey, (21, 21), 2)
    return len(detector.detectMultiScale(grey, 1.2, 3, 0, (60, 60))), count_bright(grey)


def main(frames: str = "20", photo: str = PHOTO, cascade: str = CASCADE) -> None:
    detector = cv2.CascadeClassifier()
    if not Path(photo).is_file() or not detector.load(cascade):
        sys.exit(f"Cannot read {cascade if Path(photo).is_file() else photo}. "
                 "Debian's opencv-doc and opencv-data have the default files.")
    jpeg = np.fromfile(photo, np.uint8)
    meter = cv2.TickMeter()
    meter.start()
    faces, bright = map(sum, zip(*(count_faces(jpeg, detector) for _ in range(int(frames)))))
    meter.stop()
    print(f"{faces} faces and {bright} bright spots in {frames} frames, seconds: {meter.getTimeSec():.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
