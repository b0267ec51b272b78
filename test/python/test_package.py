import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import ROOT

import opsmith

EXAMPLE_OUTPUT = """\
[[0.  1.5 3. ]
 [3.  4.5 6. ]
 [6.  7.5 9. ]]
(1, 3, 3, 3)
(1, 5, 5, 3)
(1, 9, 9, 3)
"""


def output_of(*command, **options):
    done = subprocess.run(
        command, text=True, capture_output=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Builds in the build folder, so that nothing compiles twice."""
    folder, build = tmp_path_factory.mktemp("dist"), Path(opsmith.__file__).parents[2]
    if not (build / "CMakeCache.txt").exists():
        pytest.skip("opsmith was not imported from a build folder")
    output_of(
        *(sys.executable, "-m", "pip", "wheel", ROOT, "--wheel-dir", folder),
        *("--no-build-isolation", "--no-deps", f"-Cbuild-dir={build}"),
        "-Ccmake.define.OPSMITH_BUILD_TESTS=ON",
    )
    (path,) = folder.iterdir()
    return path


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    pip = (sys.executable, "-m", "pip")
    output_of(*pip, "install", "--no-deps", "--target", target, wheel)
    return {"cwd": target, "env": os.environ | {"PYTHONPATH": str(target)}}


def test_the_wheel_is_small_and_has_the_notices(wheel):
    assert wheel.stat().st_size < 40_000_000
    notices = set(re.findall(r"\S+\.txt", (ROOT / "NOTICE").read_text()))
    assert notices == {path.name for path in (ROOT / "licenses").iterdir()}
    with zipfile.ZipFile(wheel) as archive:
        names = {Path(name).name for name in archive.namelist()}
    assert names >= {"LICENSE", "NOTICE", *notices}


def test_the_installed_binaries_need_no_llvm_and_no_cuda(installed):
    (module,) = installed["cwd"].glob("opsmith/_core*.so")
    libraries = output_of("ldd", module, "opsmith/bin/opsmith", **installed)
    assert set(re.findall(r"^\tlib([\w+]+)\.so", libraries, re.MULTILINE)) <= {
        *("opsmith", "c", "m", "gcc_s", "stdc++", "z", "zstd")
    }


def test_the_installed_command_writes_a_library_that_runs(installed):
    spec = ROOT / "examples/ahead_of_time.json"
    options = ("--target", "x86-64-v2", "--emit", "lib", "-o", "up.so")
    output_of("bin/opsmith", "compile", spec, *options, **installed)
    output_of("cc", "-I.", spec.with_suffix(".c"), "./up.so", **installed)
    assert output_of("./a.out", **installed) == "1 5 9 7 5 \n"


def test_the_picture_example_interpolates_as_pillow_does(installed):
    output_of(sys.executable, ROOT / "examples/picture.py", "both.png", **installed)
    blocks, enlarged = np.hsplit(np.array(Image.open(installed["cwd"] / "both.png")), 2)
    small = Image.fromarray(blocks[::8, ::8])
    expected = small.resize(enlarged.shape[:2], Image.Resampling.BICUBIC)
    difference = np.abs(enlarged.astype(int) - expected)
    # Pillow rounds and clips between its two passes, and pads otherwise.
    assert difference.mean() < 0.5 < np.abs(enlarged.astype(int) - blocks).mean()


def test_the_installed_package_runs_the_example(installed):
    assert (
        output_of(sys.executable, ROOT / "examples/upsample.py", **installed)
        == EXAMPLE_OUTPUT
    )


def test_the_installed_package_loads_its_own_library_and_no_framework(installed):
    maps = "import opsmith; print(open('/proc/self/maps').read())"
    loaded = output_of(sys.executable, "-c", maps, **installed)
    assert f"{installed['cwd']}/opsmith/lib/libopsmith.so" in loaded
    assert "numpy" not in loaded


def test_the_installed_command_runs(installed):
    spec = ROOT / "examples/specs/upsample.json"
    assert "[1, 64, 128, 128]" in output_of("bin/opsmith", "shapes", spec, **installed)


def test_the_installed_types_check_a_caller(installed):
    caller = (
        "import numpy, opsmith, typing\n"
        "def use(x: numpy.float32) -> None:\n"
        "    typing.assert_type(opsmith.conv2d(x, x, strides=[1, 2]), numpy.float32)\n"
        "    opsmith.conv2d(x, x, stride=2)  # type: ignore[arg-type]\n"
    )
    output_of(sys.executable, "-m", "mypy", "--strict", "-c", caller, **installed)
    output_of(sys.executable, "-m", "mypy", "--strict", "-p", "opsmith", **installed)
