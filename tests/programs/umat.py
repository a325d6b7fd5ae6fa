"""One filter from two lines of a script, on a large image and a small one."""

import cv2
import numpy

large, small = (cv2.UMat(numpy.zeros((size, size), numpy.uint8)) for size in (1024, 64))
for _ in range(4):
    cv2.medianBlur(large, 3).get()  # large
    cv2.medianBlur(small, 3).get()  # small
