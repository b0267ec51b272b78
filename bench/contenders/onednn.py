"""oneDNN called directly, in the user's layout and in its own with the reorders."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple

import onednn_driver as driver
import torch
from torch import Tensor

from bench import inception
from bench.case import Case, dtype_name
from bench.contenders import Variant
from bench.convolution import Convolution


def variants(case: Case, outputs: list[Tensor]) -> Iterator[Variant]:
    if case.kind not in _BUILDERS:
        return
    for chooses_layouts in (False, True) if "Filter" in case.inputs else (False,):
        program = _Program(chooses_layouts)
        try:
            _BUILDERS[case.kind](case, program, outputs)
        except driver.Unsupported:
            continue
        names = program.driver.implementations
        # The reference loops take seconds a call, and never win.
        if not any("ref" in name for name in names):
            label = "own layout" if chooses_layouts else "user's layout"
            yield Variant(" ".join([label, *names]), program.driver.run, outputs)


def _geometry(conv: Convolution) -> driver.Geometry:
    gaps = [dilation - 1 for dilation in conv.dilations]
    return driver.Geometry(
        conv.transposed, conv.strides, gaps, conv.pad_begin, conv.pad_end
    )


class _Program:
    """Translates tensors and attributes for the driver."""

    def __init__(self, chooses_layouts: bool):
        self.driver = driver.Program(chooses_layouts)
        self.pool, self.channels = self.driver.pool, self.driver.channels
        self._viewed: list[Tensor] = []

    def view(self, tensor: Tensor | None):
        if tensor is None:
            return None
        self._viewed.append(tensor)
        return self.driver.view(
            tensor.data_ptr(), dtype_name(tensor), tensor.shape, tensor.stride()
        )

    def weights(self, tensor: Tensor, conv: Convolution):
        """Views a filter as [groups,] outputs, inputs, taps."""
        grouped = tensor.unflatten(0, (conv.groups, -1))
        return self.view(
            (grouped.transpose(1, 2) if conv.transposed else grouped).squeeze(0)
        )

    def convolve(
        self, x, weights: Tensor, bias: Tensor | None, conv: Convolution, y=None
    ):
        """Without `y`, the result has the spatial extents of `x`."""
        if y is None:
            y = self.view(weights.new_empty(x.shape[0], len(weights), *x.shape[2:]))
        operands = x, self.weights(weights, conv), self.view(bias), y
        activation = driver.Activation(*astuple(conv.activation))
        return self.driver.convolve(*operands, _geometry(conv), activation)

    def move(self, source: Tensor, target: Tensor) -> None:
        """Reorders elements as the widest type that oneDNN has for their size."""
        dtype = {1: torch.uint8, 2: torch.bfloat16}.get(
            source.element_size(), torch.float32
        )
        # Without AVX-512 it converts bfloat16, which changes some bit patterns.
        converts = torch.backends.cpu.get_cpu_capability() != "AVX512"
        if converts and dtype == torch.bfloat16 != source.dtype:
            dtype = torch.uint8
        self.driver.copy(
            *(
                self.view(t.unsqueeze(-1).view(dtype).squeeze(-1))
                for t in (source, target)
            )
        )


def _conv(case: Case, program: _Program, outputs: list[Tensor]) -> None:
    conv = case.conv
    x, y = (
        program.view(conv.channels_first(t)) for t in (case.inputs["Input"], outputs[0])
    )
    result = program.convolve(
        x, case.inputs["Filter"], case.inputs.get("Bias"), conv, y
    )
    program.driver.copy(result, y)


def _conv_grad(case: Case, program: _Program, outputs: list[Tensor]) -> None:
    conv, geometry, weights = case.conv, _geometry(case.conv), case.inputs["Filter"]
    wanted = dict(zip(case.gradients, outputs, strict=True))
    x, dy = (
        program.view(conv.channels_first(case.inputs[slot]))
        for slot in ("Input", "Output@GRAD")
    )
    if "Input" in wanted:
        dx = program.view(conv.channels_first(wanted["Input"]))
        program.driver.input_gradient(dy, program.weights(weights, conv), dx, geometry)
    if wanted.keys() - {"Input"}:
        dw = program.weights(wanted.get("Filter", torch.empty_like(weights)), conv)
        program.driver.filter_gradient(
            dy, x, dw, program.view(wanted.get("Bias")), geometry
        )


def _inception(case: Case, program: _Program, outputs: list[Tensor]) -> None:
    """The reorders back to the user's layout also do the concatenation."""
    output, begin = program.view(outputs[0]), 0
    for branch in inception.branches(case, program, program.view(case.inputs["Input"])):
        end = begin + branch.shape[1]
        program.driver.copy(branch, program.channels(output, begin, end))
        begin = end


def _transpose(case: Case, program: _Program, outputs: list[Tensor]) -> None:
    x, axes = case.permutation
    program.move(x.permute(axes), outputs[0])


def _pad_grad(case: Case, program: _Program, outputs: list[Tensor]) -> None:
    corner = case.inputs["Out@GRAD"][tuple(map(slice, outputs[0].shape))]
    program.move(corner, outputs[0])


# It has no pad, and unpools only from its own pooling's private workspace.
_BUILDERS = {
    "conv": _conv,
    "conv_grad": _conv_grad,
    "inception": _inception,
    "transpose": _transpose,
    "transpose_grad": _transpose,
    "pad_grad": _pad_grad,
}
