"""What a server does to its libraries: fork, pickle, and run for a long time."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import W, X, layer_result, layer_spec, run

import opsmith

#: A child that hangs ends by its alarm. The layer is large enough for threads.
FORKING = """
    import ctypes, signal, threading

    def use_layer(width):
        import opsmith
        x = integers(8, 3, 64, width)
        y = opsmith.compile(layer_spec(x.shape))(Input=x, Filter=W)["Output"]
        assert (y == layer_result(x)).all()

    def in_child(work):
        if (child := os.fork()) == 0:
            signal.alarm(60)
            work()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0

    def use_gnu_pool():
        gomp = ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)
        gomp.GOMP_parallel(gomp.omp_get_thread_num, None, 0, 0)
"""


@pytest.fixture
def run_forking():
    """GNU's pool hangs in a child. Python environments often swap it for LLVM's."""
    gnu = "/usr/lib/x86_64-linux-gnu/libgomp.so.1"
    return lambda script: run(FORKING + script, LD_PRELOAD=gnu, OMP_NUM_THREADS=2)


@pytest.mark.parametrize(
    "before", ["use_layer(64)", "import opsmith; use_gnu_pool()", "use_gnu_pool()"]
)
def test_a_child_works_after_the_pool_was_used(run_forking, before):
    run_forking(f"    {before}; in_child(lambda: use_layer(64))")


def test_a_child_works_after_a_fork_during_a_compile(run_forking):
    run_forking("""
    import opsmith, time
    for width in range(60, 64):
        other = threading.Thread(target=use_layer, args=[width])
        other.start()
        # Forks land at several points of the compile that the child then wants.
        time.sleep(0.004 * (width - 59))
        in_child(lambda: use_layer(width))
        other.join()
    """)


def test_a_bound_kernel_is_unpickled_in_a_fresh_process(tmp_path):
    kernel = opsmith.compile(layer_spec([-1, 3, 4, 5]), "x86-64-v2")
    path = tmp_path / "layer.pickle"
    path.write_bytes(pickle.dumps(kernel.bind(Filter=np.asfortranarray(W))))
    script = """
        import pickle
        layer = pickle.loads(Path(os.environ["PICKLE"]).read_bytes())
        assert (layer(Input=X)["Output"] == layer_result()).all()
        print(json.dumps(layer.target))
    """
    assert run(script, PICKLE=path) == "x86-64-v2"


def test_a_copy_keeps_what_is_bound_and_what_is_not():
    unbound = copy.deepcopy(opsmith.compile(layer_spec()))
    assert_array_equal(unbound(Input=X, Filter=W)["Output"], layer_result())
    inputs = {"X": {"shape": [-1]}, "Y": {"shape": [2]}}
    pad = opsmith.compile({"op": "pad_constant_like", "inputs": inputs})
    lent = copy.deepcopy(pad.bind(X=np.ones(3, np.float32)))
    assert lent(Y=np.ones(2, np.float32))["Out"].tolist() == [1, 1, 0]


def test_memory_and_disk_stay_flat_over_many_kernels(tmp_path):
    script = """
        import opsmith

        def compile_many(lengths):
            for length in lengths:
                spec = {"inputs": {"X": {"shape": [length]}}, "attrs": {"axis": [0]}}
                opsmith.compile(spec | {"op": "transpose"})
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            return pages * 4096, len(Path("/proc/self/maps").read_text().splitlines())

        warm, later = compile_many(range(1, 200)), compile_many(range(200, 500))
        print([later[0] - warm[0], later[1] - warm[1]])
    """
    more_bytes, more_maps = run(script, OPSMITH_CACHE_MB=1, OPSMITH_CACHE_DIR=tmp_path)
    # A kernel that stayed would take at least a page of code.
    assert more_bytes < 300 * 4096
    assert more_maps < 100
    assert 0 < sum(file.stat().st_size for file in tmp_path.glob("*/*")) <= 1 << 20


def test_kernels_share_their_mappings():
    script = """
        import opsmith

        def count_mappings():
            return len(Path("/proc/self/maps").read_text().splitlines())

        def compile_many(widths):
            specs = [layer_spec([1, 3, 1, width]) for width in widths]
            return [opsmith.compile(spec, quick=True) for spec in specs]

        first, before = compile_many([1]), count_mappings()
        held = compile_many(range(2, 302))
        print(count_mappings() - before)
    """
    assert run(script) < 100
