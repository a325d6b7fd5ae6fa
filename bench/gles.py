"""What the GL dashboard costs glmark2. The peer is apitrace."""

import re
from statistics import median

from measure import Whyslow, Words, run
from table import row

SCENES = "build", "texture", "shading", "pulsar", "desktop", "buffer", "ideas", "jellyfish"


def frame_rates(recorder: Words) -> list[float]:
    output = run("xvfb-run", "-a", "-s", "-screen 0 1024x768x24", *recorder, "glmark2-es2",
                 *(f"-b{scene}:duration=0.7" for scene in SCENES))
    return [1e3 / float(milliseconds) for milliseconds in re.findall(r"FrameTime: ([\d.]+) ms", output)]


def measure_gles(whyslow: Whyslow) -> None:
    recorders: list[Words] = [[], whyslow.recorder(), ["apitrace", "trace", "--api", "egl", "-o", "glmark2.trace"],
                              whyslow.recorder("--gl")]
    rounds = [[frame_rates(recorder) for recorder in recorders] for _ in range(5)]

    def loss(index: int, base: int) -> float:
        return 1 - median(rate / plain for each in rounds for rate, plain in zip(each[index], each[base], strict=True))

    row("GL ES: glmark2's frame rate lost to --gl, sampling included", f"{loss(3, 0):.1%}", f"{loss(2, 0):.1%}", "under 5%",
        loss(3, 0) < 0.05)
    row("    the dashboard's own part", f"{loss(3, 1):.1%}", "", "under 5%", loss(3, 1) < 0.05)
