"""Paddle layers that run on opsmith's kernels.

optimize(model)                       # trains as before
optimize(model.eval(), freeze=True)   # packs weights, folds norms and activations
print(report(model))
"""

from opsmith._layers.reports import Entry, Report
from opsmith.paddle import functional
from opsmith.paddle._models import optimize, report, restore
from opsmith.paddle._modules import (
    Conv1D,
    Conv1DTranspose,
    Conv2D,
    Conv2DTranspose,
    Conv3D,
    Conv3DTranspose,
    MaxUnPool1D,
    MaxUnPool2D,
    MaxUnPool3D,
)
from opsmith.paddle.functional import *  # noqa: F403

__all__ = [
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "Entry",
    "MaxUnPool1D",
    "MaxUnPool2D",
    "MaxUnPool3D",
    "Report",
    "functional",
    "optimize",
    "report",
    "restore",
]
__all__ += functional.__all__
