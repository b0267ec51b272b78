"""What was measured, as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median

from bench.contenders import OURS


@dataclass
class Result:
    """One case. A contender that lacks the op or the dtype has no time."""

    name: str
    #: The time and the label of each contender's fastest correct variant.
    seconds: dict[str, float] = field(default_factory=dict)
    variants: dict[str, str] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)
    floor_seconds: float | None = None
    compile_seconds: float | None = None

    def record(self, contender: str, label: str, seconds: float) -> None:
        if seconds < self.seconds.get(contender, float("inf")):
            self.seconds[contender], self.variants[contender] = seconds, label

    def speedup(self, peers: Iterable[str]) -> float | None:
        """How many times faster opsmith is than the fastest of `peers`."""
        times = [self.seconds[peer] for peer in peers if peer in self.seconds]
        return (
            min(times) / self.seconds[OURS] if times and OURS in self.seconds else None
        )

    def over_floor(self) -> float | None:
        if OURS not in self.seconds or not self.floor_seconds:
            return None
        return self.seconds[OURS] / self.floor_seconds


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def number(value: float | None, scale: float = 1) -> str:
    """Gives three significant digits, and more for a large whole number."""
    if value is None:
        return "-"
    value *= scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def family_report(family: str, results: list[Result], contenders: list[str]) -> str:
    peers = [name for name in contenders if name != OURS]
    header = ["Case", *(f"{name} µs" for name in contenders)]
    header += ["Speed-up", "Floor µs", "Over floor", "Compile ms"]
    rows = (
        [
            result.name,
            *(number(result.seconds.get(name), 1e6) for name in contenders),
            number(result.speedup(peers)),
            number(result.floor_seconds, 1e6),
            number(result.over_floor()),
            number(result.compile_seconds, 1e3),
        ]
        for result in results
    )
    table = markdown_table(header, rows)
    return "\n".join([f"### {family}", "", table, "", *_summary(results, peers), ""])


def _summary(results: list[Result], peers: list[str]) -> Iterable[str]:
    def line(title, values, worst, average=geometric_mean, kind="geometric mean"):
        known = [
            (value, r.name) for value, r in zip(values, results, strict=True) if value
        ]
        if known:
            middle, (value, name) = average(v for v, _ in known), worst(known)
            yield f"- {title}: {kind} {number(middle)}, worst {number(value)} ({name})"

    yield from line(
        "Speed-up over the fastest peer", [r.speedup(peers) for r in results], min
    )
    for peer in peers if len(peers) > 1 else ():
        yield from line(f"Over {peer} alone", [r.speedup([peer]) for r in results], min)
    yield from line("Time over the floor", [r.over_floor() for r in results], max)
    milliseconds = [r.compile_seconds and r.compile_seconds * 1e3 for r in results]
    yield from line("Compile ms", milliseconds, max, median, "median")
    for result in results:
        if result.wrong:
            yield f"- **Wrong result** on {result.name}: {', '.join(result.wrong)}"
