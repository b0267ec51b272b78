"""The benchmarks check each contender before they time it. No time matters here."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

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


def test_the_chart_has_a_point_for_each_case_and_keeps_names_as_text(tmp_path):
    def case(name, **seconds):
        return {"name": name, "seconds": {"opsmith": 1, **seconds}}

    results, chart = tmp_path / "results.json", tmp_path / "chart.svg"
    cases = [case("<b>&\0", pytorch=9, onednn=8), case("slow", pytorch=0.5), case("z")]
    results.write_text(json.dumps({"conv": cases}))
    subprocess.run([ROOT / "bench/run", "chart", results, "-o", chart], check=True)
    svg = ElementTree.parse(chart)
    points = [title.text for title in svg.iterfind(".//{*}circle/{*}title")]
    assert points == ["<b>&  8.00x", "slow 0.50x"]
    assert "2.0x" in [text.text for text in svg.iterfind(".//{*}text")]


def test_fitting_gives_a_price_for_each_kind_of_work():
    options = ["--layers", "1", "--candidates", "4"]
    command = [sys.executable, "-m", "bench.fit", *options]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    stored = (ROOT / "compiler/schedule/cpu/Prices.def").read_text()
    kinds = re.compile(r"^PRICE\((\w+), \d", re.MULTILINE)
    assert kinds.findall(printed) == kinds.findall(stored) != []
