"""Assertions on results that are already computed.

A tensor is a NumPy, PyTorch or JAX array, or a file as the command line names it, such as "model.gguf:output.weight".
A finding raises AssertionError. Without a `mode`, the inputs' types give it.
Every assertion also takes `profile`, `name`, which keys its golden, and `golden`:
True to require one, False for none, and by default one is required once the project has recorded any.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _context, _jvm
from ._arrays import to_raw, to_raw_even_if_empty
from ._requests import OneOrTwo, Request, convolution, pair, request
from ._results import GemmGuardError, Result, require, result_of
from ._wire import Fields, Raw

Profile = str | os.PathLike[str] | None


def _fields(
    mode: str | None, profile: Profile, name: str | None, golden: bool | None, has_edges: bool = False
) -> Fields:
    own = {"settings": _context.current_settings(profile), "mode": None if mode is None else str(mode)}
    return {**_context.naming(name, golden, has_edges), **own}


def _check(
    asked: Request,
    mode: str | None,
    profile: Profile,
    name: str | None,
    golden: bool | None,
    callback: _jvm.Callback | None = None,
) -> Result:
    __tracebackhide__ = True
    reply = _jvm.ask({**asked[0], **_fields(mode, profile, name, golden)}, asked[1], callback)
    require(reply["status"], "\n".join([reply["message"], *reply["advice"]]))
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
    a_block: OneOrTwo | None = None,
    b_block: OneOrTwo | None = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """Holds `a @ b`, which broadcasts as in NumPy, to the mode. With scales, the operands are codes."""
    __tracebackhide__ = True
    tensors = {"a": a, "b": b, "bias": bias, "result": result, "a_scale": a_scale, "b_scale": b_scale}
    blocks = {"a_block": pair("a_block", a_block), "b_block": pair("b_block", b_block)}
    return _check(request("matmul", tensors, {"activation": activation}, **blocks), mode, profile, name, golden)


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
    a_block: OneOrTwo | None = None,
    b_block: OneOrTwo | None = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """The same for a weight of n by k. The scales of `a` are those of x, and those of `b` the weight's."""
    __tracebackhide__ = True
    tensors = {"x": x, "weight": weight, "bias": bias, "result": result, "a_scale": a_scale, "b_scale": b_scale}
    blocks = {"a_block": pair("a_block", a_block), "b_block": pair("b_block", b_block)}
    return _check(request("linear", tensors, {"activation": activation}, **blocks), mode, profile, name, golden)


def assert_conv2d(
    x: Any,
    weight: Any,
    result: Any,
    mode: str | None = None,
    *,
    bias: Any = None,
    activation: str | None = None,
    stride: OneOrTwo = 1,
    padding: OneOrTwo = 0,
    dilation: OneOrTwo = 1,
    groups: int = 1,
    nhwc: bool = False,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """The tensors are NCHW and OIHW, whatever their strides; with `nhwc` their shapes are NHWC and OHWI."""
    __tracebackhide__ = True
    options = convolution(stride, padding, dilation, groups) | {"nhwc": nhwc, "activation": activation}
    tensors = {"x": x, "weight": weight, "bias": bias, "result": result}
    return _check(request("conv2d", tensors, options), mode, profile, name, golden)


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
    if causal not in (False, True, "end"):
        raise GemmGuardError(f'causal is True, False or "end", not {causal!r}')
    tensors = {"q": q, "k": k, "v": v, "mask": mask, "sinks": sinks, "result": result}
    options = {"causal": causal, "scale": scale, "soft_cap": soft_cap, "window": window}
    return _check(request("attention", tensors, options), mode, profile, name, golden)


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
    return _check(request(formula, roles | {"result": tensors[-1]}, options), mode, profile, name, golden)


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

    The kernel's copies have the given strides, offsets and aliasing, and it must not write beside a view. The tensors
    that the two functions hold are paired by name, then by value, and then in order; buffers that only the kernel holds
    are not judged. All are put back afterwards, as are `.grad` and the random state. Objects that hold no tensor are
    shared by both calls.

    A result has the reference's type, or the mode's. A mode does not round what the reference computes in float32,
    except for products and results. Indices that the reference goes on with are taken as given. A real number that it
    computes outside PyTorch is refused unless both sides give the same.
    """
    __tracebackhide__ = True
    from ._whole_call import WholeCall

    call = WholeCall(kernel, reference, inputs, keywords, mode is not None, where)
    return call.check(_fields(mode, profile, name, golden, call.has_edges), backward)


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

    sent = [to_raw_even_if_empty(role, each) for role, each in inputs.items()]
    sent += [to_raw(role, each) for role, each in (where or {}).items()]
    asked = {"request": "onnx", "file": os.path.abspath(path), "inputs": len(inputs)}
    return _check((asked, sent), mode, profile, name, golden, callback=answer)


def assert_decodes(
    checkpoint: str | os.PathLike[str],
    tokens: Any,
    logits: Any,
    mode: str | None = None,
    *,
    positions: Any = None,
    states: Mapping[str, Any] | None = None,
    profile: Profile = None,
    name: str | None = None,
    golden: bool | None = None,
) -> Result:
    """Holds an engine's logits to a language model: a GGUF file, or a folder with `config.json` and safetensors.

    There is a row of logits for each token, or for each of the `positions`. `states` has inner values by names such as
    "layer0". Later values are then judged against those, so only a faulty layer fails.
    """
    __tracebackhide__ = True
    if states is not None and not isinstance(states, Mapping):
        raise GemmGuardError(f"states is a {type(states).__name__}; give each by name, as in {{'layer0': values}}")
    inputs = {"tokens": tokens} if positions is None else {"tokens": tokens, "positions": positions}
    results = {**(states or {}), "logits": logits}
    sent = [to_raw(role, each) for role, each in (*inputs.items(), *results.items())]
    asked = {
        "request": "compare",
        "checkpoint": os.path.abspath(checkpoint),
        "roles": [each.name for each in sent],
        "results": len(results),
        "dataTypes": [each.dtype for each in sent[len(inputs) :]],
    }
    return _check((asked, sent), mode, profile, name, golden)
