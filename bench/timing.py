"""The one way in which a call is timed."""

import statistics
import time
from collections.abc import Callable, Sequence

#: Quick calls are timed in batches this long, so that the clock costs nothing.
BATCH_SECONDS = 100e-6
MIN_SAMPLES = 3


def elapsed(call: Callable[[], object], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def _samples(
    call: Callable[[], object], repeats: int, seconds: float, least: int
) -> list[float]:
    samples, deadline = [], time.perf_counter() + seconds
    while len(samples) < least or time.perf_counter() < deadline:
        samples.append(elapsed(call, repeats))
    return samples


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    """Warms `call` up for a fifth of `seconds`, and times it for the rest."""
    repeats = max(1, int(BATCH_SECONDS / min(_samples(call, 1, seconds / 5, 1))))
    return statistics.median(_samples(call, repeats, seconds * 4 / 5, MIN_SAMPLES))


def interleaved_seconds(
    calls: Sequence[Callable[[], object]], seconds: float
) -> list[float]:
    """Times each call for `seconds` in short turns, so that noise hits all alike."""
    turns, samples = 4, [[] for _ in calls]
    for _ in range(turns):
        for call, own in zip(calls, samples, strict=True):
            call()
            own += _samples(call, 1, seconds / turns, 1)
    return [statistics.quantiles(own, n=4)[0] for own in samples]
