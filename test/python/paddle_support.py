"""Compares an optimized Paddle model with its stock twin."""

import copy

import numpy as np
import paddle
from paddle import nn

from opsmith.paddle import optimize

X = paddle.linspace(-9, 9, 160).sin().reshape([2, 4, 4, 5]) * 5


def twins(model, **options):
    for tensor in model.parameters():
        if tensor.ndim == 1:
            tensor.set_value(paddle.rand(tensor.shape) + 0.5)
    if options.get("freeze"):
        model.eval()
    return model, optimize(copy.deepcopy(model), **options)


def assert_same(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), 2e-4, 2e-4)


def with_gradients(model, x, *rest):
    x = x.detach()
    x.stop_gradient = False
    y = model(x, *rest)
    weights = [weight for weight in model.parameters() if weight.trainable]
    return y, paddle.grad(y.square().mean(), [x, *weights])


def conv():
    return nn.Conv2D(4, 4, 3, padding=1)
