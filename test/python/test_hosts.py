"""One process with the frameworks that bring their own LLVM and thread pools."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest
from support import run

SCRIPT = """
    import importlib
    for name in os.environ["ORDER"].split():
        importlib.import_module(name)
        if name == "opsmith":
            # Its LLVM has then run before those that follow are loaded.
            sys.modules[name].compile(layer_spec())
    import jax, numba, opsmith, paddle, torch

    def threads():
        tasks = Path("/proc/self/task").iterdir()
        return {task.name for task in tasks}

    def openmp_libraries():
        maps = Path("/proc/self/maps").read_text().split()
        return {word for word in maps if "omp" in word and ".so" in word}

    def use_the_others():
        assert numba.njit(lambda a: a + 1)(1) == 2
        assert jax.jit(lambda a: a + 1)(1) == 2
        assert float(paddle.ones([512, 512]).sum()) == 512 * 512
        assert float(torch.ones(512, 512).sum()) == 512 * 512

    x = integers(8, 3, 64, 64)
    kinds = [torch.tensor, paddle.to_tensor, jax.numpy.asarray]
    arguments = [(kind(x), kind(W)) for kind in kinds]
    layer = opsmith.compile(layer_spec(x.shape))
    use_the_others()

    before = threads(), openmp_libraries()
    results = [layer(Input=a, Filter=w)["Output"] for a, w in arguments]
    assert threads() <= before[0]
    assert openmp_libraries() == before[1]

    results += [opsmith.conv2d_transpose(a, w, strides=2) for a, w in arguments]
    use_the_others()
    opsmith.wait()
    for y in results:
        assert (np.asarray(y) == layer_result(x)).all()
"""


@pytest.mark.parametrize(
    "order", ["opsmith torch paddle jax numba", "numba jax paddle torch opsmith"]
)
def test_they_work_together_and_no_thread_is_added(order):
    run(SCRIPT, ORDER=order, OMP_NUM_THREADS=2)


def run_bare(script):
    """Unlike `run`, it imports nothing beforehand, not even NumPy."""
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", dedent(script)]
    subprocess.run(command, env=os.environ | variables, check=True, timeout=120)


def test_pytorch_loads_after_opsmith_alone():
    run_bare("""
        import opsmith, torch
        y = opsmith.conv2d(torch.ones(1, 32, 64, 64), torch.ones(32, 32, 1, 1))
        assert (y == 32).all()
    """)


def test_paddle_lends_its_pool_when_it_is_the_first_import():
    run_bare("""
        import paddle, opsmith, os
        y = opsmith.conv2d(paddle.ones([1, 32, 64, 64]), paddle.ones([32, 32, 1, 1]))
        # Paddle itself may hang at exit.
        os._exit(int((y != 32).any()))
    """)
