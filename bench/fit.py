"""Times the cost model's candidates on many layers, and fits its prices to them."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import opsmith
from bench import layers
from bench.case import Case
from bench.contenders import ours
from bench.timing import interleaved_seconds

PRICES = Path(__file__).parents[1] / "compiler/schedule/cpu/Prices.def"
FAMILIES = ["conv_transpose", "conv_transpose_grad", "conv"]
CYCLES_PER_SECOND = 3.6e9
#: How firmly a price stays what it was, against the error of one schedule.
INERTIA = 4.0


def one_step_specs(count: int, seed: int) -> Iterator[dict]:
    for family in FAMILIES:
        for spec in layers.draw(family, count, seed):
            if not family.endswith("_grad"):
                yield spec
                continue
            for output in ("Input@GRAD", "Filter@GRAD"):
                yield spec | {"outputs": [output]}


def distinct_candidates(spec: dict, count: int) -> list[dict]:
    """The best, half of them of different register tiles or transforms."""
    listed = json.loads(opsmith.compile(spec).emit("candidates"))
    by_tile = {}
    for candidate in listed:
        fields = r"(?:registers|lanes|toom_cook) = [\[{].*?[\]}]"
        by_tile.setdefault(str(re.findall(fields, candidate["schedule"])), candidate)
    chosen = list(by_tile.values())[: count // 2]
    rest = [candidate for candidate in listed if candidate not in chosen]
    return chosen + rest[:: max(1, len(rest) // count)][: count - len(chosen)]


def calls_of(spec: dict, candidates: list[dict]) -> list[Callable[[], object]]:
    case = Case(spec, "cpu")
    outputs = list(opsmith.compile(spec)(**case.inputs).values())
    specs = (spec | {"options": {"schedule": each["schedule"]}} for each in candidates)
    return [ours.call_with(each, case, outputs) for each in specs]


def loss_of_choice(layers_timed: list[list[dict]], prices: np.ndarray) -> float:
    """The time of the schedule with the least price, over that of the fastest."""
    losses = [
        min(timed, key=lambda each: prices @ each["work"])["seconds"]
        / min(each["seconds"] for each in timed)
        for timed in layers_timed
    ]
    return float(np.exp(np.mean(np.log(losses))))


def fit(layers_timed: list[list[dict]], prices: np.ndarray) -> np.ndarray:
    """What counts is the order of a layer's schedules, above all of its fast ones."""
    rows = [each for timed in layers_timed for each in timed]
    work = np.array([each["work"] for each in rows])
    measured = np.log([each["seconds"] * CYCLES_PER_SECOND for each in rows])
    layer = np.repeat(range(len(layers_timed)), [*map(len, layers_timed)])
    fastest = np.log([min(e["seconds"] for e in timed) for timed in layers_timed])
    weights = np.exp(fastest[layer] + np.log(CYCLES_PER_SECOND) - measured)

    def layer_mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(layer, values) / np.bincount(layer, weights))[layer]

    change = np.zeros_like(prices)
    for step in np.geomspace(0.05, 0.001, 2000):
        trial = prices * np.exp(change)
        error = np.log(work @ trial) - measured
        error -= layer_mean(weights * error)
        # A slow schedule that passes for fast is as bad as the reverse.
        slope = np.where(error < 0, 1, weights) * error / np.hypot(error, 0.1)
        slope -= weights * layer_mean(slope)
        change -= step * np.sign(
            slope / (work @ trial) @ work * trial + INERTIA * change
        )
    # Only ratios were fitted, so the price of a multiplication sets the scale.
    return prices * np.exp(change - change[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run fit", description=__doc__)
    parser.add_argument("--layers", type=int, default=60, help="of each family")
    parser.add_argument("--candidates", type=int, default=12, help="of each layer")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help=f"update {PRICES.name}")
    arguments = parser.parse_args()

    specs = list(one_step_specs(arguments.layers, arguments.seed))
    layers_timed = []
    for spec in specs:
        candidates = distinct_candidates(spec, arguments.candidates)
        times = interleaved_seconds(calls_of(spec, candidates), 0.03)
        layers_timed.append(
            [each | {"seconds": t} for each, t in zip(candidates, times, strict=True)]
        )
    named = dict(re.findall(r"^PRICE\((\w+), (.+)\)", PRICES.read_text(), re.MULTILINE))
    before = np.array(list(named.values()), dtype=float)
    after = fit(layers_timed, before)
    lines = [f"PRICE({n}, {p:.3g})\n" for n, p in zip(named, after, strict=True)]
    print(*lines, sep="", end="")
    for label, prices in (("before", before), ("after", after)):
        loss = loss_of_choice(layers_timed, prices)
        print(f"The chosen schedule over the fastest, {label}: {loss:.3f}")
    if arguments.write:
        PRICES.write_text(
            PRICES.read_text().split("\nPRICE")[0] + "\n" + "".join(lines)
        )


if __name__ == "__main__":
    main()
