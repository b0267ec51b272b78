"""Counts what Toom-Cook's guard sums directly in a model, or times the worst case.

With no model, each workload that uses Toom-Cook runs on integers, which are always
summed directly, and is timed against "math": "direct".
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import onnx
import onnxruntime

import opsmith
from bench.__main__ import WORKLOADS
from bench.case import Case, as_list
from bench.contenders import ours
from bench.report import markdown_table, number
from bench.timing import interleaved_seconds


def uses_toom_cook(kernel: opsmith.Kernel) -> bool:
    return "Toom-Cook" in kernel.explain()


def worst_cases() -> Iterator[tuple[str, float]]:
    for path in sorted(WORKLOADS.glob("*.json")):
        for spec in json.loads(path.read_text()):
            kernel = opsmith.compile(spec)
            if not uses_toom_cook(kernel):
                continue
            case = Case(spec, "cpu")
            for slot in case.inputs.values():
                for tensor in as_list(slot):
                    tensor.mul_(3 / tensor.std()).round_()
            outputs = list(kernel(**case.inputs).values())
            specs = (spec, spec | {"options": {"math": "direct"}})
            calls = [ours.call_with(each, case, outputs) for each in specs]
            guarded, direct = interleaved_seconds(calls, 0.3)
            yield f"{path.stem} {case.name}", guarded / direct


def convolutions_of(
    path: Path, inputs: dict[str, np.ndarray]
) -> Iterator[tuple[onnx.NodeProto, np.ndarray, np.ndarray]]:
    """Gives each with the input and the filter that it has in a run."""
    model = onnx.load(path)
    nodes = [n for n in model.graph.node if n.op_type in ("Conv", "ConvTranspose")]
    names = sorted({name for node in nodes for name in node.input[:2]} - inputs.keys())
    del model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    values = inputs | dict(zip(names, session.run(names, inputs), strict=True))
    return ((node, values[node.input[0]], values[node.input[1]]) for node in nodes)


def spec_of(node: onnx.NodeProto, x: np.ndarray, w: np.ndarray) -> dict:
    given = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    axes = w.ndim - 2
    pads = np.reshape(given.get("pads", [0, 0] * axes), (2, axes))
    return {
        "op": f"conv{axes}d" + "_transpose" * (node.op_type != "Conv"),
        "inputs": {
            "Input": {"shape": x.shape},
            "Filter": {"shape": w.shape, "constant": True},
        },
        "attrs": {
            "strides": given.get("strides", 1),
            "dilations": given.get("dilations", 1),
            "paddings": pads.T.ravel().tolist(),
            "groups": given.get("group", 1),
        },
    }


def direct_shares(
    path: Path, inputs: dict[str, np.ndarray], dtype: str
) -> Iterator[tuple[str, float, float]]:
    """Gives each Toom-Cook layer's name, its FLOPs and the share summed directly."""
    for node, x, weights in convolutions_of(path, inputs):
        w = weights.astype(dtype).astype(x.dtype)
        kernel = opsmith.compile(spec_of(node, x, w), quick=True)
        if not uses_toom_cook(kernel):
            continue
        result = kernel(Input=x, Filter=w)["Output"]
        # Integers in one channel force the direct sum everywhere. The other channels
        # keep their bits only where they had it before.
        w[0 if node.op_type == "Conv" else np.s_[:, 0]] = 1
        is_same = result == kernel(Input=x, Filter=w)["Output"]
        yield node.name, kernel.count_work()[0], is_same[:, 1:].all(axis=1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run guard", description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, metavar="MODEL.onnx")
    parser.add_argument("inputs", nargs="?", type=Path, metavar="INPUTS.npz")
    parser.add_argument("--dtype", default="float32", help="rounds the weights to it")
    arguments = parser.parse_args()
    if not arguments.model:
        cases = dict(worst_cases())
        rows = [*cases.items(), ("All", geometric_mean(cases.values()))]
        print(
            markdown_table(["Case", "Over direct"], ([k, number(v)] for k, v in rows))
        )
        return
    if not arguments.inputs:
        parser.error("a model needs a file of its inputs")
    inputs = dict(np.load(arguments.inputs))
    layers = list(direct_shares(arguments.model, inputs, arguments.dtype))
    flops = sum(flops for _, flops, _ in layers)
    direct = sum(flops * share for _, flops, share in layers)
    rows = [[name, f"{share:.1%}"] for name, _, share in layers if share > 0]
    rows.append([f"All {len(layers)}, by FLOPs", f"{direct / max(flops, 1):.1%}"])
    print(markdown_table(["Toom-Cook layer", "Summed directly"], rows))


if __name__ == "__main__":
    main()
