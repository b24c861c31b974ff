"""PyTorch's core operators in ONNX's. A rule gets the program, the arguments by name and the result."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from ._program import BOOL, DOUBLE, INT64, NotCovered, Program, Tensor

Rule = Callable[[Program, Any, Any], Any]
RULES: dict[str, Rule] = {}

# These round nothing, but for a change of type.
EXACT: set[str] = set()

# These count, and are taken as the run gives them.
COUNTS = {"nonzero", "histc", "bucketize", "searchsorted"}

# The share of its weight that a choice keeps in a run where it falls the other way.
_DROPPED = 1 / 64


class OperatorArguments(SimpleNamespace):
    """An operator's arguments under their schema's names, the first as `x` too."""

    def __init__(self, func: Any, args: Any, kwargs: Any) -> None:
        schema = [each for each in func._schema.arguments if not each.is_out]
        self.all = {each.name: each.default_value for each in schema}
        self.all.update(zip(list(self.all), args, strict=False))
        self.all.update((name, value) for name, value in kwargs.items() if name in self.all)
        self.func = func
        self.__dict__.update(self.all, x=next(iter(self.all.values()), None))

    def get(self, name: str, usual: Any = None) -> Any:
        return usual if self.all.get(name) is None else self.all[name]


def _rules(names: str, rule: Rule, exact: bool = False) -> None:
    RULES.update(dict.fromkeys(names.split(), rule))
    EXACT.update(names.split() if exact else ())


def _like(p: Program, operand: Any, result: Tensor) -> Any:
    """An operand as real numbers, if the result is."""
    if not result.is_floating_point() or operand is None:
        return operand
    if isinstance(operand, Tensor):
        return operand if operand.is_floating_point() else p("Cast", operand, to=DOUBLE)
    return operand if isinstance(operand, complex) else float(operand)


def _pointwise(names: str, formula: Callable[..., str], exact: bool = False) -> None:
    """The formula gets the arguments in their order."""

    def rule(p: Program, a: OperatorArguments, y: Tensor) -> str:
        return formula(p, *(each if isinstance(each, str) else _like(p, each, y) for each in a.all.values()))

    _rules(names, rule, exact)


def _plain(names: str, operator: str, exact: bool = False) -> None:
    _pointwise(names, lambda p, *operands: p(operator, *operands), exact)


def _scaled(p: Program, value: Any, factor: Any) -> Any:
    return value if factor == 1 else p("Mul", value, factor)


def _truncated(p: Program, x: Any) -> str:
    return p("Mul", p("Floor", p("Abs", x)), p("Sign", x))


def _divide(p: Program, x: Any, by: Any, rounding: str | None = None) -> str:
    if rounding == "floor" and isinstance(x, Tensor) and not x.is_floating_point():
        x = p("Sub", x, p("Mod", x, by))
    quotient = p.rounded(p("Div", x, by), p.narrow) if rounding and p.narrow else p("Div", x, by)
    return p("Floor", quotient) if rounding == "floor" else _truncated(p, quotient) if rounding else quotient


def _round(p: Program, x: Any, decimals: float = 0) -> str:
    return p("Div", p("Round", p("Mul", x, 10**decimals)), 10**decimals) if decimals else p("Round", x)


def _softplus(p: Program, x: Any, beta: float, threshold: float) -> str:
    scaled = _scaled(p, x, beta)
    return p("Where", p("Greater", scaled, threshold), x, _scaled(p, p("Softplus", scaled), 1 / beta))


def _truth(p: Program, x: Any) -> str:
    return p("Cast", x, to=BOOL)


def _in_type(p: Program, operand: Any, dtype: torch.dtype) -> Any:
    """A number is rounded to the type of the tensor that it meets, and so is a wider tensor without axes."""
    if not dtype.is_floating_point:
        return operand
    if isinstance(operand, Tensor):
        is_wider = operand.is_floating_point() and operand.itemsize > dtype.itemsize
        return p.rounded(p.read(operand), dtype) if is_wider else operand
    return torch.tensor(operand, dtype=torch.float64).to(dtype).item() if isinstance(operand, int | float) else operand


def _comparison(name: str, operator: str) -> None:
    def rule(p: Program, a: OperatorArguments, y: Tensor) -> str:
        operands = list(a.all.values())
        return p(operator, *(_in_type(p, each, torch.result_type(*operands)) for each in operands))

    _rules(name, rule)


def _addend(p: Program, other: Any) -> Any:
    """A CPU rounds a number to a 16-bit tensor's type before it adds, and a card does not."""
    return p.rounded(p("Identity", other), p.narrow) if p.narrow and isinstance(other, float) else other


def _logical(name: str) -> None:
    def rule(p: Program, a: OperatorArguments, y: Tensor) -> str:
        if "bitwise" in a.func.__name__ and y.dtype != torch.bool:
            raise NotCovered(f"{a.func.__name__} on integers that were computed from real numbers is not covered")
        return p(name.title(), *(_truth(p, each) for each in a.all.values()))

    _rules(f"logical_{name} bitwise_{name}", rule, exact=True)


for _name in ("exp", "expm1", "log", "log1p", "sqrt", "reciprocal", "erf", "erfc", "sigmoid", "mish"):
    _plain(_name, _name.capitalize())
for _name in ("sin", "cos", "tan"):
    for _form in (_name, f"a{_name}", f"{_name}h", f"a{_name}h"):
        _plain(_form, _form.capitalize())
for _name in ("abs", "neg", "relu", "floor", "ceil", "sign"):
    _plain(_name, _name.capitalize(), exact=True)
for _name, _operator in {"lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual"}.items():
    _comparison(_name, _operator)
for _name in ("and", "or", "xor", "not"):
    _logical(_name)
_comparison("eq", "Equal")
_plain("isnan", "IsNaN")
_plain("isinf", "IsInf")
_plain("mul", "Mul")
_plain("pow", "Pow")
_plain("remainder", "Mod")
_plain("silu", "Swish")
_plain("sgn", "Sign", exact=True)
_plain("maximum clamp_min", "Max", exact=True)
_plain("minimum clamp_max", "Min", exact=True)
_plain("clamp hardtanh", "Clip", exact=True)
_rules("ne", lambda p, a, y: p("Not", RULES["eq"](p, a, y)))
_pointwise("add", lambda p, x, other, alpha: p("Add", x, _scaled(p, _addend(p, other), alpha)))
_pointwise("sub", lambda p, x, other, alpha: p("Sub", x, _scaled(p, _addend(p, other), alpha)))
_pointwise("rsub", lambda p, x, other, alpha: p("Sub", _addend(p, other), _scaled(p, x, alpha)))
_pointwise("div", _divide)
_pointwise("round", _round)
_pointwise("trunc", _truncated, exact=True)
_pointwise("fmod", lambda p, x, by: p("Mod", x, by, fmod=1))
_pointwise("rsqrt", lambda p, x: p("Reciprocal", p("Sqrt", x)))
_pointwise("exp2", lambda p, x: p("Pow", 2.0, x))
_pointwise("softplus", _softplus)
_pointwise("log2", lambda p, x: p("Div", p("Log", x), math.log(2)))
_pointwise("log10", lambda p, x: p("Div", p("Log", x), math.log(10)))
_pointwise("gelu", lambda p, x, form: p("Gelu", x, approximate=form))
_pointwise("leaky_relu", lambda p, x, slope: p("LeakyRelu", x, alpha=slope))

_rules("where", lambda p, a, y: p("Where", a.x, _like(p, a.all["self"], y), _like(p, a.other, y)), exact=True)


def _converted(p: Program, x: Any, y: Tensor) -> str:
    return p(
        "Expand",
        p("Cast", x, to=DOUBLE if y.is_floating_point() else BOOL if y.dtype == torch.bool else INT64),
        y.shape,
    )


_rules("_to_copy clone lift_fresh_copy", lambda p, a, y: _converted(p, a.x, y), exact=True)
_rules("copy", lambda p, a, y: _converted(p, a.src, y), exact=True)
_rules("fill", lambda p, a, y: _converted(p, a.value, y), exact=True)
_rules("cat", lambda p, a, y: p("Concat", *(_like(p, each, y) for each in a.x), axis=a.dim), exact=True)
_rules("embedding", lambda p, a, y: p("Gather", a.x, a.indices), exact=True)
_rules(
    "zero zeros zeros_like new_zeros empty empty_like new_empty empty_strided new_empty_strided empty_permuted",
    lambda p, a, y: _converted(p, 0, y),
    exact=True,
)
_rules(
    "ones ones_like new_ones full full_like new_full scalar_tensor",
    lambda p, a, y: _converted(p, y.flatten()[0].item() if y.numel() else 0, y),
    exact=True,
)


def _moved(p: Program, a: OperatorArguments, y: Tensor) -> str:
    """Runs the operator on the elements' own numbers, which says where each goes."""
    sources: list[Any] = []
    count = 0

    def numbered(name: str, value: Any) -> Any:
        nonlocal count
        if name not in ("self", "src", "source", "values", "value") or value is None:
            return value
        first, count = count + 1, count + (value.numel() if isinstance(value, Tensor) else 1)
        sources.append(p.reshape(_like(p, value, y), [-1]))
        if not isinstance(value, Tensor):
            return float(first)
        return torch.arange(first, count + 1, dtype=torch.float64, device=value.device).view(value.shape)

    functional = getattr(torch.ops.aten, a.func.overloadpacket.__name__.rstrip("_"))
    places = functional(**{name: numbered(name, value) for name, value in a.all.items()}).long()
    return p("Gather", p("Concat", p.reshape(_like(p, 0, y), [1]), *sources, axis=0), p.given(places))


def _places(x: Tensor) -> Tensor:
    return torch.arange(x.numel(), device=x.device).view(x.shape)


def _added(p: Program, x: Tensor, places: Tensor, updates: Any, reduction: str = "add") -> str:
    flat = p.reshape(x, [-1]), p.given(places.flatten()), p.reshape(p("Expand", updates, places.shape), [-1])
    total = p("ScatterElements", *flat, reduction=reduction)
    if reduction == "add" and p.narrow:
        # Each update is rounded into the result, which costs as much as one rounding of this size.
        squares = p("ScatterElements", p("Mul", total, total), flat[1], p("Mul", flat[2], flat[2]), reduction="add")
        size = p("Sqrt", p("Mul", squares, p.given(places.flatten().bincount(minlength=x.numel()) / 2)))
        total = p("Add", total, p("Sub", p.rounded(size, p.narrow), size))
    return p.reshape(total, x.shape)


def _index_put(p: Program, a: OperatorArguments, y: Tensor) -> str:
    return _added(p, a.x, torch.ops.aten.index(_places(a.x), a.indices), a.values, "add" if a.accumulate else "none")


def _scatter(p: Program, a: OperatorArguments, y: Tensor) -> str:
    reductions = {
        None: "none",
        "add": "add",
        "sum": "add",
        "multiply": "mul",
        "prod": "mul",
        "amax": "max",
        "amin": "min",
    }
    kind = "add" if "add" in a.func.__name__ else a.get("reduce")
    if kind not in reductions or not a.get("include_self", True):
        raise NotCovered("scatter_reduce is covered for sums, products and extremes that include the first values")
    source = a.get("src", a.get("value"))
    if isinstance(source, Tensor):
        source = source[tuple(slice(size) for size in a.index.shape[: source.dim()])]
    return _added(p, a.x, _places(a.x).gather(a.dim, a.index), _like(p, source, y), reductions[kind])


_rules(
    "index _unsafe_index index_select take flip roll repeat constant_pad_nd tril triu masked_select"
    " masked_scatter slice_scatter select_scatter diagonal_scatter as_strided_scatter im2col pixel_shuffle"
    " reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d replication_pad3d",
    _moved,
    exact=True,
)
_rules("index_put _unsafe_index_put _index_put_impl", _index_put)
_rules("scatter scatter_add scatter_reduce", _scatter)


def axes(a: OperatorArguments) -> list[int]:
    """Those that a reduction runs along."""
    given = a.get("dim", [])
    listed = [given] if isinstance(given, int) else list(given) or range(a.x.dim())
    return [axis % a.x.dim() for axis in listed] if a.x.dim() else []


def _terms(p: Program, a: OperatorArguments, y: Tensor) -> Any:
    """A reduction casts its terms to its result's type first. Integers are added in 64 bits, and wrap afterwards."""
    if not y.is_floating_point():
        return p("Cast", a.x, to=BOOL if y.dtype == torch.bool else INT64)
    is_narrowed = a.x.is_floating_point() and a.x.dtype != y.dtype and a.x.itemsize >= y.itemsize
    return p.rounded(p.read(a.x), y.dtype) if is_narrowed else _like(p, a.x, y)


def _reduced(p: Program, operator: str, a: OperatorArguments, y: Tensor) -> str:
    return p.reshape(p(f"Reduce{operator}", _terms(p, a, y), axes=axes(a)), y.shape)


def _variance(p: Program, a: OperatorArguments, y: Any) -> Any:
    if isinstance(y, tuple):
        return _variance(p, a, y[0]), _reduced(p, "Mean", a, y[1])
    count = math.prod(a.x.shape[axis] for axis in axes(a))
    rest = count - a.get("correction", a.get("unbiased", 1))
    return _scaled(p, _reduced(p, "Variance", a, y), count / rest if rest > 0 else math.nan)


def _unless_dropped(p: Program, doubt: str, values: str, x: Tensor) -> tuple[str, str, str]:
    """The arguments of a Where that takes away the weight of each choice in doubt, as another choice would."""
    dropped = p("Mul", values, _DROPPED) if (x >= 0).all() else p("Add", values, math.log(_DROPPED))
    return doubt, dropped, values


def _doubt(p: Program, x: Tensor, chosen: Tensor, axis: int, largest: bool) -> str:
    """Where a run's errors put a chosen value behind the best of the others."""
    ranked = p("Identity" if largest else "Neg", x)
    is_chosen = torch.zeros_like(x, dtype=torch.bool).scatter(axis, chosen, True)
    next_best = p("ReduceMax", p("Where", p.given(is_chosen), -math.inf, ranked), axes=[axis])
    return p("gemmguard.Doubt", p("Sub", p("GatherElements", ranked, p.given(chosen), axis=axis), next_best))


def _ranked(p: Program, a: OperatorArguments, y: Any, largest: bool) -> Any:
    """The values follow this run's choice, as the steps after them do. The places are the formula's own."""
    axis = a.get("dim", -1)
    x = a.x if a.x.dim() else a.x[None]
    chosen = y[1].reshape(*x.shape[: axis % x.dim()], -1, *x.shape[axis % x.dim() + 1 :])
    values = p("GatherElements", x, p.given(chosen), axis=axis)
    if "k" in a.all and p.is_computed(a.x) and x.is_floating_point():
        values = p.choose(y[1], *_unless_dropped(p, _doubt(p, x, chosen, axis, largest), values, x))
    if not a.get("sorted", True):
        return p.reshape(values, y[0].shape), None
    ranks = p.several(2, "TopK", x, [chosen.shape[axis]], axis=axis, largest=int(largest))[1]
    places = p.reshape(ranks, y[1].shape)
    if p.is_computed(a.x):
        return p.reshape(values, y[0].shape), places
    # Only exact ties are in doubt. Later steps take them as they fell, and a result may have them in any order.
    if not a.get("stable"):
        p.allow(y[1], places)
    return p.reshape(values, y[0].shape), None


def _gathered(p: Program, a: OperatorArguments, y: Tensor) -> str:
    """A router may rank by one score, and weigh by another."""
    values, doubt = _moved(p, a, y), p.doubt_of(a.index)
    return p("Where", *_unless_dropped(p, doubt, values, a.x)) if doubt and y.is_floating_point() else values


def _extreme(operator: str) -> Rule:
    def rule(p: Program, a: OperatorArguments, y: Any) -> Any:
        if isinstance(y, tuple):
            return _reduced(p, operator, a, y[0]), _place(operator)(p, a, y[1])
        return p(operator, a.x, a.other) if "other" in a.all else _reduced(p, operator, a, y)

    return rule


def _place(operator: str) -> Rule:
    def rule(p: Program, a: OperatorArguments, y: Tensor) -> str:
        x = a.x if a.get("dim") is not None and a.x.dim() else p.reshape(a.x, [-1])
        return p.reshape(p(f"Arg{operator}", x, axis=a.get("dim", 0)), y.shape)

    return rule


def _along(operator: str) -> Rule:
    return lambda p, a, y: p.reshape(p(operator, p.reshape(a.x, a.x.shape or [1]), axis=a.dim), y.shape)


for _name in ("Max", "Min"):
    _rules(f"{_name.lower()} a{_name.lower()}", _extreme(_name), exact=True)
    _rules(f"arg{_name.lower()}", _place(_name))
_rules("sum", lambda p, a, y: _reduced(p, "Sum", a, y))
_rules("mean", lambda p, a, y: _reduced(p, "Mean", a, y))
_rules("prod", lambda p, a, y: _reduced(p, "Prod", a, y))
_rules("logsumexp", lambda p, a, y: _reduced(p, "LogSumExp", a, y))
_rules("any", lambda p, a, y: p.reshape(p("ReduceMax", _truth(p, a.x), axes=axes(a)), y.shape))
_rules("all", lambda p, a, y: p.reshape(p("ReduceMin", _truth(p, a.x), axes=axes(a)), y.shape))
_rules("var var_mean", _variance)
_rules("gather", _gathered, exact=True)
_rules("topk", lambda p, a, y: _ranked(p, a, y, a.largest), exact=True)
_rules("sort", lambda p, a, y: _ranked(p, a, y, a.descending), exact=True)
_rules("cumsum", lambda p, a, y: p.reshape(p("CumSum", p.reshape(_terms(p, a, y), y.shape or [1]), a.dim), y.shape))
_rules("_softmax", _along("Softmax"))
_rules("_log_softmax", _along("LogSoftmax"))


def _layer_norm(p: Program, a: OperatorArguments, y: Any) -> Any:
    return p.several(
        3, "LayerNormalization", a.x, a.weight, a.bias, axis=-len(a.normalized_shape), epsilon=a.eps, stash_type=DOUBLE
    )


def _product(p: Program, a: OperatorArguments, y: Tensor) -> str:
    is_outer = p.is_outer_product(a.func.overloadpacket.__name__, a.x)
    return p("Mul" if is_outer else "MatMul", *list(a.all.values())[:2])


def _with_bias(p: Program, a: OperatorArguments, y: Tensor) -> str:
    left, right = list(a.all.values())[1:3]
    product = _scaled(p, p("MatMul", left, right), float(a.alpha))
    return product if a.beta == 0 else p("Add", product, _scaled(p, a.x, float(a.beta)))


def _listed(sizes: Any, rank: int) -> list[int]:
    listed = [sizes] if isinstance(sizes, int) else list(sizes)
    return listed * (rank // len(listed))


def _convolution(p: Program, a: OperatorArguments, y: Tensor) -> str:
    rank = a.x.dim() - 2
    options = {"strides": _listed(a.stride, rank), "dilations": _listed(a.dilation, rank), "group": a.groups}
    options["pads"] = _listed(a.padding, rank) * 2
    if a.transposed:
        return p("ConvTranspose", a.x, a.weight, a.bias, output_padding=_listed(a.output_padding, rank), **options)
    return p("Conv", a.x, a.weight, a.bias, **options)


def _pool(p: Program, a: OperatorArguments, y: Any) -> Any:
    rank = 3 if "3d" in a.func.__name__ else 2
    if a.get("divisor_override"):
        raise NotCovered("pooling with divisor_override is not covered")
    options = {"kernel_shape": a.kernel_size, "strides": a.stride or a.kernel_size, "dilations": a.get("dilation", 1)}
    pooled = p(
        "MaxPool" if isinstance(y, tuple) else "AveragePool",
        p.reshape(a.x, [-1, *a.x.shape[-rank - 1 :]]),
        pads=_listed(a.padding, rank) * 2,
        ceil_mode=int(a.ceil_mode),
        count_include_pad=int(a.get("count_include_pad", False)),
        **{name: _listed(sizes, rank) for name, sizes in options.items()},
    )
    return (p.reshape(pooled, y[0].shape), None) if isinstance(y, tuple) else p.reshape(pooled, y.shape)


PRODUCTS = {"mm", "bmm", "mv", "dot", "addmm", "addmv", "baddbmm", "convolution"}
_rules("native_layer_norm", _layer_norm)
_rules("mm bmm mv dot", _product)
_rules("addmm addmv baddbmm", _with_bias)
_rules("convolution", _convolution)
_rules("avg_pool2d avg_pool3d", _pool)
_rules("max_pool2d_with_indices max_pool3d_with_indices", _pool, exact=True)
