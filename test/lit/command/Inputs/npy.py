"""Writes and prints .npy files without NumPy, and can write bad ones.

npy.py write FILE DESCR FORTRAN_ORDER SHAPE VALUE...
npy.py print FILE
"""

import ast
import struct
import sys
from pathlib import Path

CODES = {"f4": "f", "f8": "d", "c8": "f", "i2": "h", "u2": "H", "V2": "H"}
CODES |= dict.fromkeys(["f1", "V1"], "B")


def layout(descr: str, count: int) -> str:
    return f"{'>' if descr[0] == '>' else '<'}{count}{CODES[descr[1:]]}"


def write(path: str, descr: str, fortran_order: str, shape: str, *values: str) -> None:
    fields = f"'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}"
    header = f"{{{fields}}}\n".encode()
    data = struct.pack(layout(descr, len(values)), *map(int, values))
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header))
    Path(path).write_bytes(start + header + data)


def show(path: str) -> None:
    content = Path(path).read_bytes()
    start = 10 + int.from_bytes(content[8:10], "little")
    assert content.startswith(b"\x93NUMPY\x01\x00")
    assert start % 64 == 0
    header = ast.literal_eval(content[10:start].decode())
    values = struct.iter_unpack(layout(header["descr"], 1), content[start:])
    print(*header.values(), *(f"{value:g}" for (value,) in values))


if __name__ == "__main__":
    action, *arguments = sys.argv[1:]
    if action == "write":
        write(*arguments)
    else:
        show(*arguments)
