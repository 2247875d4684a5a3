#!/usr/bin/env python
"""FFmpeg's OpenCL filters against its software filters. The ICD comes from OCL_ICD_VENDORS.

The *_opencl filters take OpenCL images only and have no software path.
"""

import os
import subprocess
import sys

if not os.environ.get("OCL_ICD_VENDORS"):
    sys.exit("set OCL_ICD_VENDORS\n0 passed, 1 failed")

SHARPEN = ":".join(["0 -1 0 -1 5 -1 0 -1 0"] * 3)
INNER = "crop=iw-32:ih-32"  # the two versions of a filter treat borders differently
# name, pixel format, OpenCL filter, software filter, applied to both, largest byte difference
CASES = [
    ("transpose yuv420p", "yuv420p", "transpose_opencl=clock", "transpose=clock", "null", 0),
    ("transpose nv12", "nv12", "transpose_opencl=clock", "transpose=clock", "null", 0),
    ("transpose rgba", "rgba", "transpose_opencl=clock", "transpose=clock", "null", 0),
    ("transpose bgra", "bgra", "transpose_opencl=clock", "transpose=clock", "null", 0),
    ("transpose 16-bit", "yuv420p16le", "transpose_opencl=clock", "transpose=clock", "null", 0),
    ("avgblur", "yuv420p", "avgblur_opencl=3", "avgblur=3", INNER, 2),
    ("convolution", "yuv420p", f"convolution_opencl={SHARPEN}", f"convolution={SHARPEN}", INNER, 1),
    ("erosion", "yuv420p", "erosion_opencl", "erosion", INNER, 0),
    ("sobel", "yuv420p", "sobel_opencl", "sobel", INNER, 1),
]


def frames(graph, *options):
    run = subprocess.run(
        [
            "ffmpeg",
            "-nostdin",
            "-v",
            "error",
            *options,
            "-f",
            "lavfi",
            "-i",
            "testsrc2=320x240",
            "-frames:v",
            "3",
            "-vf",
            graph,
            "-f",
            "rawvideo",
            "-",
        ],
        capture_output=True,
        timeout=300,
    )
    assert run.returncode == 0 and run.stdout, f"exit {run.returncode}: {run.stderr.decode()[:300]}"
    return run.stdout


failed = 0
for name, pixels, device, software, after, limit in CASES:
    try:
        got = frames(
            f"format={pixels},hwupload,{device},hwdownload,format={pixels},{after}",
            "-init_hw_device",
            "opencl=cl:0.0",
            "-filter_hw_device",
            "cl",
        )
        want = frames(f"format={pixels},{software},format={pixels},{after}")
        worst = max(abs(x - y) for x, y in zip(got, want, strict=True))
        assert worst <= limit, f"differs by up to {worst}"
        print("ok  ", name, flush=True)
    except Exception as error:
        failed += 1
        print("FAIL", name, error, flush=True)
print(f"{len(CASES) - failed} passed, {failed} failed")
sys.exit(failed > 0)
