"""Checks and times every contender on one case."""

from __future__ import annotations

import importlib
import time

import torch
from torch import Tensor

from bench.case import Case, dtype_name
from bench.contenders import MODULES, OURS
from bench.contenders.pytorch import expected_outputs
from bench.report import Result
from bench.timing import median_seconds

#: Relative L2 errors that opsmith promises. The peers promise none, and get more.
BOUNDS = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 1e-2}
PEER_SLACK = 10
#: Outlasts the spinning of an idle OpenMP pool, which bench/run limits.
PAUSE_SECONDS = 0.03


def measure(spec: dict, contenders: list[str], target: str, seconds: float) -> Result:
    case = Case(spec, target)
    result = Result(case.name)
    expected = expected_outputs(case)
    dtype = case.inputs["Input"].dtype if "Filter" in case.inputs else expected[0].dtype
    outputs = [torch.empty(tensor.shape, dtype=dtype) for tensor in expected]
    for name in contenders:
        module = importlib.import_module(f"bench.contenders.{MODULES[name]}")
        if name == OURS:
            result.compile_seconds, result.floor_seconds = module.compile_and_floor(
                case
            )
        bound = BOUNDS[dtype_name(outputs[0])] if "Filter" in case.inputs else 0
        bound *= 1 if name == OURS else PEER_SLACK
        for variant in module.variants(case, outputs):
            pairs = zip(fresh_results(variant, outputs), expected, strict=True)
            if not all(matches(actual, wanted, bound) for actual, wanted in pairs):
                result.wrong.append(f"{name} ({variant.label})")
                continue
            time.sleep(PAUSE_SECONDS)
            result.record(name, variant.label, median_seconds(variant.call, seconds))
    return result


def fresh_results(variant, outputs: list[Tensor]) -> list[Tensor]:
    """Runs a variant, with nothing left in `outputs` of the one before."""
    for output in outputs:
        output.view(-1).view(torch.uint8).fill_(0xFF)
    return variant.results()


def matches(actual: Tensor, expected: Tensor, bound: float) -> bool:
    if actual.shape != expected.shape or not actual.is_contiguous():
        return False
    if bound == 0:
        return torch.equal(*(t.view(-1).view(torch.uint8) for t in (actual, expected)))
    return bool(torch.dist(actual.double(), expected) <= bound * expected.norm())
