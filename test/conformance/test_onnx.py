"""The node cases that the onnx package ships, translated to Paddle's conventions."""

import importlib

import numpy as np
import onnx
import pytest
from harness import assert_close, assert_equal, run
from onnx.backend.test.case import node


def attributes_of(case):
    (operator,) = case.model.graph.node
    return {a.name: onnx.helper.get_attribute_value(a) for a in operator.attribute}


def cases_of(op_type, keep=lambda attrs: True):
    """Importing one module makes its cases. Collecting all takes far longer."""
    importlib.import_module(f"{node.__name__}.{op_type.lower()}")
    cases = [
        pytest.param(attributes_of(case), inputs, expected, id=case.name)
        for case in node._NodeTestCases
        if [operator.op_type for operator in case.model.graph.node] == [op_type]
        and keep(attributes_of(case))
        for inputs, (expected,) in case.data_sets
    ]
    assert cases, f"onnx ships no case of {op_type}"
    return pytest.mark.parametrize(("attrs", "inputs", "expected"), cases)


@cases_of("ConvTranspose")
def test_conv_transpose(attrs, inputs, expected):
    x, weights = inputs[:2]
    axes = x.ndim - 2
    strides = np.array(attrs.get("strides", [1] * axes))
    dilations = np.array(attrs.get("dilations", [1] * axes))
    added = np.array(attrs.get("output_padding", [0] * axes))
    begins, ends = np.reshape(attrs.get("pads", [0] * 2 * axes), (2, axes))
    translated = {"groups": attrs.get("group", 1), "output_padding": added.tolist()}

    # These two ask for a size, and ONNX derives the pads from it.
    auto_pad = attrs.get("auto_pad", b"NOTSET")
    if "output_shape" in attrs or auto_pad.startswith(b"SAME"):
        size = np.array(attrs.get("output_shape", strides * x.shape[2:]))
        reach = dilations * (np.array(weights.shape[2:]) - 1) + 1
        total = np.maximum(
            strides * (np.array(x.shape[2:]) - 1) + reach + added - size, 0
        )
        begins = total // 2 if auto_pad == b"SAME_UPPER" else total - total // 2
        ends = total - begins
        translated["output_size"] = size.tolist()

    translated |= {
        "strides": strides.tolist(),
        "dilations": dilations.tolist(),
        "paddings": np.stack([begins, ends], axis=1).ravel().tolist(),
    }
    slots = dict(zip(("Input", "Filter", "Bias"), inputs, strict=False))
    assert_close(run(f"conv{axes}d_transpose", slots, translated)["Output"], expected)


@cases_of("MaxUnpool")
def test_max_unpool(attrs, inputs, expected):
    x, indices = inputs[:2]

    def as_image(tensor):
        """Indices are flat, so any number of spatial axes can be seen as two."""
        return tensor.reshape(*tensor.shape[:2], -1, tensor.shape[-1])

    expected = as_image(expected)
    # ONNX counts through the whole tensor, and Paddle through one plane.
    slots = {"X": as_image(x), "Indices": as_image(indices) % expected[0, 0].size}
    translated = {"ksize": attrs["kernel_shape"][-1], "strides": attrs["strides"][-1]}
    if len(inputs) > 2 or x.ndim != 4:
        translated["output_size"] = list(expected.shape[2:])
    assert_equal(run("unpool", slots, translated)["Out"], expected)


@cases_of("Transpose")
def test_transpose(attrs, inputs, expected):
    (x,) = inputs
    axis = attrs.get("perm", list(reversed(range(x.ndim))))
    assert_equal(run("transpose2", {"X": x}, {"axis": axis})["Out"], expected)


@cases_of("Pad", keep=lambda attrs: attrs.get("mode", b"constant") == b"constant")
def test_constant_pad(attrs, inputs, expected):
    y, pads = inputs[:2]
    value = inputs[2].item() if len(inputs) > 2 else 0
    amounts = np.zeros((2, y.ndim), int)
    amounts[:, inputs[3] if len(inputs) > 3 else slice(None)] = pads.reshape(2, -1)

    # The op pads only ends, and the begins are the ends of the flipped tensor.
    for ends in np.maximum(amounts[::-1], 0):
        slots = {"X": np.empty(y.shape + ends, y.dtype), "Y": y}
        y = np.flip(run("pad_constant_like", slots, {"pad_value": value})["Out"])
    # A negative pad crops, as the gradient does.
    for ends in np.minimum(amounts[::-1], 0):
        slots = {"Y": np.empty(y.shape + ends, y.dtype), "Out@GRAD": y}
        y = np.flip(run("pad_constant_like_grad", slots, {})["Y@GRAD"])
    assert_equal(y, expected)
