"""Scores assert_computes on PyTorch's own operator samples, beside assert_close against float64.

python scripts/opinfo_scores.py SEED SAMPLES_PER_OPERATOR [PATTERN]
"""

import collections
import itertools
import re
import sys
import types
import unittest
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import gemmguard

# The samples' module imports this for a base class, and conda-forge does not have it.
sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))  # type: ignore[arg-type]

# Their results are unwritten memory, or come from a seed that the wrapper sets.
UNDEFINED = re.compile(r"empty|resize|as_strided")


class Narrowed(TorchDispatchMode):
    """Rounds the result of one step, counted among those that it changes, to BF16."""

    def __init__(self, step: int) -> None:
        super().__init__()
        self.step, self.steps = step, 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        first = next(iter(tree_leaves(result)), None)
        is_new = not func.is_view and not func._schema.is_mutable and "empty" not in func.__name__
        if (
            is_new
            and isinstance(first, torch.Tensor)
            and first.dtype == torch.float32
            and first.layout == torch.strided
        ):
            narrow = first.bfloat16().float()
            if not torch.equal(narrow.nan_to_num(), first.nan_to_num()) and "_unsafe_view" not in func.__name__:
                self.steps += 1
                if self.steps == self.step:
                    first.copy_(narrow)
        return result


def real(nested: Any) -> list[torch.Tensor]:
    return [each for each in tree_leaves(nested) if isinstance(each, torch.Tensor) and each.is_floating_point()]


def narrowed(function: Callable[..., Any], step: int, in_backward: bool) -> Callable[..., Any]:
    """In the backward pass, the narrowed step is the last, which gives each input's gradient."""

    def kernel(*args: Any) -> Any:
        if in_backward:
            for each in real(args):
                if each.requires_grad:
                    each.register_hook(lambda gradient: None if gradient is None else gradient.bfloat16().float())
            return function(*args)
        with Narrowed(step):
            return function(*args)

    return kernel


def values(function: Callable[..., Any], args: Any, backward: bool, wide: bool = False) -> list[torch.Tensor]:
    def copy(x: torch.Tensor) -> torch.Tensor:
        return (x.double() if wide and x.is_floating_point() else x).detach().clone().requires_grad_(x.requires_grad)

    own = tree_map_only(torch.Tensor, copy, args)
    results = real(function(*tree_map_only(torch.Tensor, torch.clone, own)))
    outputs, leaves = [y for y in results if y.requires_grad], [x for x in real(own) if x.requires_grad]
    if backward and outputs:
        generator = torch.Generator().manual_seed(0)
        seeds = [torch.randn(y.shape, generator=generator).to(real(args)[0].dtype).to(y.dtype) for y in outputs]
        results += real(torch.autograd.grad(outputs, leaves, seeds, allow_unused=True))
    return [each.detach() for each in results]


def is_close(got: list[torch.Tensor], exact: list[torch.Tensor]) -> bool:
    try:
        torch.testing.assert_close(got, [y.to(own.dtype) for y, own in zip(exact, got, strict=True)], equal_nan=True)
    except AssertionError:
        return False
    return True


def verdict(kernel: Callable[..., Any], reference: Callable[..., Any], args: Any, backward: bool) -> tuple[str, str]:
    try:
        gemmguard.assert_computes(kernel, reference, *args, backward=backward)
    except gemmguard.GemmGuardError as error:
        return "not covered", str(error)
    except gemmguard.Undecided as skip:
        return "undecided", str(skip)
    except AssertionError as failure:
        return "failed", str(failure)
    except Exception as error:
        return "crashed", repr(error)
    return "passed", ""


def score(op: Any, sample: Any, dtype: torch.dtype, counts: collections.Counter[tuple[str, str]]) -> None:
    def function(x: Any, args: Any, kwargs: Any) -> Any:
        return op(x, *args, **kwargs)

    args = (sample.input, sample.args, sample.kwargs)
    backward = any(each.requires_grad for each in real(args))
    try:
        honest, exact = values(function, args, backward), values(function, args, backward, wide=True)
        steps = Narrowed(0)
        with steps:
            function(*tree_map_only(torch.Tensor, torch.clone, args))
    except Exception:
        return
    if not any(each.numel() for each in honest) or len(honest) != len(exact):
        return
    kernels = {f"honest {dtype}": function}
    if dtype == torch.float32 and steps.steps:
        kernels["fault, forward"] = narrowed(function, (steps.steps + 1) // 2, in_backward=False)
    if dtype == torch.float32 and backward:
        kernels["fault, backward"] = narrowed(function, 0, in_backward=True)
    for group, kernel in kernels.items():
        got = honest if kernel is function else values(kernel, args, backward)
        if kernel is not function and all(
            torch.equal(a.nan_to_num(), b.nan_to_num()) for a, b in zip(got, honest, strict=True)
        ):
            continue
        outcome, message = verdict(kernel, function, args, backward)
        counts[group, outcome] += 1
        if outcome in ("crashed", "failed" if kernel is function else "passed"):
            words = " ".join(message.split())[:330]
            print(f"{op.name}.{op.variant_test_name} {group} {outcome}: {sample.summary()[:200]} {words}", flush=True)
        if outcome in ("not covered", "crashed"):
            return
        counts[group, "assert_close passed"] += is_close(got, exact)


def main() -> None:
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    seed, most, pattern = int(sys.argv[1]), int(sys.argv[2]), "".join(sys.argv[3:])
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    covered = set()
    for op, dtype in itertools.product(op_db, (torch.float32, torch.bfloat16)):
        if re.search(pattern, op.name) and not UNDEFINED.search(op.name) and dtype in op.supported_dtypes("cpu"):
            torch.manual_seed(seed)
            backward = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
            samples = list(op.sample_inputs("cpu", dtype, requires_grad=backward, set_seed=False))
            for at in torch.randperm(len(samples))[:most].tolist():
                before = counts[f"honest {dtype}", "passed"]
                score(op, samples[at], dtype, counts)
                covered |= {op.name} if counts[f"honest {dtype}", "passed"] > before else set()
    print(f"-- {len(covered)} operators were judged")
    for (group, outcome), count in sorted(counts.items()):
        print(f"-- {group}: {outcome} {count}")


if __name__ == "__main__":
    main()
