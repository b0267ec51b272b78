"""Frozen models that version 0.1.0 pickled whole still load, and give their results."""

import pickle

import numpy as np
import paddle
import pytest
import torch
from support import ROOT

import opsmith.paddle
import opsmith.torch


def forward(model, x):
    """That version folded the first norm too, and put the layer's hook aside."""
    return model.block(model.norm(model.conv(x)))


class TorchModel(torch.nn.Module):
    forward = forward


class PaddleModel(paddle.nn.Layer):
    forward = forward


@pytest.mark.parametrize("framework", [torch, paddle], ids=["torch", "paddle"])
def test_a_released_frozen_model_runs_and_restores(framework):
    name = framework.__name__
    ours = getattr(opsmith, name)
    path = ROOT / "test" / "released" / f"0.1.0-frozen-{name}.pickle"
    model, x, expected = pickle.loads(path.read_bytes())
    x = framework.from_dlpack(np.array(x, np.float32))
    with framework.no_grad():
        np.testing.assert_allclose(model(x).numpy(), expected, 1e-5, 1e-5)
        assert [len(entry.folded) for entry in ours.report(model)] == [0, 2]
        model.conv.weight_orig.add_(framework.ones([2, 2, 1]))
        changed = model(x).numpy()
        assert not np.allclose(changed, expected, 1e-3, 1e-3)
        np.testing.assert_allclose(ours.restore(model)(x).numpy(), changed, 1e-5, 1e-5)
    assert type(model) in (TorchModel, PaddleModel)
