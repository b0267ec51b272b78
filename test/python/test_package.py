import os
import subprocess
import sys
from pathlib import Path

import pytest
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
def installed(tmp_path_factory):
    """Installs the wheel, from the build folder so that nothing compiles twice."""
    target, build = tmp_path_factory.mktemp("site"), Path(opsmith.__file__).parents[2]
    if not (build / "CMakeCache.txt").exists():
        pytest.skip("opsmith was not imported from a build folder")
    output_of(
        *(sys.executable, "-m", "pip", "install", ROOT, "--target", target),
        *("--no-build-isolation", "--no-deps", f"-Cbuild-dir={build}"),
        "-Ccmake.define.OPSMITH_BUILD_TESTS=ON",
    )
    return {"cwd": target, "env": os.environ | {"PYTHONPATH": str(target)}}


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
