"""Draws the speed-up of every case over its fastest peer, one row a family."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from statistics import geometric_mean
from xml.etree.ElementTree import Element, SubElement, tostring

from bench.contenders import OURS
from bench.report import Result

TITLES = {
    "conv_transpose": "Transposed convolution",
    "conv_transpose_grad": "Its gradients",
    "conv": "Plain convolution",
    "inception": "Inception",
    "transpose": "Transpose",
    "unpool": "Unpool",
    "pad": "Pad",
}
PEERS = {"onednn": "oneDNN", "pytorch": "PyTorch", "onnxruntime": "ONNX Runtime"}
LEFT, WIDTH, TOP, ROW, RADIUS = 180, 580, 64, 48, 3.5
FASTER, SLOWER, INK, GRID = "#1f66b0", "#c4452d", "#222", "#ddd"


def read_results(paths: list[Path]) -> dict[str, list[Result]]:
    """Keeps the cases that both opsmith and a peer ran, in the order of TITLES."""
    families: dict[str, list[Result]] = {family: [] for family in TITLES}
    for path in paths:
        for family, rows in json.loads(path.read_text()).items():
            results = (Result(**row) for row in rows)
            families.setdefault(family, []).extend(
                result for result in results if result.speedup(PEERS)
            )
    return {family: results for family, results in families.items() if results}


def spread(positions: list[float]) -> list[float]:
    """Gives each point the offset from its row that keeps it clearest of the rest."""
    placed: list[tuple[float, float]] = []
    offsets = sorted((step * RADIUS for step in range(-5, 6)), key=abs)
    for x in positions:

        def room(y: float, x: float = x) -> float:
            return min([2 * RADIUS, *(math.dist((x, y), other) for other in placed)])

        placed.append((x, max(offsets, key=room)))
    return [y for _, y in placed]


class Chart:
    def __init__(self, families: dict[str, list[Result]]) -> None:
        results = [result for family in families.values() for result in family]
        octaves = [math.log2(result.speedup(PEERS)) for result in results]
        self.first = min(math.floor(min(octaves)), -1)
        self.last = max(math.ceil(max(octaves)), 1)
        self.bottom = TOP + ROW * len(families)
        self.svg = Element(
            "svg",
            {"font-family": "sans-serif", "font-size": "13", "fill": INK},
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {LEFT + WIDTH + 80} {self.bottom + 32}",
            width=str(LEFT + WIDTH + 80),
        )
        self.add("rect", width="100%", height="100%", fill="white")
        peers = [PEERS[p] for p in PEERS if any(p in r.seconds for r in results)]
        title = f"Speed-up of {OURS} over the fastest of {', '.join(peers)}"
        self.add("text", title, x=16, y=24, font_size=15, font_weight="bold")
        legend = "A point is one layer. The bar and the figure are the geometric mean."
        self.add("text", legend, x=16, y=44)
        self.draw_axis()
        for row, (family, members) in enumerate(families.items()):
            self.draw_row(TITLES.get(family, family), members, TOP + ROW * (row + 0.5))

    def add(self, tag: str, text: str | None = None, **attributes: object) -> Element:
        element = SubElement(self.svg, tag)
        element.text = text and printable(text)
        for name, value in attributes.items():
            shown = f"{value:.1f}" if isinstance(value, float) else str(value)
            element.set(name.replace("_", "-"), shown)
        return element

    def place(self, speedup: float) -> float:
        octaves = self.last - self.first
        return LEFT + WIDTH * (math.log2(speedup) - self.first) / octaves

    def draw_axis(self) -> None:
        for octave in range(self.first, self.last + 1):
            x, colour = self.place(2**octave), GRID if octave else INK
            self.add("line", x1=x, x2=x, y1=TOP, y2=self.bottom, stroke=colour)
            label = f"{2**octave:g}x"
            self.add("text", label, x=x, y=self.bottom + 18, text_anchor="middle")

    def draw_row(self, title: str, results: list[Result], y: float) -> None:
        self.add("text", title, x=LEFT - 12, y=y + 4, text_anchor="end")
        speedups = [result.speedup(PEERS) for result in results]
        offsets = spread([self.place(speedup) for speedup in speedups])
        for result, speedup, offset in zip(results, speedups, offsets, strict=True):
            point = self.add(
                "circle",
                cx=self.place(speedup),
                cy=y + offset,
                r=RADIUS,
                fill=FASTER if speedup >= 1 else SLOWER,
                opacity=0.7,
            )
            SubElement(point, "title").text = printable(f"{result.name} {speedup:.2f}x")
        mean = geometric_mean(speedups)
        x = self.place(mean)
        self.add("line", x1=x, x2=x, y1=y - 19, y2=y + 19, stroke=INK, stroke_width=3)
        right = LEFT + WIDTH + 24
        self.add("text", f"{mean:.1f}x", x=right, y=y + 4, font_weight="bold")


def printable(text: str) -> str:
    """XML cannot hold control characters, and ElementTree lets them through."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run chart", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="from bench/run --json")
    parser.add_argument("-o", required=True, type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    if arguments.o.resolve() in (path.resolve() for path in arguments.results):
        parser.error(f"-o {arguments.o} is one of the results; name another file")
    try:
        families = read_results(arguments.results)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        parser.error(f"the results must be files from bench/run --json: {error}")
    if not families:
        parser.error("no case has a time of both opsmith and a peer")
    arguments.o.write_bytes(tostring(Chart(families).svg) + b"\n")


if __name__ == "__main__":
    main()
