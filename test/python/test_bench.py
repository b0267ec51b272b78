"""The benchmarks check each contender before they time it. No time matters here."""

import json
import subprocess
import sys

from support import ROOT


def test_every_contender_agrees_on_a_random_layer_of_each_family(tmp_path):
    path = tmp_path / "results.json"
    options = ["--random", "1", "--seconds", "0", "--json", path]
    subprocess.run([sys.executable, "-m", "bench", *options], cwd=ROOT, check=True)
    families = json.loads(path.read_text())
    assert families.keys() == {
        file.stem for file in ROOT.glob("bench/workloads/*.json")
    }
    for (result,) in families.values():
        assert result["wrong"] == []
        assert result["seconds"].keys() >= {"opsmith", "pytorch"}
