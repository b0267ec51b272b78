"""Times the models in examples/models, stock against optimized."""

from __future__ import annotations

import argparse
import contextlib
import copy
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch.nn.utils import parametrize

import opsmith
from bench.report import markdown_table
from bench.timing import MIN_SAMPLES, elapsed

MODELS = ("dcgan", "hifigan", "unet", "segnet", "dbnet")
MODES = ("frozen", "channels-last", "unfrozen", "training")
#: Relative L2 errors. A gradient jumps wherever rounding tips a ReLU or a maximum.
BOUND, GRADIENT_BOUND = 1e-3, 0.1
WARM_UP_PASSES = 2
THREADS = torch.get_num_threads()

#: Runs every input through one model, and returns the results or the gradients.
Pass = Callable[[], list]


def passes_for(name: str, mode: str, size: int | None) -> tuple[Pass, Pass] | None:
    """Returns the stock pass and ours, checked, or None if there is no such mode."""
    example = importlib.import_module(f"examples.models.{name}")
    inputs = example.inputs(*[size] if size else [])
    is_paddle, is_frozen = name == "dbnet", mode in ("frozen", "channels-last")
    if mode != "channels-last":
        stock = example.build()
    elif is_paddle:
        stock = example.build("NHWC")
        inputs = [x.transpose([0, 2, 3, 1]).contiguous() for x in inputs]
    elif inputs[0].ndim == 4:
        stock = example.build().to(memory_format=torch.channels_last)
        inputs = [x.contiguous(memory_format=torch.channels_last) for x in inputs]
    else:
        return None

    stock.train(mode == "training")
    if is_frozen and not is_paddle:
        # As is usual for inference, so that only the kernels are compared.
        for layer in filter(parametrize.is_parametrized, list(stock.modules())):
            parametrize.remove_parametrizations(layer, "weight")
    options = {"freeze": True, "example_inputs": inputs[0]} if is_frozen else {}
    ours = example.optimize(copy.deepcopy(stock), **options)
    run = train if mode == "training" else infer
    framework = sys.modules["paddle" if is_paddle else "torch"]
    if is_paddle:
        # It would take one thread, while our kernels follow PyTorch's pool.
        framework.base.core.set_num_threads(THREADS)
    passes = [partial(run, framework, model, inputs) for model in (stock, ours)]
    shares = mode == "training" and not is_paddle
    with same_winners(stock, ours) if shares else contextlib.nullcontext():
        expected = passes[0]()
        found = error(passes[1](), expected)
    bound = GRADIENT_BOUND if mode == "training" else BOUND
    if not found <= bound:
        sys.exit(f"bench/run: {name}, {mode}: the error is {found:.2g}, above {bound}")
    return passes[0], passes[1]


def same_winners(stock, ours) -> contextlib.ExitStack:
    """Makes our model's max pools pick the indices that the stock one just did.

    Rounding decides a near tie, and unpooling then moves that value by a pixel.
    So even stock's gradient can be 27% away from its own in float64.
    """
    winners, hooks = [], contextlib.ExitStack()

    def record(_pool, _inputs, result):
        winners.append(result[1])

    def replay(_pool, inputs, _result):
        indices = winners.pop(0)
        values = inputs[0].flatten(2).gather(2, indices.flatten(2))
        return values.view(indices.shape), indices

    for model, hook in (stock, record), (ours, replay):
        for module in model.modules():
            if getattr(module, "return_indices", False):
                hooks.enter_context(module.register_forward_hook(hook))
    return hooks


def infer(framework, model, inputs: list) -> list:
    with framework.no_grad():
        return [model(x) for x in inputs]


def train(framework, model, inputs: list) -> list:
    grad = torch.autograd.grad if framework is torch else framework.grad
    trainable = [weight for weight in model.parameters() if weight.requires_grad]
    return [g for x in inputs for g in grad(model(x).square().mean(), trainable)]


def error(actual: list, expected: list) -> float:
    actual, expected = (
        torch.cat([torch.from_numpy(t.numpy()).flatten() for t in tensors]).double()
        for tensors in (actual, expected)
    )
    return float(torch.dist(actual, expected) / expected.norm())


def compare(stock: Pass, ours: Pass, seconds: float) -> tuple[float, float]:
    """Returns the two median times. They take turns, so that noise hits both."""
    # Hot kernels are compiled again in the background.
    for _ in range(WARM_UP_PASSES):
        ours()
        opsmith.wait()
    pairs, deadline = [], time.perf_counter() + seconds
    while len(pairs) < MIN_SAMPLES or time.perf_counter() < deadline:
        pairs.append((elapsed(stock), elapsed(ours)))
    return tuple(map(statistics.median, zip(*pairs, strict=True)))


def measure(name: str, mode: str, size: int | None, seconds: float) -> str:
    passes = passes_for(name, mode, size)
    if passes is None:
        return "-"
    before, after = compare(*passes, seconds)
    return f"{before / after:.2f}x ({before * 1e3:.0f} to {after * 1e3:.0f} ms)"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run models", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=MODELS, default=MODELS, help="these models")
    add("--modes", nargs="+", choices=MODES, default=MODES, help="these columns")
    add("--size", type=int, help="the batch, length or side, in place of the usual")
    add("--seconds", type=float, default=2, help="for each cell")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    cell = partial(measure, size=arguments.size, seconds=arguments.seconds)
    rows = (
        [name, *(cell(name, m) for m in arguments.modes)] for name in arguments.only
    )
    print(markdown_table(["Model", *map(str.capitalize, arguments.modes)], rows))


if __name__ == "__main__":
    main()
