"""Scores formulas and factorisations on PyTorch's, JAX's and NumPy's own code, beside assert_close against float64.

python scripts/formula_scores.py SEED ROUNDS [PATTERN]
"""

import collections
import itertools
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F
from opinfo_scores import Narrowed

import gemmguard

Function = Callable[..., Any]
Counts = collections.Counter[tuple[str, str]]
SHAPES = ((1, 384), (5, 96), (24, 50), (3, 2500), (64, 12), (9, 770))
MODES = {torch.float32: "fp32", torch.bfloat16: "bf16-out16+steps=bf16", torch.float16: "fp16-out16+steps=fp16"}
DATA: dict[str, Callable[[np.random.Generator, tuple[int, int]], Any]] = {
    "laplace": lambda random, shape: random.laplace(0, 2, shape),
    "log-normal": lambda random, shape: random.lognormal(0, 1, shape),
    "student": lambda random, shape: random.standard_t(3, shape),
    "sparse": lambda random, shape: random.normal(0, 1, shape) * (random.random(shape) < 0.3),
    "pixels": lambda random, shape: random.integers(0, 256, shape) / 255,
    "walk": lambda random, shape: random.normal(0, 0.2, shape).cumsum(-1),
    "sorted": lambda random, shape: np.sort(random.normal(0, 3, shape)),
    "sine": lambda random, shape: np.sin(np.arange(shape[1]) * random.random((shape[0], 1)) + random.random()),
    "two levels": lambda random, shape: random.choice([0.1, 0.7], shape),
    "outlying channel": lambda random, shape: random.normal(0, 1, shape) * np.where(np.arange(shape[1]) == 7, 40, 1),
}


def centred(x: Any) -> Any:
    return x - x.mean(-1, keepdims=True)


def total(x: Any) -> Any:
    return x.sum(-1, keepdims=True)


def log_softmax(m: Any, x: Any) -> Any:
    shifted = x - m.amax(x, -1, keepdims=True)
    return shifted - m.log(total(m.exp(shifted)))


def softplus(m: Any, x: Any) -> Any:
    return m.maximum(x, 0 * x) + m.log1p(m.exp(-abs(x)))


def pearson(m: Any, x: Any, y: Any) -> Any:
    return total(centred(x) * centred(y)) / m.sqrt(total(centred(x) ** 2) * total(centred(y) ** 2))


# Each is written once for the three libraries, and has the libraries' own kernels for it.
FORMULAS: dict[str, tuple[Function, Function | None, Function | None]] = {
    "mish": (lambda m, x, y: x * m.tanh(softplus(m, x)), lambda x, y: F.mish(x), lambda x, y: jax.nn.mish(x)),
    "log-sigmoid": (lambda m, x, y: -softplus(m, -x), lambda x, y: F.logsigmoid(x), lambda x, y: jax.nn.log_sigmoid(x)),
    "logistic loss": (
        lambda m, x, y: total(softplus(m, x) - x * y),
        lambda x, y: total(F.binary_cross_entropy_with_logits(x, y, reduction="none")),
        None,
    ),
    "divergence": (
        lambda m, x, y: total(m.exp(log_softmax(m, y)) * (log_softmax(m, y) - log_softmax(m, x))),
        lambda x, y: total(F.kl_div(x.log_softmax(-1), y.log_softmax(-1), reduction="none", log_target=True)),
        lambda x, y: total(jax.nn.softmax(y) * (jax.nn.log_softmax(y) - jax.nn.log_softmax(x))),
    ),
    "pearson": (pearson, lambda x, y: F.cosine_similarity(centred(x), centred(y), eps=0)[:, None], None),
    "deviation": (
        lambda m, x, y: m.sqrt((centred(x) ** 2).mean(-1, keepdims=True)),
        lambda x, y: x.std(-1, correction=0, keepdim=True),
        lambda x, y: x.std(-1, keepdims=True),
    ),
    "huber": (
        lambda m, x, y: total(m.where(abs(x - y) < 1, 0.5 * (x - y) ** 2, abs(x - y) - 0.5)),
        lambda x, y: total(F.huber_loss(x, y, reduction="none")),
        None,
    ),
    "log-add-exp": (lambda m, x, y: m.maximum(x, y) + softplus(m, -abs(x - y)), torch.logaddexp, jnp.logaddexp),
    "adam": (
        lambda m, x, y: x - 0.1 * (0.9 * x + 0.1 * y) / (m.sqrt(0.999 * x * x + 0.001 * y * y) + 1e-8),
        None,
        None,
    ),
    "running mean": (lambda m, x, y: m.cumsum(x * y, -1) / x.shape[-1], None, None),
    "rbf": (lambda m, x, y: m.exp(-((x[:, None] - y[None]) ** 2).mean(-1) / 8), None, None),
    "linear attention": (lambda m, x, y: softplus(m, x) @ (softplus(m, y).T @ x) / x.shape[-1], None, None),
    "haversine": (lambda m, x, y: m.sin((x - y) / 2) ** 2 + m.cos(x) * m.cos(y) * m.sin(y / 2) ** 2, None, None),
    "skewness": (lambda m, x, y: total(centred(x) ** 3) / total(centred(x) ** 2) ** 1.5, None, None),
}


def through(array: Function, function: Function) -> Function:
    return lambda *tensors: torch.from_numpy(np.array(function(*(array(each.numpy()) for each in tensors))))


def libraries(name: str, dtype: torch.dtype) -> Iterator[tuple[str, Function]]:
    formula, of_torch, of_jax = FORMULAS[name]
    yield "torch", lambda x, y: formula(torch, x, y)
    if of_torch:
        yield "torch's own", of_torch
    if dtype == torch.float32:
        yield "numpy", through(np.asarray, lambda x, y: formula(np, x, y))
        yield "jax", through(jnp.asarray, jax.jit(lambda x, y: formula(jnp, x, y)))
        if of_jax:
            yield "jax's own", through(jnp.asarray, of_jax)


def faults(reference: Function, inputs: list[torch.Tensor], random: np.random.Generator) -> dict[str, Function]:
    with Narrowed(0) as counted:
        reference(*inputs)
    step = int(random.integers(max(1, counted.steps))) + 1

    def narrow(*tensors: torch.Tensor) -> Any:
        with Narrowed(step):
            return reference(*tensors)

    def dropped(x: torch.Tensor, y: torch.Tensor) -> Any:
        return reference(F.pad(x[:, :-1], (0, 1)), y)

    return {
        "a step in bf16": narrow,
        "an input in fp16": lambda x, y: reference(x.half().float(), y),
        "a last element left out": dropped,
        "a result 0.1% too large": lambda x, y: reference(x, y) * 1.001,
    }


def record(counts: Counts, group: str, what: str, check: Callable[[], object], got: Any, exact: Any) -> None:
    outcome, message = "passed", ""
    try:
        check()
    except gemmguard.Undecided:
        outcome = "undecided"
    except AssertionError as failure:
        outcome, message = "failed", " ".join(str(failure).split())[:400]
    counts[group, outcome] += 1
    if outcome == ("failed" if group.startswith("honest") else "passed"):
        print(f"{group} {outcome}: {what} {message}", flush=True)
    try:
        torch.testing.assert_close(got, exact, equal_nan=True)
    except AssertionError:
        counts[group, "assert_close failed"] += 1


def score_formula(
    name: str, what: str, inputs: list[torch.Tensor], random: np.random.Generator, counts: Counts
) -> None:
    def reference(x: torch.Tensor, y: torch.Tensor) -> Any:
        return FORMULAS[name][0](torch, x, y)

    def score(group: str, label: str, kernel: Function, given: list[torch.Tensor]) -> None:
        got, exact = kernel(*given), reference(*(each.double() for each in given))
        mode = MODES[given[0].dtype]
        record(
            counts,
            group,
            f"{name}, {what}, {label}, {mode}",
            lambda: gemmguard.assert_computes(kernel, reference, *given, mode=mode),
            got,
            exact.to(got.dtype),
        )

    for dtype in MODES:
        for library, kernel in libraries(name, dtype):
            score("honest formulas", library, kernel, [each.to(dtype) for each in inputs])
    honest, exact = reference(*inputs).double(), reference(*(each.double() for each in inputs))
    for fault, kernel in faults(reference, inputs, random).items():
        # A fault that leaves the result about as accurate is nothing to find.
        if (kernel(*inputs) - exact).norm() > 16 * max((honest - exact).norm(), 2**-24 * exact.norm()):
            score("faults in formulas", fault, kernel, inputs)


def tf32(x: torch.Tensor) -> torch.Tensor:
    return ((x.contiguous().view(torch.int32) + 0x1000) & -0x2000).view(torch.float32)


def lu(a: torch.Tensor) -> list[torch.Tensor]:
    order, lower, upper = torch.linalg.lu(a)
    return [order @ lower, upper]


METHODS: dict[str, tuple[Function, Function]] = {
    "solve": (lambda a, b: [torch.linalg.solve(a, b)], lambda a, b: [jnp.linalg.solve(a, b)]),
    "inverse": (lambda a: [torch.linalg.inv(a)], lambda a: [jnp.linalg.inv(a)]),
    "lu": (lu, lambda a: jax.scipy.linalg.lu(a, permute_l=True)),
    "cholesky": (lambda a: [torch.linalg.cholesky(a)], lambda a: [jnp.linalg.cholesky(a)]),
    "qr": (lambda a: list(torch.linalg.qr(a)), jnp.linalg.qr),
}


def score_method(name: str, kind: str, order: int, random: np.random.Generator, counts: Counts) -> None:
    a, b = DATA[kind](random, (order, order)), DATA[kind](random, (order, 3))
    a = a @ a.T + np.trace(a @ a.T) / 1e5 * np.eye(order) if name == "cholesky" else a + 1e-3 * np.eye(order)
    given = [torch.tensor(each, dtype=torch.float32) for each in ((a, b) if name == "solve" else (a,))]
    of_torch, of_jax = METHODS[name]
    try:
        exact = [each.float() for each in of_torch(*(each.double() for each in given))]
        runs = {"torch": of_torch(*given), "jax": [torch.tensor(np.array(x)) for x in of_jax(*map(np.asarray, given))]}
        if not torch.equal(tf32(given[0]), given[0]):
            runs["tf32"] = of_torch(tf32(given[0]), *given[1:])
    except torch.linalg.LinAlgError:
        return
    for label, got in runs.items():
        group = "faults in factorisations" if label == "tf32" else "honest factorisations"

        def check(results: list[torch.Tensor] = got) -> None:
            gemmguard.assert_formula(name, *given, *results)

        record(counts, group, f"{name}, {kind} {order}, {label}", check, got, exact)


def main() -> None:
    warnings.simplefilter("ignore")
    seed, rounds, pattern = int(sys.argv[1]), int(sys.argv[2]), "".join(sys.argv[3:])
    counts: Counts = collections.Counter()
    for turn, (at, name), (place, kind) in itertools.product(
        range(rounds), enumerate([*FORMULAS, *METHODS]), enumerate(DATA)
    ):
        random = np.random.default_rng([seed, turn, at, place])
        if re.search(pattern, name) and name in METHODS:
            score_method(name, kind, int(random.choice([4, 16, 50, 200])), random, counts)
        elif re.search(pattern, name):
            shape = SHAPES[random.integers(len(SHAPES))]
            shape = (shape[0], min(shape[1], 200)) if name == "linear attention" else shape
            inputs = [torch.tensor(DATA[kind](random, shape), dtype=torch.float32) for _ in range(2)]
            score_formula(name, f"{kind} {shape}", inputs, random, counts)
    for (group, outcome), count in sorted(counts.items()):
        print(f"-- {group}: {outcome} {count}")


if __name__ == "__main__":
    main()
