"""Checks opsmith on a GPU, and times it against PyTorch on cuDNN.

Run `python -m bench.gpu` from the root of the source, where `opsmith` and
PyTorch can be imported. It needs no compiler, MLIR or CUDA toolkit.
"""

from __future__ import annotations

import argparse
import copy
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import torch

import opsmith
from bench import layers
from bench.case import Case, as_list, dtype_name
from bench.contenders import OURS, Variant, ours, pytorch
from bench.graphs import Replay
from bench.measure import BOUNDS, PEER_SLACK, fresh_results, matches
from bench.report import Result, family_report
from bench.timing import elapsed

ROOT = Path(__file__).parents[1]
WORKLOADS = ROOT / "bench/workloads"
#: The dtype that replaces float32, for each precision.
PRECISIONS = {
    "float32": "float32",
    "tf32": "float32",
    "float16": "float16",
    "bfloat16": "bfloat16",
    "float64": "float64",
}
TF32_BOUND = 2e-3
CONTENDERS = [OURS, "pytorch"]
#: What `opsmith run` takes for each extent of -1.
OPEN_EXTENT = 7


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    add = parser.add_argument
    add(
        "families",
        nargs="*",
        type=Path,
        default=sorted(WORKLOADS.glob("*.json")),
        metavar="FILE",
        help="spec files to time (default: bench/workloads/)",
    )
    add("-k", "--filter", default="", metavar="REGEX", help="only cases of such a name")
    add("--precision", nargs="+", choices=PRECISIONS, default=list(PRECISIONS))
    add("--random", type=int, default=3, metavar="N", help="layers to check a family")
    add("--seconds", type=float, default=0.1, help="for each way to run a case")
    add(
        "--target",
        choices=["cuda", "sim:sm_80", "sim:sm_90"],
        default="cuda",
        help="the simulator tries this script with no GPU; its times mean nothing",
    )
    return parser.parse_args()


def tensors_of(spec: dict) -> Iterator[dict]:
    return (tensor for slot in spec["inputs"].values() for tensor in as_list(slot))


def check_edge_cases(arguments: argparse.Namespace) -> bool:
    """Holds the tests' cases and the examples to the plain-loop reference."""
    cases = json.loads((ROOT / "test/cases/valid.json").read_text())
    specs = [case["spec"] for case in cases]
    specs += [json.loads(p.read_text()) for p in ROOT.glob("examples/specs/*.json")]
    specs = [spec for spec in specs if is_chosen(spec, arguments)]
    for tensor in (tensor for spec in specs for tensor in tensors_of(spec)):
        tensor["shape"] = [
            OPEN_EXTENT if n in (-1, None) else n for n in tensor["shape"]
        ]
    command = [sys.executable, "-m", "opsmith", "run", "-", "--check"]
    run = subprocess.run(
        [*command, "--target", arguments.target],
        input=json.dumps(specs),
        stdout=subprocess.PIPE,
        text=True,
    )
    passed = run.returncode == 0
    print(f"{len(specs)} edge cases and examples pass.\n" if passed else run.stdout)
    return passed


def is_chosen(spec: dict, arguments: argparse.Namespace) -> bool:
    return bool(re.search(arguments.filter, spec.get("name", spec["op"])))


def in_precision(spec: dict, precision: str) -> dict:
    spec = copy.deepcopy(spec)
    for tensor in tensors_of(spec):
        if tensor.get("dtype", "float32") == "float32":
            tensor["dtype"] = PRECISIONS[precision]
    if precision == "tf32":
        spec.setdefault("options", {})["math"] = "tf32"
    return spec


@cache
def peak_flops(dtype: torch.dtype, _allows_tf32: bool) -> float:
    """The rate of a large matrix product, in PyTorch's current mode."""
    side = 4096 if torch.get_default_device().type == "cuda" else 64
    matrix = torch.randn(side, side, dtype=dtype)
    return 2 * side**3 / Replay(partial(torch.mm, matrix, matrix)).seconds(0.2)


def floor_seconds(kernel: opsmith.Kernel, dtype: torch.dtype, seconds: float) -> float:
    flops, size = kernel.count_work()
    source = torch.empty(int(size) // 2, dtype=torch.uint8)
    copying = Replay(partial(torch.empty_like(source).copy_, source)).seconds(seconds)
    allows_tf32 = torch.backends.cuda.matmul.allow_tf32
    return max(copying, flops and flops / peak_flops(dtype, allows_tf32))


def peer_variants(case: Case) -> Iterator[Variant]:
    yield from pytorch.variants(case)
    if "Filter" not in case.inputs and torch.get_default_device().type == "cuda":
        torch.compiler.reset()
        eager = next(pytorch.variants(case))
        compiled = torch.compile(lambda: eager.call(), dynamic=False)
        yield Variant("torch.compile", compiled, eager.outputs)


def measure(spec: dict, precision: str, contenders: list[str], arguments) -> Result:
    case = Case(in_precision(spec, precision), arguments.target)
    result = Result(case.name)
    expected = pytorch.expected_outputs(case)
    dtype = case.inputs["Input"].dtype if "Filter" in case.inputs else expected[0].dtype
    outputs = [torch.empty(tensor.shape, dtype=dtype) for tensor in expected]
    bound = BOUNDS[dtype_name(outputs[0])] if "Filter" in case.inputs else 0
    if precision == "tf32" and dtype == torch.float32:
        bound = TF32_BOUND

    compiling = partial(opsmith.compile, case.spec, case.target)
    result.compile_seconds = elapsed(compiling)
    result.floor_seconds = floor_seconds(compiling(), dtype, arguments.seconds)
    for name in contenders:
        variants = ours.variants(case, outputs) if name == OURS else peer_variants(case)
        slack = 1 if name == OURS else PEER_SLACK
        for variant in variants:
            replay = Replay(variant.call)
            ways = (variant, Variant(variant.label, replay.once, variant.outputs))
            if all(
                matches(actual, wanted, bound * slack)
                for way in ways
                for actual, wanted in zip(
                    fresh_results(way, outputs), expected, strict=True
                )
            ):
                result.record(name, variant.label, replay.seconds(arguments.seconds))
            else:
                result.wrong.append(f"{name} ({variant.label})")
    opsmith.synchronize()
    return result


def run_family(path: Path, arguments: argparse.Namespace) -> bool:
    """Prints a table for each precision. Random layers appear only if wrong."""
    specs = [s for s in json.loads(path.read_text()) if is_chosen(s, arguments)]
    drawn = []
    if path.resolve().parent == WORKLOADS.resolve():
        drawn = list(layers.draw(path.stem, arguments.random, 0))
    passed = True
    is_arithmetic = any("Filter" in spec["inputs"] for spec in specs)
    for precision in (
        arguments.precision if is_arithmetic else ["float32"] * bool(specs)
    ):
        torch.backends.cudnn.allow_tf32 = precision == "tf32"
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        results = [measure(spec, precision, CONTENDERS, arguments) for spec in specs]
        checked = (measure(spec, precision, [OURS], arguments) for spec in drawn)
        results += [result for result in checked if result.wrong]
        title = f"{path.stem}, {precision}" if is_arithmetic else path.stem
        print(family_report(title, results, CONTENDERS), flush=True)
        passed &= not any(w.startswith(OURS) for r in results for w in r.wrong)
    return passed


def main() -> int:
    arguments = parse_arguments()
    if arguments.target == "cuda":
        if not torch.cuda.is_available():
            sys.exit("bench.gpu: PyTorch finds no GPU")
        torch.set_default_device("cuda")
        # Work that went to the default stream instead would not be waited for.
        torch.cuda.set_stream(torch.cuda.Stream())
        torch.backends.cudnn.benchmark = True
        print(
            f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, "
            f"cuDNN {torch.backends.cudnn.version()}\n"
        )
    passed = [check_edge_cases(arguments)]
    passed += [run_family(path, arguments) for path in arguments.families]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
