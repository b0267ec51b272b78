"""The models in examples/models give the stock results, at a small size."""

import importlib
from functools import partial

import pytest

from bench import models

pytestmark = pytest.mark.usefixtures("any_size")

#: Each model's width, and the size of its input.
SMALL = {
    "dcgan": (2, 3),
    "hifigan": (16, 4),
    "unet": (1, 32),
    "segnet": (1, 32),
    "dbnet": (None, 6),
}


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((name, "frozen") for name in models.MODELS),
        *((name, mode) for name in ("dcgan", "dbnet") for mode in models.MODES[1:]),
    ],
)
def test_a_model_gives_the_stock_result(name, mode, monkeypatch):
    width, size = SMALL[name]
    example = importlib.import_module(f"examples.models.{name}")
    if width:
        monkeypatch.setattr(example, "build", partial(example.build, width))
    # Each further length would compile every layer again.
    inputs = example.inputs(size)[:1]
    monkeypatch.setattr(example, "inputs", lambda _: inputs)
    stock, ours = models.passes_for(name, mode, size)
    assert 0 < models.error(ours(), stock()) < 1e-4
