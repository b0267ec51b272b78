"""A JIT compiler for tensor kernels.

Call an op in one line:

    y = opsmith.conv2d_transpose(x, w, bias=b, strides=2, paddings=1)

Or compile a spec, and bind its weights once:

    layer = opsmith.compile(spec).bind(Filter=w)
    y = layer(Input=x)["Output"]
"""

from opsmith import _core, _ops
from opsmith._core import Error, Kernel, cache_info, synchronize, wait
from opsmith._ops import *  # noqa: F403
from opsmith._specs import Spec, compile, shapes, tune

__version__: str = _core.version
__all__ = [
    "Error",
    "Kernel",
    "Spec",
    "cache_info",
    "compile",
    "shapes",
    "synchronize",
    "tune",
    "wait",
]
__all__ += _ops.__all__
