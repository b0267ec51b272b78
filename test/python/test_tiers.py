"""The quick tier, and the thread that replaces its code."""

import pytest
from support import run

#: `counts` gives the compiles of the quick tier and of LLVM, and the disk hits.
PRELUDE = """
    import opsmith, signal

    def use_layer(w=W, x=X):
        assert (opsmith.conv2d_transpose(x, w, strides=2) == layer_result(x, w)).all()

    def counts():
        info = opsmith.cache_info()
        quick = info["quick_compiles"]
        return [quick, info["compiles"] - quick, info["disk_hits"]]

    def keep_the_background_busy():
        layers = [integers(3, channels, 2, 2) for channels in range(3, 9)]
        for w in 130 * layers:
            use_layer(w)
        return layers
"""


@pytest.fixture(scope="module", autouse=True)
def _need_the_quick_tier():
    script = "    use_layer(); print(counts())"
    if run(PRELUDE + script, OPSMITH_TIER="quick")[0] == 0:
        pytest.skip("there is no quick tier for this CPU")


def test_a_hot_kernel_is_swapped_under_its_bound_weights():
    script = """
    layer = opsmith.compile(layer_spec(), quick=True).bind(Filter=W)
    assert counts() == [1, 0, 0]
    assert opsmith.cache_info()["unoptimised"] == 1
    while opsmith.cache_info()["unoptimised"]:
        assert (layer(Input=X)["Output"] == layer_result()).all()
    assert (layer(Input=X)["Output"] == layer_result()).all()
    print(counts())
    """
    assert run(PRELUDE + script) == [1, 1, 0]


def test_compile_optimises_what_the_quick_tier_made():
    script = """
    opsmith.compile(layer_spec(), quick=True)
    opsmith.compile(layer_spec())
    print(counts())
    """
    assert run(PRELUDE + script) == [1, 1, 0]


def test_after_wait_a_second_process_compiles_nothing(tmp_path):
    cold = PRELUDE + "    opsmith.compile(layer_spec(), quick=True)"
    run(cold, OPSMITH_CACHE_DIR=tmp_path)
    assert not list(tmp_path.iterdir()), "quick code must not be stored"

    script = """
    for width in [*range(2, 9), *70 * [8]]:
        use_layer(x=integers(2, 3, 4, width))
    opsmith.wait()
    print(counts())
    """
    # Three shapes of their own, the open kernel, and the hot shape's.
    assert run(PRELUDE + script, OPSMITH_CACHE_DIR=tmp_path) == [4, 5, 0]
    assert run(PRELUDE + script, OPSMITH_CACHE_DIR=tmp_path) == [0, 0, 5]


def test_a_pinned_tier_is_the_only_one(tmp_path):
    script = """
    use_layer()
    opsmith.compile(layer_spec())
    opsmith.wait()
    print(counts())
    """
    for tier, expected in [("llvm", [0, 2, 0]), ("quick", [2, 0, 0])]:
        variables = {"OPSMITH_TIER": tier, "OPSMITH_CACHE_DIR": tmp_path}
        assert run(PRELUDE + script, **variables) == expected


def test_a_child_takes_over_the_background_compiles():
    script = """
    layers = keep_the_background_busy()
    if (child := os.fork()) == 0:
        signal.alarm(120)
        opsmith.wait()
        for w in layers:
            use_layer(w)
        os._exit(counts() != [6, 6, 0])
    assert os.waitpid(child, 0)[1] == 0
    """
    run(PRELUDE + script)


def test_exit_does_not_wait_for_the_background(tmp_path):
    script = """
    kernels = [
        opsmith.compile(layer_spec([2, 3, 4, width + 1]), quick=True)
        for width in range(100)
    ]
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    signal.setitimer(signal.ITIMER_REAL, 0.005)
    opsmith.wait()
    """
    run(PRELUDE + script, OPSMITH_CACHE_DIR=tmp_path)
    assert len(list(tmp_path.rglob("*.opsmith-kernel"))) < 100
