"""Compares an optimized PyTorch model with its stock twin."""

import copy

import torch
from torch import nn
from torch.profiler import profile

from opsmith.torch import optimize


def twins(model, **options):
    """Returns the model, with norms that matter, and an optimized copy of it."""
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            for tensor in module.state_dict().values():
                tensor.copy_(torch.rand(tensor.shape) + 0.5)
    if options.get("freeze"):
        model.eval()
    return model, optimize(copy.deepcopy(model), **options)


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def ops_run_by(function, *args):
    """Returns the result, and the names of the PyTorch ops that computed it."""
    with profile() as recorded:
        result = function(*args)
    return result, {event.name.removeprefix("aten::") for event in recorded.events()}


def on_kernels(function, *args, also_without=()):
    """Returns the result, and fails if a stock convolution or unpooling ran."""
    result, ops = ops_run_by(function, *args)
    stock = {"convolution", "convolution_backward", "max_unpool2d", "max_unpool3d"}
    assert not ops & {*stock, *also_without}
    return result
