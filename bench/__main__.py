"""Times opsmith against PyTorch, ONNX Runtime and oneDNN, one table a family."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from bench import layers
from bench.contenders import MODULES, OURS
from bench.report import Result, family_report

WORKLOADS = Path(__file__).parent / "workloads"
AVX2_LIMITS = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def parse_arguments() -> argparse.Namespace:
    families = sorted(path.stem for path in WORKLOADS.glob("*.json"))
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="`bench/run overhead` times small calls and compiles instead, "
        "`bench/run models` times whole models, and "
        "`bench/run chart` draws what --json wrote.",
    )
    add = parser.add_argument
    add(
        "families",
        nargs="*",
        default=families,
        metavar="FAMILY",
        help=f"a spec file, or one of {', '.join(families)} (default: all)",
    )
    add("-k", "--filter", default="", metavar="REGEX", help="only cases of such a name")
    add(
        "--only",
        type=lambda text: text.split(","),
        default=list(MODULES),
        metavar="A,B",
        help=f"only these of {', '.join(MODULES)}",
    )
    add("--dtype", choices=["bfloat16", "float16", "float64"], help="replaces float32")
    add(
        "--unbound",
        action="store_true",
        help="bind no filter, and time against PyTorch",
    )
    add(
        "--target",
        choices=["cpu", "x86-64-v3"],
        default="cpu",
        help="x86-64-v3 limits the peers to AVX2, and drops ONNX Runtime, "
        "which has no such limit",
    )
    add(
        "--random",
        type=int,
        metavar="N",
        help="draw N layers a family, and sort them by time over the floor",
    )
    add("--seed", type=int, default=0, help="of --random")
    add("--seconds", type=float, default=0.2, help="for each way to run a case")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add(
        "--write-specs",
        type=Path,
        metavar="FILE",
        help="write the specs here, and time nothing",
    )
    arguments = parser.parse_args()

    if unknown := set(arguments.only) - MODULES.keys():
        parser.error(f"--only takes {', '.join(MODULES)}, not {', '.join(unknown)}")
    for family in arguments.families:
        if family not in families and (arguments.random or not Path(family).is_file()):
            parser.error(f"{family!r} is not one of {', '.join(families)}")
    return arguments


def load_specs(family: str, arguments: argparse.Namespace) -> Iterator[dict]:
    if arguments.random:
        specs = layers.draw(family, arguments.random, arguments.seed)
    else:
        path = Path(family) if Path(family).is_file() else WORKLOADS / f"{family}.json"
        specs = json.loads(path.read_text(encoding="utf-8-sig"))
    for spec in specs if isinstance(specs, list) else [specs]:
        if not re.search(arguments.filter, spec.setdefault("name", spec["op"])):
            continue
        for slot in spec["inputs"].values():
            for tensor in slot if isinstance(slot, list) else [slot]:
                if arguments.dtype and tensor.get("dtype", "float32") == "float32":
                    tensor["dtype"] = arguments.dtype
                if arguments.unbound:
                    tensor.pop("constant", None)
        yield spec


def choose_contenders(arguments: argparse.Namespace) -> list[str]:
    dropped = set()
    if arguments.unbound:
        dropped |= {"onnxruntime", "onednn"}
    if arguments.target != "cpu":
        dropped.add("onnxruntime")
    return [name for name in MODULES if name in arguments.only and name not in dropped]


def run_family(
    specs: list[dict], contenders: list[str], arguments: argparse.Namespace
) -> list[Result]:
    from bench.measure import measure  # Loads PyTorch, which must see AVX2_LIMITS.

    results = []
    for position, spec in enumerate(specs, 1):
        if sys.stderr.isatty():
            print(
                f"{position}/{len(specs)} {spec['name']}\033[K",
                end="\r",
                file=sys.stderr,
            )
        try:
            results.append(
                measure(spec, contenders, arguments.target, arguments.seconds)
            )
        except ValueError as refusal:
            sys.exit(f"bench/run: {spec['name']}: {refusal}")
    if arguments.random:
        results.sort(key=lambda result: result.over_floor() or 0, reverse=True)
    return results


def main() -> int:
    arguments = parse_arguments()
    families = {
        Path(f).stem: list(load_specs(f, arguments)) for f in arguments.families
    }
    if arguments.write_specs:
        lines = (json.dumps(spec) for specs in families.values() for spec in specs)
        arguments.write_specs.write_text("[\n" + ",\n".join(lines) + "\n]\n")
        return 0
    if arguments.target != "cpu":
        os.environ.update(AVX2_LIMITS)

    contenders, measured = choose_contenders(arguments), {}
    for family, specs in families.items():
        if specs:
            measured[family] = run_family(specs, contenders, arguments)
            print(family_report(family, measured[family], contenders), flush=True)
    if arguments.json:
        arguments.json.write_text(
            json.dumps(measured, default=dataclasses.asdict, indent=1)
        )
    results = (result for results in measured.values() for result in results)
    return any(wrong.startswith(OURS) for result in results for wrong in result.wrong)


if __name__ == "__main__":
    sys.exit(main())
