"""Assembles each spec of the given files, and says what is wrong with its code.

Usage: assemble.py TARGET FILE...
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# The low 12 bits of a 16-byte instruction, as `nvdisasm -hex` shows them.
HMMA, DMMA = 0x23C, 0x23F


def run(*command: str, text: str = "") -> str:
    done = subprocess.run(
        command, input=text, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return done.stdout + done.stderr


def is_dense(spec: dict[str, Any]) -> bool:
    """Whether it has the channels on both sides to fill a matrix instruction."""
    weights = spec["inputs"].get("Filter")
    if isinstance(weights, list):
        weights = weights[0]
    return weights is not None and min(weights["shape"][:2]) >= 8


def uses_tensor_cores(cubin: str) -> bool:
    """Reads the SASS itself, since not every toolkit has a disassembler."""
    dump = run("llvm-readobj", "--elf-output-style=JSON", "--sections", cubin)
    data = Path(cubin).read_bytes()
    sections = [entry["Section"] for entry in json.loads(dump)[0]["Sections"]]
    return any(
        int.from_bytes(data[start : start + 2], "little") & 0xFFF in (HMMA, DMMA)
        for section in sections
        if section["Name"]["Name"].startswith(".text.step")
        for start in range(section["Offset"], section["Offset"] + section["Size"], 16)
    )


def find_faults(spec: dict[str, Any], target: str, folder: str) -> list[str]:
    ptx, cubin = f"{folder}/kernel.ptx", f"{folder}/kernel.cubin"
    run(
        "opsmith",
        "compile",
        "-",
        "--target",
        target,
        "--emit",
        "ptx",
        "-o",
        ptx,
        text=json.dumps(spec),
    )
    report = run(
        "ptxas", "--verbose", "--gpu-name", target, ptx, "--output-file", cubin
    )
    sizes = re.findall(r"(\d+) bytes (?:stack frame|spill)", report)
    faults = []
    if set(sizes) != {"0"}:
        faults.append(f"it spills:\n{report}")
    if is_dense(spec) and not uses_tensor_cores(cubin):
        faults.append("it uses no tensor core")
    return faults


def main(target: str, *files: str) -> None:
    specs = [spec for file in files for spec in json.loads(Path(file).read_text())]
    with tempfile.TemporaryDirectory() as folder:
        faults = [
            f"{spec['op']} {spec['name']}: {fault}"
            for spec in specs
            for fault in find_faults(spec, target, folder)
        ]
    if faults or not specs:
        sys.exit("\n".join(faults) or "there are no specs")


if __name__ == "__main__":
    main(*sys.argv[1:])
