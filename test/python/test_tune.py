import pytest
from support import layer_spec, run

import opsmith

pytestmark = pytest.mark.filterwarnings("ignore:no record was stored")


def test_the_next_compile_in_the_process_takes_the_record(tmp_path):
    script = """
        import opsmith
        spec = layer_spec([-1, 3, 4, 5])
        opsmith.compile(spec)
        report = opsmith.tune(spec, seconds=0.2, shapes={"Input": X.shape})
        assert report["tuned_seconds"] <= report["untuned_seconds"]
        assert report["wrong"] == 0
        assert opsmith.cache_info()["compiles"] == 1, "candidates must not be cached"

        kernel = opsmith.compile(spec)
        assert opsmith.cache_info()["compiles"] == 2
        assert report["schedule"] in kernel.explain()
        assert (kernel(Input=X, Filter=W)["Output"] == layer_result()).all()
    """
    run(script, OPSMITH_CACHE_DIR=tmp_path)


def test_a_winner_that_cannot_be_stored_is_still_returned():
    with pytest.warns(UserWarning, match="OPSMITH_CACHE_DIR"):
        report = opsmith.tune(layer_spec(), seconds=0)
    assert report["record"] is None
    opsmith.compile(layer_spec(options={"schedule": report["schedule"]}))


def test_an_interrupt_ends_the_search():
    def interrupt(progress):
        if progress["timed"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        opsmith.tune(layer_spec(), seconds=1e6, progress=interrupt)


@pytest.mark.parametrize(
    ("spec", "arguments", "words"),
    [
        (layer_spec(), {"seconds": float("nan")}, "seconds is nan"),
        (layer_spec([-1, 3, 4, 5]), {}, "-1 extents must be filled in"),
        (layer_spec(), {"shapes": {"Input": [9]}}, "Input has the shape"),
        (layer_spec(options={"schedule": "[]"}), {}, "options.schedule is set"),
    ],
)
def test_a_bad_request_is_refused(spec, arguments, words):
    with pytest.raises(opsmith.Error, match=words):
        opsmith.tune(spec, **arguments)
