"""The interpreter exits cleanly, whatever its daemon threads are doing."""

import signal

import pytest
from support import run, start

#: Shutdown is drawn out, so that each thread asks for the GIL during it.
EXIT_AMID_WORK = """
    import itertools, threading, time
    import opsmith

    def copy_spec(length):
        inputs = {{"X": {{"shape": [length]}}}}
        return {{"op": "transpose", "inputs": inputs, "attrs": {{"axis": [0]}}}}

    class Slow:
        "An array and a number whose Python code gives up the GIL."

        def __dlpack__(self, **options):
            time.sleep(0.01)
            return X.__dlpack__(**options)

        def tolist(self):
            time.sleep(0.01)
            return 2

    class Lingering:
        def __del__(self, sleep=time.sleep):
            sleep(0.3)

    def repeat(started):
        for n in itertools.count(1):
            started.set()
            {work}

    {prepare}
    sys.modules["lingering"] = Lingering()
    for _ in range(4):
        started = threading.Event()
        threading.Thread(target=repeat, args=[started], daemon=True).start()
        started.wait()
    time.sleep(0.1)
"""

WORK = {
    "call": "opsmith.conv2d_transpose(X, W, strides=2)",
    "compile": "opsmith.compile(copy_spec(n))",
    "first_call": "opsmith.conv2d_transpose(X, W, strides=n)",
    "bind": "opsmith.compile(layer_spec()).bind(Filter=W)",
    "wait": "opsmith.compile(copy_spec(n), quick=True); opsmith.wait()",
    "tune": "opsmith.tune(layer_spec(), 1e6, progress=lambda _: time.sleep(0.01))",
    "array_in_python": "opsmith.conv2d_transpose(Slow(), W)",
    "setting_in_python": "opsmith.conv2d_transpose(X, W, strides=Slow())",
}


@pytest.mark.parametrize("work", WORK)
def test_the_status_is_zero(work):
    run(EXIT_AMID_WORK.format(prepare="", work=WORK[work]))


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (8, 3, 256, 256)])
def test_the_status_is_zero_with_pytorch_tensors(shape):
    prepare = f"import torch; X, W = torch.ones{shape}, torch.tensor(W)"
    run(EXIT_AMID_WORK.format(prepare=prepare, work=WORK["call"]))


@pytest.mark.parametrize(
    "terminate_when",
    [
        "thread = threading.Thread(target=terminate); thread.start(); thread.join()",
        "sys.modules['doomed'] = type('Doomed', (), {'__del__': terminate})()",
    ],
    ids=["on_a_thread", "in_the_shutdown"],
)
def test_any_other_terminate_still_aborts(terminate_when):
    script = f"""
        import ctypes, opsmith, threading
        terminate = ctypes.CDLL("libstdc++.so.6")._ZSt9terminatev
        {terminate_when}
    """
    with start(script) as process:
        try:
            assert process.wait(timeout=300) == -signal.SIGABRT
        finally:
            process.kill()
