"""Replays a call from a CUDA graph, so that the host's time does not count."""

from __future__ import annotations

from collections.abc import Callable

import torch

from bench.timing import median_seconds

#: Autotuning and compiling must be over before a capture.
WARM_UP_CALLS = 3
#: In a timed graph, and graphs before each wait. They hide the cost of both.
CALLS, REPLAYS = 10, 10


class Replay:
    """Where PyTorch's default device is the CPU, it just makes the call."""

    def __init__(self, call: Callable[[], object]):
        self.call = call
        self.is_on_gpu = torch.get_default_device().type == "cuda"
        if self.is_on_gpu:
            for _ in range(WARM_UP_CALLS):
                call()
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                for _ in range(CALLS):
                    self.returned = call()

    def once(self) -> object:
        """Returns what the call does."""
        if not self.is_on_gpu:
            return self.call()
        self.graph.replay()
        return self.returned

    def seconds(self, budget: float) -> float:
        if not self.is_on_gpu:
            return median_seconds(self.call, budget)

        def batch() -> None:
            for _ in range(REPLAYS):
                self.graph.replay()
            torch.cuda.synchronize()

        return median_seconds(batch, budget) / (CALLS * REPLAYS)
