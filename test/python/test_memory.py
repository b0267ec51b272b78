"""Too little memory, and tensors too large for 32-bit indices."""

import mmap
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal
from support import W, X, integers, layer_result, run

import opsmith


def test_failed_allocation_is_an_error_that_passes():
    script = """
        import opsmith, resource

        def attempt(work, spare_megabytes):
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            usual = resource.getrlimit(resource.RLIMIT_AS)
            limit = pages * 4096 + (spare_megabytes << 20)
            resource.setrlimit(resource.RLIMIT_AS, (limit, usual[1]))
            try:
                work()
                return "done"
            except (MemoryError, RuntimeError):
                return "failed"
            finally:
                resource.setrlimit(resource.RLIMIT_AS, usual)

        def use_layer(width):
            x = integers(2, 3, 4, width)
            layer = opsmith.compile(layer_spec(x.shape)).bind(Filter=W)
            assert (layer(Input=x)["Output"] == layer_result(x)).all()

        use_layer(1)
        kernel = opsmith.compile(layer_spec([-1, 3, 4, 5]))
        large = np.broadcast_to(X[:1], (1 << 21, 3, 4, 5))
        outcomes = [
            attempt(lambda: kernel.bind(Input=large), 200),
            attempt(lambda: kernel(Input=large, Filter=W), 200),
            *(attempt(lambda: use_layer(2 + mb), mb) for mb in (0, 1, 8, 200)),
        ]
        attempt(lambda: use_layer(3), 67)
        use_layer(2)
        print(json.dumps(outcomes))
    """
    assert run(script, OMP_NUM_THREADS=1) == [*5 * ["failed"], "done"]


def untouched(elements, dtype):
    """Zeros that take no memory until they are written."""
    try:
        memory = mmap.mmap(-1, elements * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE)
    except OSError:
        pytest.skip("this machine will not promise so much memory")
    return np.frombuffer(memory, dtype)


def test_a_move_counts_past_2_to_the_31():
    rows, columns = 1 << 16, (1 << 15) + 3
    y = untouched(rows * columns, np.int8).reshape(rows, columns)
    row = integers(columns - 1, dtype=np.int8)
    corner = np.broadcast_to(row, (rows - 1, columns - 1))
    opsmith.pad_constant_like(y, corner, pad_value=7, out=y)
    assert_array_equal(y[[0, rows // 2, -2], :-1], corner[:3])
    assert (y[:, -1] == 7).all()
    assert (y[-1] == 7).all()


def test_a_sum_reaches_past_2_to_the_31():
    def spread(like):
        step = (1 << 31) + 5
        memory = untouched(step + like[0].size, like.dtype)
        return as_strided(memory, like.shape, (step * 2, *like.strides[1:]))

    expected = np.ascontiguousarray(layer_result(), np.float16)
    x, y = spread(X.astype(np.float16)), spread(expected)
    x[:] = X
    opsmith.conv2d_transpose(x, W.astype(np.float16), strides=2, out=y)
    assert_array_equal(y, expected)


def test_layouts_that_pack_alike_share_the_bound_weights():
    def mapped_bytes():
        return int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE

    w, x = integers(2048, 4096, 1), integers(2, 4096, 9)
    inputs = {
        "Input": {"shape": x.shape},
        "Filter": {"shape": w.shape, "constant": True},
    }
    layer = opsmith.compile({"op": "conv1d", "inputs": inputs}).bind(Filter=w)
    expected = layer(Input=x)["Output"]
    before = mapped_bytes()
    for spare in range(1, 5):
        spread = np.pad(x, [(0, 0), (0, spare), (0, 0)])[:, :-spare]
        assert_array_equal(layer(Input=spread)["Output"], expected)
    assert mapped_bytes() - before < 3 * w.nbytes
