"""Which calls are left to the stock op, and PyTorch's settings for the others."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad

from opsmith._layers.kernels import Sizing, dtype_name

_PLAIN_TYPES = {Tensor, torch.nn.Parameter, type(None)}
_KNOWN_TYPES = (Tensor, torch.nn.Parameter, FakeTensor, FunctionalTensor)
_DTYPES = (torch.float32, torch.float64, torch.float16, torch.bfloat16)

# Below these sizes the Python around a kernel costs more than the kernel saves.
#: Multiplications of a plain convolution that records a gradient.
MIN_WORK_WITH_GRADIENT = 1 << 20
#: Elements of an unpooling's input.
MIN_MOVES = 1 << 14
MIN_MOVES_WITH_GRADIENT = 1 << 16

# Our kernels widen halves to float32. Matrix instructions beat that everywhere, and
# dot products do for plain convolutions. Each row says which: False is plain.
_HALF_FEATURES = (
    ("avx512_bf16", torch.bfloat16, (False,)),
    ("amx_bf16", torch.bfloat16, (False, True)),
    ("amx_fp16", torch.float16, (False, True)),
)
_CPU_FEATURES = set(Path("/proc/cpuinfo").read_text().partition("\n\n")[0].split())
_STOCK_HALVES = tuple(
    (dtype, transposed)
    for feature, dtype, kinds in _HALF_FEATURES
    for transposed in kinds
    if feature in _CPU_FEATURES
)

_is_gpu_allowed = False


def allow_gpu(allowed: bool = True) -> None:
    """Lets CUDA tensors take our kernels, whose speed has not been measured."""
    global _is_gpu_allowed
    _is_gpu_allowed = allowed


def tensor_obstacle(tensor: Tensor) -> str | None:
    if type(tensor) not in _KNOWN_TYPES:
        return f"a tensor is a {type(tensor).__name__}"
    if not tensor.is_cpu and not (tensor.is_cuda and _is_gpu_allowed):
        hint = ", and allow_gpu has not been called" if tensor.is_cuda else ""
        return f"the device is {tensor.device.type}{hint}"
    if tensor.layout is not torch.strided or tensor.is_nested:
        return "a tensor is not strided"
    return None


def dtype_obstacle(tensor: Tensor, transposed: bool | None = None) -> str | None:
    """`transposed` is None for an op that is not a convolution."""
    if tensor.dtype is torch.float32:
        return None
    if tensor.dtype not in _DTYPES:
        return f"no kernel takes {dtype_name(tensor)}"
    if tensor.is_cpu and (tensor.dtype, transposed) in _STOCK_HALVES:
        return f"the stock op has this CPU's {dtype_name(tensor)} instructions"
    return None


def mode_obstacle() -> str | None:
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return "a torch.func transform or forward-mode autograd was active"
    if torch.compiler.is_compiling():
        return "it was exported to ONNX" if _is_exporting_to_onnx() else None
    return "it was traced by TorchScript" if torch._C._is_tracing() else None


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_exporting_to_onnx() -> bool:
    return torch.onnx.is_in_onnx_export()


def is_observed(*tensors: Tensor | None) -> bool:
    """Whether something must see each op, so that none may skip the dispatcher."""
    if torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack():
        return True
    return not _PLAIN_TYPES.issuperset(map(type, tensors))


def sizing_for(dynamic: bool) -> Sizing:
    if dynamic:
        return Sizing.ANY
    is_deterministic = torch._C._get_deterministic_algorithms()
    return Sizing.EXACT if is_deterministic else Sizing.ADAPTIVE


def math_for(tensor: Tensor, math: str = "default") -> str:
    """On a GPU, the default follows cuDNN's setting, as the stock op does."""
    if math == "default" and tensor.is_cuda and tensor.dtype is torch.float32:
        cudnn: Any = torch.backends.cudnn
        # Since PyTorch 2.9, the older flag raises if the newer one has been set.
        if hasattr(cudnn, "conv"):
            return "tf32" if cudnn.conv.fp32_precision == "tf32" else "default"
        return "tf32" if cudnn.allow_tf32 else "default"
    return math
