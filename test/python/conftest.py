import sys

import pytest
import torch
from support import ROOT

from opsmith.torch import _rules

sys.path.append(str(ROOT))


@pytest.fixture
def any_size(monkeypatch):
    """Sends even tiny calls to our kernels, and seeds PyTorch."""
    for name in ("MIN_WORK_WITH_GRADIENT", "MIN_MOVES", "MIN_MOVES_WITH_GRADIENT"):
        monkeypatch.setattr(_rules, name, 0)
    torch.manual_seed(0)


@pytest.fixture
def paddle_seed():
    import paddle

    paddle.seed(0)


@pytest.fixture
def stock_calls(monkeypatch):
    """Lists the stock convolutions, unpoolings, norms and ReLUs that have run."""
    from paddle import _C_ops

    calls = []

    def count(name, op):
        return lambda *args: calls.append(name) or op(*args)

    convolutions = (f"conv{n}d{kind}" for n in "23" for kind in ("", "_transpose"))
    for name in *convolutions, "unpool", "unpool3d", "batch_norm", "relu":
        monkeypatch.setattr(_C_ops, name, count(name, getattr(_C_ops, name)))
    return calls
