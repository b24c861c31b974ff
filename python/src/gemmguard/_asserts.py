"""Assertions on results that are already computed.

A tensor is a NumPy, PyTorch or JAX array, or a file as the command line names it, such as "model.gguf:output.weight".
A finding raises AssertionError. Without a `mode`, the inputs' types give it.
Every assertion also takes `profile`, `name`, which keys its golden, and `golden`:
True to require one, False for none, and by default one is required once the project has recorded any.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from . import _context, _jvm
from ._arrays import circumstances, to_numpy, to_raw
from ._results import GemmGuardError, Misbehaved, Result, require, result_of
from ._wire import Fields, Raw

Pair = int | Sequence[int]
Profile = str | os.PathLike[str] | None


def request(operation: str, tensors: Mapping[str, Any], **fields: Any) -> tuple[Fields, list[Raw]]:
    """The tensors are the operands, any bias or mask, and the result, in that order; and any scales."""
    given = {role: tensor for role, tensor in tensors.items() if tensor is not None or role == "result"}
    files = {role: os.path.abspath(file) for role, file in given.items() if isinstance(file, str | os.PathLike)}
    roles = [role for role in given if not role.endswith("_scale")]
    if roles[:2] != list(tensors)[:2]:
        raise GemmGuardError("an operand is None")
    sent = [to_raw(role, tensor) for role, tensor in given.items() if role not in files]
    asked = {"request": "compare", "operation": operation, "roles": roles, "files": files}
    return {**asked, **circumstances(given.get("result")), **fields}, sent


def pair(name: str, value: Pair | None) -> str | None:
    if value is None:
        return None
    numbers = list(value) if isinstance(value, Iterable) else [value]
    if len(numbers) not in (1, 2) or not all(isinstance(number, Integral) and int(number) >= 0 for number in numbers):
        raise GemmGuardError(f"{name} takes a number or two, not {value!r}")
    return f"{numbers[0]}x{numbers[-1]}"


def convolution(stride: Pair, padding: Pair, dilation: Pair, groups: int) -> Fields:
    options = {"stride": stride, "padding": padding, "dilation": dilation}
    return {name: pair(name, value) for name, value in options.items()} | {"groups": str(groups)}


def _check(
    asked: tuple[Fields, list[Raw]],
    mode: str | None,
    profile: Profile,
    name: str | None,
    golden: bool | None,
    locate: Callable[[], str] = str,
    callback: _jvm.Callback | None = None,
) -> Result:
    __tracebackhide__ = True
    fields = {**asked[0], **_context.naming(name, golden), "settings": _context.current_settings(profile)}
    reply = _jvm.ask({**fields, "mode": None if mode is None else str(mode)}, asked[1], callback)
    place = locate() if reply["status"] == "failed" and "maxAbsolute" in reply["figures"] and reply["findings"] else ""
    message = reply["message"]
    if place.startswith("The first"):
        # What was guessed from the whole model's errors gives way to what the module's own show.
        message = "\n".join(line for line in message.split("\n") if line.strip() not in reply["diagnosis"])
    require(reply["status"], "\n".join(filter(None, [message, place, *reply["advice"]])))
    return result_of(reply)


def assert_matmul(
    a: Any,
    b: Any,
    result: Any,
    mode: str | None = None,
    *,
    bias: Any = None,
    activation: str | None = None,
    a_scale: Any = None,
    b_scale: Any = None,
    a_block: Pair | None = None,
    b_block: Pair | None = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """Holds `a @ b`, which broadcasts as in NumPy, to the mode. With scales, the operands are codes."""
    __tracebackhide__ = True
    tensors = {"a": a, "b": b, "bias": bias, "result": result, "a_scale": a_scale, "b_scale": b_scale}
    blocks = {"a_block": pair("a_block", a_block), "b_block": pair("b_block", b_block)}
    return _check(request("matmul", tensors, activation=activation, **blocks), mode, profile, name, golden)


def assert_linear(
    x: Any,
    weight: Any,
    result: Any,
    mode: str | None = None,
    *,
    bias: Any = None,
    activation: str | None = None,
    a_scale: Any = None,
    b_scale: Any = None,
    a_block: Pair | None = None,
    b_block: Pair | None = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """The same for a weight of n by k. The scales of `a` are those of x, and those of `b` the weight's."""
    __tracebackhide__ = True
    tensors = {"x": x, "weight": weight, "bias": bias, "result": result, "a_scale": a_scale, "b_scale": b_scale}
    blocks = {"a_block": pair("a_block", a_block), "b_block": pair("b_block", b_block)}
    return _check(request("linear", tensors, activation=activation, **blocks), mode, profile, name, golden)


def assert_conv2d(
    x: Any,
    weight: Any,
    result: Any,
    mode: str | None = None,
    *,
    bias: Any = None,
    activation: str | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    nhwc: bool = False,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """The tensors are NCHW and OIHW, whatever their strides; with `nhwc` their shapes are NHWC and OHWI."""
    __tracebackhide__ = True
    options = convolution(stride, padding, dilation, groups) | {"nhwc": "" if nhwc else None}
    tensors = {"x": x, "weight": weight, "bias": bias, "result": result}
    return _check(request("conv2d", tensors, activation=activation, convolution=options), mode, profile, name, golden)


def assert_attention(
    q: Any,
    k: Any,
    v: Any,
    result: Any,
    mode: str | None = None,
    *,
    causal: bool | str = False,
    scale: float | None = None,
    mask: Any = None,
    soft_cap: float | None = None,
    window: int | None = None,
    sinks: Any = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """The tensors are [..., heads, tokens, size], as in PyTorch. `causal="end"` aligns the last query and key."""
    __tracebackhide__ = True
    rules: dict[bool | str, str] = {False: "no", True: "from-start", "end": "from-end"}
    if causal not in rules:
        raise GemmGuardError(f'causal is True, False or "end", not {causal!r}')
    tensors = {"q": q, "k": k, "v": v, "mask": mask, "sinks": sinks, "result": result}
    options = _options(soft_cap=soft_cap, window=window, sinks=sinks is not None)
    factor = None if scale is None else float(scale)
    asked = request("attention", tensors, causal=rules[causal], scale=factor, options=options)
    return _check(asked, mode, profile, name, golden)


def _options(**given: Any) -> Fields:
    kept = {name: value for name, value in given.items() if value is not None and value is not False}
    return {name.replace("_", "-"): "" if value is True else str(value) for name, value in kept.items()}


def assert_formula(
    formula: str,
    *tensors: Any,
    mode: str | None = None,
    residual: Any = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
    **options: float | bool,
) -> Result:
    """Holds the last tensor to a built-in formula of the others, as in `assert_formula("rms-norm", x, weight, y)`."""
    __tracebackhide__ = True
    if len(tensors) < 2 or any(each is None for each in tensors):
        raise GemmGuardError(f"{formula} takes its inputs and then the result, none of which is None")
    roles = {f"input {at}": each for at, each in enumerate(tensors[:-1])}
    roles |= {"residual": residual} if residual is not None else {}
    asked = request(
        formula, roles | {"result": tensors[-1]}, options=_options(**options, residual=residual is not None)
    )
    return _check(asked, mode, profile, name, golden)


def assert_computes(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    *inputs: Any,
    mode: str | None = None,
    backward: bool = False,
    where: Any = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
    **keywords: Any,
) -> Result:
    """Holds a function or a module to the formula that a plain PyTorch one states. Both get the inputs and keywords.

    What the reference writes into an argument, a parameter or a buffer is judged too, and the rest must not change.
    With `backward`, it also judges the gradient of each input and parameter that requires one.
    `where` is a mask of the elements that mean anything, or maps the names of results to such masks.
    """
    __tracebackhide__ = True
    from . import _computes, _submodules

    def judge_aside(fields: Fields, tensors: list[Raw]) -> Fields:
        aside = {"request": "compare-aside", "golden": False, "settings": _context.current_settings(profile)}
        return _jvm.ask({**fields, **aside, "mode": None if mode is None else str(mode)}, tensors)

    def locate() -> str:
        try:
            return _submodules.locate(kernel, reference, inputs, keywords, backward, mode is not None, judge_aside)
        except Exception as error:
            return f"The search for the module that fails could not run: {error}"

    asked: tuple[Fields, list[Raw]]
    try:
        asked = _computes.request(kernel, reference, inputs, keywords, backward, mode is not None, where)
    except Misbehaved as fault:
        asked = {"request": "misbehaved", "operation": _computes.name_of(reference), "findings": fault.findings}, []
    except Exception as error:
        # The report of a red test must not be green.
        with contextlib.suppress(GemmGuardError):
            fields = {
                "request": "refuse",
                "reason": f"{type(error).__name__}: {error}",
                **_context.naming(name, golden),
            }
            _jvm.ask({**fields, "settings": _context.current_settings(profile)})
        raise
    return _check(asked, mode, profile, name, golden, locate)


def assert_onnx(
    path: str | os.PathLike[str],
    inputs: Mapping[str, Any],
    run: Callable[[str, Mapping[str, Any]], Sequence[Any]],
    mode: str | None = None,
    *,
    where: Mapping[str, Any] | None = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """Holds an engine to an ONNX file. `run(file, inputs)` gives the outputs of any such file, in their order.

    After a failure it gets copies that expose inner values, until the first node that is wrong is found.
    """
    __tracebackhide__ = True

    def answer(asked: Fields, _: list[Raw]) -> tuple[Fields, list[Raw]]:
        try:
            return {}, [to_raw(f"output {at}", each) for at, each in enumerate(run(asked["file"], inputs))]
        except Exception as error:
            return {"error": f"the engine threw {error!r}"}, []

    sent = [to_raw(role, each) for role, each in (*inputs.items(), *(where or {}).items())]
    asked = {"request": "onnx", "file": os.path.abspath(path), "inputs": len(inputs)}
    return _check((asked, sent), mode, profile, name, golden, callback=answer)


KINDS_OF_DATA = ("normal", "positive", "tiny", "large", "offset", "near-equal", "heavy-tailed")


class HardData:
    """Seeded inputs of one kind. Those of another shape than the first are weights, and stay normal."""

    def __init__(self, kind: str, shapes: Sequence[Sequence[int]], seed: int) -> None:
        self.__name__ = self.kind = kind
        self._asked = {"request": "draw", "kind": kind, "shapes": [list(shape) for shape in shapes], "seed": seed}

    def tensors(self, dtype: Any = None, device: Any = None, requires_grad: bool = False) -> list[Any]:
        """As PyTorch tensors, of float32 unless another type is given."""
        import torch

        options = {"dtype": dtype or torch.float32, "device": device, "requires_grad": requires_grad}
        return [torch.tensor(to_numpy(each), **options) for each in _jvm.ask(self._asked)["tensors"]]

    def __repr__(self) -> str:
        return self.kind


def hard_data(*shapes: Sequence[int], seed: int = 0) -> list[HardData]:
    """One set of inputs for each kind of data that shows faults, for `pytest.mark.parametrize`."""
    return [HardData(kind, shapes, seed) for kind in KINDS_OF_DATA]
