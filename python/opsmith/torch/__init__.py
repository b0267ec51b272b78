"""PyTorch layers that run on opsmith's kernels.

optimize(model)                       # trains as before
optimize(model.eval(), freeze=True)   # packs weights, folds norms and activations
print(report(model))
"""

from opsmith._layers.reports import Entry, Report
from opsmith.torch import functional
from opsmith.torch._models import optimize, report, restore
from opsmith.torch._modules import (
    Conv1d,
    Conv2d,
    Conv3d,
    ConvTranspose1d,
    ConvTranspose2d,
    ConvTranspose3d,
    MaxUnpool1d,
    MaxUnpool2d,
    MaxUnpool3d,
)
from opsmith.torch._rules import allow_gpu
from opsmith.torch.functional import *  # noqa: F403

__all__ = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "Entry",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
    "Report",
    "allow_gpu",
    "functional",
    "optimize",
    "report",
    "restore",
]
__all__ += functional.__all__
