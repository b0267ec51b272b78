"""Measures the float32 error of the default method beside that of direct sums."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np

import opsmith
from bench.report import markdown_table


@dataclass
class Layer:
    name: str
    op: str
    input: list[int]
    filter: list[int]
    attrs: dict[str, int] = field(default_factory=lambda: {"paddings": 1})
    #: The gradient to measure, if not the output.
    gradient: str | None = None


UP = {"strides": 2, "paddings": 1}
DILATED = {"dilations": 3, "paddings": 15}
K3 = ("conv2d", [8, 128, 56, 56], [128, 128, 3, 3])
K4 = ("conv2d_transpose", [8, 256, 32, 32], [256, 128, 4, 4], UP)
LAYERS = [
    Layer("Transposed 2D, k4 s2", *K4),
    Layer("Its input's gradient", *K4, gradient="Input@GRAD"),
    Layer("Its filter's gradient", *K4, gradient="Filter@GRAD"),
    Layer("Transposed 2D, k3 s2", K4[0], [1, 256, 64, 64], [256, 128, 3, 3], UP),
    Layer("Transposed 2D, k4 s2", K4[0], [1, 2048, 32, 32], [2048, 64, 4, 4], UP),
    Layer(
        "Transposed 3D, k4 s2",
        "conv3d_transpose",
        [1, 128, 16, 16, 16],
        [128, 64, 4, 4, 4],
        UP,
    ),
    Layer("Plain 1D, k11 dilated", "conv1d", [1, 128, 8192], [128, 128, 11], DILATED),
    Layer("Plain 2D, k3", *K3),
    Layer("Its filter's gradient", *K3, gradient="Filter@GRAD"),
    Layer("Plain 2D, k3", K3[0], [1, 2048, 48, 48], [64, 2048, 3, 3]),
    Layer("Plain 3D, k3", "conv3d", [1, 64, 24, 24, 24], [64, 64, 3, 3, 3]),
]
MEANS = (0, 100)


def spec_of(layer: Layer, inputs: dict[str, np.ndarray], math: str) -> dict:
    is_gradient = "Output@GRAD" in inputs
    return {
        "op": layer.op + "_grad" * is_gradient,
        "inputs": {
            slot: {"shape": x.shape, "dtype": x.dtype, "constant": slot == "Filter"}
            for slot, x in inputs.items()
        },
        "attrs": layer.attrs,
        "outputs": [layer.gradient if is_gradient else "Output"],
        "options": {"math": math},
    }


def draw_inputs(layer: Layer, mean: float) -> dict[str, np.ndarray]:
    """The mean goes to the data that the filter, or the gradient, is summed with."""
    random = np.random.default_rng(0)
    fan_in = layer.input[1] * np.prod(layer.filter[2:])
    inputs = {
        "Input": random.normal(mean, size=layer.input),
        "Filter": random.normal(size=layer.filter) / np.sqrt(fan_in),
    }
    if layer.gradient:
        shape = opsmith.shapes(spec_of(layer, inputs, "direct"))["Output"]
        shift = mean if layer.gradient == "Input@GRAD" else 0
        inputs["Output@GRAD"] = random.normal(shift, size=shape)
    return {slot: x.astype(np.float32) for slot, x in inputs.items()}


def compute(layer: Layer, inputs: dict[str, np.ndarray], math: str) -> np.ndarray:
    (result,) = opsmith.compile(spec_of(layer, inputs, math))(**inputs).values()
    return result


def measure(layer: Layer, mean: float) -> list[str]:
    inputs = draw_inputs(layer, mean)
    wide = {slot: x.astype(np.float64) for slot, x in inputs.items()}
    exact = compute(layer, wide, "direct")
    errors = (compute(layer, inputs, math) - exact for math in ("default", "direct"))
    return [f"{1e6 * np.linalg.norm(e) / np.linalg.norm(exact):.2f}" for e in errors]


def transforms_of(layer: Layer) -> str:
    """Such as "F(4,3) F(4,3)", for positions and taps along each axis."""
    text = opsmith.compile(spec_of(layer, draw_inputs(layer, 0), "default")).explain()
    line = re.search(r"^ +transforms +(.*)", text, re.MULTILINE)
    sizes = dict(re.findall(r"(\w+) (\d+)", line[1])) if line else {}
    axes = [axis for axis in "dhw" if axis in sizes]
    return " ".join(f"F({sizes[a]},{sizes['k' + a]})" for a in axes) or "None"


def main() -> None:
    header = ["Layer", "Input", "Transforms"]
    header += [f"{how}, mean {m}" for m in MEANS for how in ("Default", "Direct")]
    rows = (
        [
            layer.name,
            " x ".join(map(str, layer.input)),
            transforms_of(layer),
            *(error for mean in MEANS for error in measure(layer, mean)),
        ]
        for layer in LAYERS
    )
    print("Relative L2 error, in millionths.\n")
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
