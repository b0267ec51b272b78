"""ONNX Runtime, with every graph optimisation and with bound inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple
from functools import partial

import onnxruntime
import torch
from onnx import TensorProto, helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from torch import Tensor

from bench import inception
from bench.case import Case, dtype_name
from bench.contenders import Variant
from bench.convolution import Convolution

OPSET, IR_VERSION = 21, 10
FATAL_ONLY = 4


def variants(case: Case, outputs: list[Tensor]) -> Iterator[Variant]:
    if case.kind not in _BUILDERS:
        return
    graph = _Graph()
    result = _BUILDERS[case.kind](case, graph)
    try:
        call = graph.load(result, outputs[0])
    except (errors.NotImplemented, errors.InvalidGraph):  # No kernel for the dtype.
        return
    # `graph` owns some of the bound inputs, and lives while the generator waits.
    yield Variant("graph", call, outputs)


def _element_type(tensor: Tensor) -> int:
    name = dtype_name(tensor)
    return getattr(
        TensorProto, {"float32": "float", "float64": "double"}.get(name, name).upper()
    )


def _describe(name: str, tensor: Tensor):
    return helper.make_tensor_value_info(name, _element_type(tensor), tensor.shape)


class _Graph:
    """Builds a model node by node. A value is its name."""

    def __init__(self):
        self.nodes, self.constants, self.inputs = [], [], {}

    def input(self, tensor: Tensor) -> str:
        name = f"input{len(self.inputs)}"
        self.inputs[name] = tensor
        return name

    def constant(self, values, dtype: torch.dtype | None = None) -> str:
        tensor = torch.as_tensor(values, dtype=dtype)
        name = f"constant{len(self.constants)}"
        data = tensor.flatten().view(torch.uint8).numpy().tobytes()
        self.constants.append(
            helper.make_tensor(
                name, _element_type(tensor), tensor.shape, data, raw=True
            )
        )
        return name

    def node(self, op: str, *inputs: str, **attrs) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attrs))
        return name

    def convolve(
        self, x: str, weights: Tensor, bias: Tensor | None, conv: Convolution
    ) -> str:
        attrs = {
            "strides": conv.strides,
            "dilations": conv.dilations,
            "group": conv.groups,
            "kernel_shape": weights.shape[2:],
            "pads": [max(pad, 0) for pad in conv.pad_begin + conv.pad_end],
        }
        if conv.transposed:
            attrs["output_padding"] = [max(-pad, 0) for pad in conv.pad_end]
        constants = [self.constant(t) for t in (weights, bias) if t is not None]
        y = self.node(
            "ConvTranspose" if conv.transposed else "Conv", x, *constants, **attrs
        )

        name, alpha, beta = astuple(conv.activation)
        if name == "clip":
            return self.node(
                "Clip", y, *(self.constant(v, weights.dtype) for v in (alpha, beta))
            )
        if name == "leaky_relu":
            return self.node("LeakyRelu", y, alpha=float(alpha))
        return y if name == "identity" else self.node(name.capitalize(), y)

    def pool(self, x: str, kind: str) -> str:
        window = {"kernel_shape": [3, 3], "pads": [1] * 4}
        if kind == "max":
            return self.node("MaxPool", x, **window)
        return self.node(
            "AveragePool", x, count_include_pad=kind == "inclusive", **window
        )

    def channels(self, x: str, begin: int, end: int) -> str:
        return self.node("Slice", x, *(self.constant([v]) for v in (begin, end, 1)))

    def load(self, result: str, output: Tensor):
        """Returns a function that runs the model into `output`."""
        inputs = [_describe(*item) for item in self.inputs.items()]
        model = helper.make_model(
            helper.make_graph(
                self.nodes, "case", inputs, [_describe(result, output)], self.constants
            ),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.log_severity_level = FATAL_ONLY
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        binding = session.io_binding()
        for name, tensor in (self.inputs | {result: output}).items():
            bind = binding.bind_output if name == result else binding.bind_input
            bind(name, "cpu", 0, _element_type(tensor), tensor.shape, tensor.data_ptr())
        return partial(session.run_with_iobinding, binding)


def _conv(case: Case, graph: _Graph) -> str:
    conv, rank = case.conv, case.inputs["Input"].ndim
    x = graph.input(case.inputs["Input"])
    if conv.channels_last:
        x = graph.node("Transpose", x, perm=[0, rank - 1, *range(1, rank - 1)])
    y = graph.convolve(x, case.inputs["Filter"], case.inputs.get("Bias"), conv)
    if conv.channels_last:
        y = graph.node("Transpose", y, perm=[0, *range(2, rank), 1])
    return y


def _inception(case: Case, graph: _Graph) -> str:
    branches = inception.branches(case, graph, graph.input(case.inputs["Input"]))
    return graph.node("Concat", *branches, axis=1)


def _transpose(case: Case, graph: _Graph) -> str:
    x, axes = case.permutation
    return graph.node("Transpose", graph.input(x), perm=axes)


def _pad(case: Case, graph: _Graph) -> str:
    y = case.inputs["Y"]
    ends = [a - b for a, b in zip(case.inputs["X"].shape, y.shape, strict=True)]
    pads, value = (
        graph.constant([0] * y.ndim + ends),
        graph.constant(case.pad_value, y.dtype),
    )
    return graph.node("Pad", graph.input(y), pads, value)


def _pad_grad(case: Case, graph: _Graph) -> str:
    shape = case.inputs["Y"].shape
    bounds = graph.constant([0] * len(shape)), graph.constant(shape)
    return graph.node("Slice", graph.input(case.inputs["Out@GRAD"]), *bounds)


def _unpool(case: Case, graph: _Graph) -> str:
    x, shape = case.inputs["X"], torch.Size(case.unpooled_shape)
    # ONNX counts indices through the whole tensor.
    planes = torch.arange(shape[:2].numel()).view(*shape[:2], *[1] * (x.ndim - 2))
    indices = case.inputs["Indices"] + planes * shape[2:].numel()
    inputs = graph.input(x), graph.input(indices), graph.constant(shape)
    return graph.node("MaxUnpool", *inputs, kernel_shape=[1] * (x.ndim - 2))


def _unpool_grad(case: Case, graph: _Graph) -> str:
    inputs = (
        graph.input(case.inputs[slot].flatten(2)) for slot in ("Out@GRAD", "Indices")
    )
    gathered = graph.node("GatherElements", *inputs, axis=2)
    return graph.node("Reshape", gathered, graph.constant(case.inputs["Indices"].shape))


# Its convolution gradients exist only in the training build.
_BUILDERS = {
    "conv": _conv,
    "inception": _inception,
    "transpose": _transpose,
    "transpose_grad": _transpose,
    "pad": _pad,
    "pad_grad": _pad_grad,
    "unpool": _unpool,
    "unpool_grad": _unpool_grad,
}
