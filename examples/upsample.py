"""Doubles the size of pictures by bilinear interpolation, with NumPy."""

import numpy as np

import opsmith

ramp = np.array([0.5, 1, 0.5], np.float32)
taps = np.tile(np.outer(ramp, ramp), (3, 1, 1, 1))  # One 3x3 filter a colour.
picture = np.arange(12, dtype=np.float32).reshape(1, 2, 2, 3)

# In one line. The first call compiles, and later ones find the kernel.
attrs = {"strides": 2, "paddings": 1, "groups": 3, "data_format": "NHWC"}
doubled = opsmith.conv2d_transpose(picture, taps, **attrs)
print(doubled[0, :, :, 0])

# Or from a spec: one kernel for every size, with its filter packed once.
spec = {
    "op": "conv2d_transpose",
    "inputs": {
        "Input": {"shape": [1, -1, -1, 3]},
        "Filter": {"shape": taps.shape, "constant": True},
    },
    "attrs": attrs,
}
upsample = opsmith.compile(spec).bind(Filter=taps)
for _ in range(3):
    picture = upsample(Input=picture)["Output"]
    print(picture.shape)
