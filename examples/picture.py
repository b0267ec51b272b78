"""Draws a small picture and enlarges it eight times, by bicubic interpolation.

python picture.py FILE.png writes its pixels and the result side by side.
"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np

import opsmith

SIZE, SCALE = 48, 8


def draw():
    """A sun over two hills, as [height, width, colour] from 0 to 1."""
    y, x = (np.indices((SIZE, SIZE))[..., None] + 0.5) / SIZE
    picture = (1 - y) * [0.15, 0.25, 0.6] + y * [1.0, 0.7, 0.5]
    shapes = [
        (0.17 - np.hypot(x - 0.62, y - 0.42), [1.0, 0.9, 0.4]),
        (y - 0.62 - 0.08 * np.sin(7 * x), [0.25, 0.5, 0.35]),
        (y - 0.8 + 0.07 * np.sin(5 * x + 1), [0.1, 0.3, 0.2]),
    ]
    for depth_inside, colour in shapes:
        picture += np.clip(depth_inside * SIZE + 0.5, 0, 1) * (colour - picture)
    return picture.astype(np.float32)


def enlarge(picture):
    """Each pixel adds its copy of a Catmull-Rom bump, four pixels wide."""
    distance = np.abs((np.arange(4 * SCALE) + 0.5) / SCALE - 2)
    near, far = [1.5, -2.5, 0, 1], [-0.5, 2.5, -4, 2]
    bump = np.where(distance < 1, np.polyval(near, distance), np.polyval(far, distance))
    taps = np.tile(np.outer(bump, bump), (3, 1, 1, 1)).astype(np.float32)
    # The border needs two pixels beyond it, whose own squares are cropped again.
    padded = np.pad(picture, [(2, 2), (2, 2), (0, 0)], mode="edge")
    return opsmith.conv2d_transpose(
        padded[None],
        taps,
        strides=SCALE,
        paddings=2 * SCALE + 3 * SCALE // 2,
        groups=3,
        data_format="NHWC",
    )[0]


def write_png(path, picture):
    def chunk(kind, data):
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    height, width, _ = picture.shape
    rows = np.rint(255 * picture.clip(0, 1)).astype(np.uint8)
    Path(path).write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
        + chunk(b"IEND", b"")
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    small = draw()
    blocks = small.repeat(SCALE, axis=0).repeat(SCALE, axis=1)
    write_png(sys.argv[1], np.hstack([blocks, enlarge(small)]))
