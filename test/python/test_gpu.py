"""The simulator, and a GPU's arrays as far as mocks can show."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from support import ROOT, W, X, layer_result, layer_spec

import opsmith

BUILD = Path(opsmith.__file__).parents[2]


def test_the_simulator_takes_the_hosts_arrays():
    layer = opsmith.compile(layer_spec(), "sim:sm_90").bind(Filter=W)
    np.testing.assert_array_equal(layer(Input=X)["Output"], layer_result())
    opsmith.synchronize()


def call_on_the_mock():
    import mock_cupy as cupy
    import pytest

    sys.modules["cupy"] = cupy
    x, w = cupy.Array(X.shape, device=1), cupy.Array(W.shape, device=1)
    y = opsmith.conv2d_transpose(x, w, strides=2)
    assert (y.device, y.memory.shape) == (1, layer_result().shape)
    assert cupy.pending_work(1) > cupy.pending_work(0) == 0
    opsmith.synchronize()
    assert cupy.pending_work(1) == 0

    layer = opsmith.compile(layer_spec()).bind(Filter=w)
    assert layer.target == "cuda"
    assert layer(Input=x, out=y)["Output"] is y
    assert cupy.pending_work(1) > 0
    with pytest.raises(opsmith.Error, match='a kernel for "cuda" takes'):
        opsmith.compile(layer_spec(), "cpu")(Input=x, Filter=w)


def test_results_follow_the_device_and_stream_of_the_inputs():
    """In a process of its own, which must find the mock before any driver."""
    subprocess.run(
        [sys.executable, "-c", "import test_gpu; test_gpu.call_on_the_mock()"],
        cwd=Path(__file__).parent,
        env=os.environ | {"MOCK_DRIVER": str(BUILD / "test/cuda/libcuda.so.1")},
        check=True,
    )


def test_the_hardware_check_runs_on_the_simulator(tmp_path):
    path = tmp_path / "tiny.json"
    path.write_text(json.dumps([layer_spec(name="tiny")]))
    options = ["--target", "sim:sm_80", "--seconds", "0", "-k", "^(tiny|transpose)$"]
    report = subprocess.check_output(
        [sys.executable, "-m", "bench.gpu", path, *options, "--precision", "tf32"],
        cwd=ROOT,
        text=True,
    )
    assert "### tiny, tf32" in report
    assert "Speed-up over the fastest peer" in report
