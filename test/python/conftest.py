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
