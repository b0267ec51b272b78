"""The cache on disk, as several processes meet it."""

import struct
from pathlib import Path

import pytest
from support import finish, run, start

import opsmith

#: Prints the compiles and the disk hits that a right result took.
USE_LAYER = """
    import opsmith
    y = opsmith.compile(layer_spec()).bind(Filter=W)(Input=X)["Output"]
    assert (y == layer_result()).all()
    info = opsmith.cache_info()
    print([info["compiles"], info["disk_hits"]])
"""
COMPILED, LOADED = [1, 0], [0, 1]


@pytest.fixture
def use_layer(tmp_path):
    return lambda **more: run(USE_LAYER, OPSMITH_CACHE_DIR=tmp_path, **more)


def test_eight_processes_fill_one_cache(tmp_path):
    folder = tmp_path / "new" / "cache"
    for process in [start(USE_LAYER, OPSMITH_CACHE_DIR=folder) for _ in range(8)]:
        assert finish(process) in (COMPILED, LOADED)
    assert len(list(folder.rglob("*.opsmith-kernel*"))) == 1
    assert run(USE_LAYER, OPSMITH_CACHE_DIR=folder) == LOADED


def test_a_damaged_entry_is_replaced(tmp_path, use_layer):
    assert use_layer() == COMPILED
    (entry,) = tmp_path.rglob("*.opsmith-kernel")
    entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    assert use_layer() == COMPILED
    assert use_layer() == LOADED


def test_another_build_loads_none_of_this_ones_kernels(tmp_path, use_layer):
    maps = Path("/proc/self/maps").read_text().split()
    library = Path(next(word for word in maps if word.endswith("/libopsmith.so")))
    code = bytearray(library.read_bytes())
    build_id = code.index(struct.pack("I4s", 3, b"GNU")) + 8
    code[build_id] ^= 1
    (tmp_path / library.name).write_bytes(code)

    assert use_layer() == COMPILED
    assert use_layer(LD_PRELOAD=tmp_path / library.name) == COMPILED
    assert use_layer() == LOADED


def test_the_tests_themselves_use_no_disk(tmp_path):
    assert opsmith.cache_info()["disk_hits"] == 0
    assert run(USE_LAYER, HOME=tmp_path, XDG_CACHE_HOME=tmp_path) == COMPILED
    assert not list(tmp_path.iterdir())
