"""As much of CuPy as opsmith uses, on the mock of the CUDA driver.

The mock runs no kernel here, so the arrays have addresses but no values.
"""

import contextlib
import ctypes
import os
from types import SimpleNamespace

import numpy as np

driver = ctypes.CDLL(os.environ["MOCK_DRIVER"])
driver.mockCreateStream.restype = ctypes.c_void_p
streams = [driver.mockCreateStream(device) for device in range(2)]
current_device = [0]

#: Where a DLTensor has its device, and DLPack's number for CUDA.
DEVICE_OFFSET, CUDA = 8, 2
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def pending_work(device):
    return driver.mockPendingWork(ctypes.c_void_p(streams[device]))


class Array:
    __module__ = "cupy"

    def __init__(self, shape, dtype="float32", device=None):
        self.memory = np.empty(shape, dtype)
        self.device = current_device[-1] if device is None else device

    def __dlpack__(self, *, stream=None, **_):
        assert stream == -1, "any other stream makes CuPy wait for an event"
        capsule = self.memory.__dlpack__()
        place = _pointer_of(capsule, b"dltensor") + DEVICE_OFFSET
        (ctypes.c_int32 * 2).from_address(place)[:] = CUDA, self.device
        return capsule


@contextlib.contextmanager
def _use_device(device):
    current_device.append(device)
    yield
    current_device.pop()


empty = Array
cuda = SimpleNamespace(
    Device=_use_device,
    get_current_stream=lambda device: SimpleNamespace(ptr=streams[device]),
)
