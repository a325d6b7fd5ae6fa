"""Scenes over cv2 and NumPy, which time themselves. SCENE"""

import sys
import time
from collections import Counter

import cv2
import numpy as np

image = np.random.default_rng(1).integers(0, 255, (1200, 1600, 3), np.uint8)
spent = Counter()


def turns(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield


def pixels():
    grey = image[:60, :200, 0]
    for _ in turns(0.6):
        for y in range(grey.shape[0]):
            for x in range(grey.shape[1]):
                grey[y, x] = 255 if grey[y, x] > 128 else 0  # pixel


def copies():
    result = np.empty_like(image)
    for _ in turns(0.6):
        result[:] = image  # copy


def temporaries():
    for _ in turns(0.8):
        np.ones(6_000_000)  # fresh


def three_temporaries():
    for _ in turns(0.8):
        np.ones(6_000_000)
        np.full(6_000_000, 2.0)
        np.arange(6_000_000)


def whole_arrays():
    values = image[:300].ravel().astype(np.float32)
    for _ in turns(0.5):
        np.sort(values)
        np.exp(-values)


def blur_much():
    cv2.GaussianBlur(image, (41, 41), 0)


def blur_little():
    cv2.GaussianBlur(image, (13, 13), 0)


def workers():
    cv2.setNumThreads(2)
    for _ in range(15):
        for step in blur_much, blur_little:
            start = time.process_time()
            step()
            spent[step.__name__] += time.process_time() - start


def inner_timer():
    start = cv2.getTickCount()  # inner
    time.sleep(0.002)
    spent["inner"] += (cv2.getTickCount() - start) / cv2.getTickFrequency()


def timers():
    one, other = cv2.TickMeter(), cv2.TickMeter()
    previous = cv2.getTickCount()
    for _ in range(20):
        one.start()  # one
        other.start()  # other
        time.sleep(0.001)
        one.stop()
        start = cv2.getTickCount()  # outer
        inner_timer()
        time.sleep(0.003)
        end = cv2.getTickCount()
        other.stop()
        spent["outer"] += (end - start) / cv2.getTickFrequency()
        now = cv2.getTickCount()  # lap
        spent["lap"] += (now - previous) / cv2.getTickFrequency()
        previous = now
    spent.update(one=one.getTimeSec(), other=other.getTimeSec())


globals()[sys.argv[1]]()
for name, seconds in spent.items():
    print("truth", name, seconds)
