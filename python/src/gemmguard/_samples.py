"""Cuts a small piece out of an operator's tensors, with every sum whole. Values are moved, and never computed with."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as functional

from ._asserts import convolution, request
from ._wire import Fields, Raw

Request = tuple[Fields, list[Raw]]
Tensor = torch.Tensor

LINES = 24
PIXELS = 6
# Whole tiles of each of Winograd's usual sizes, and enough outputs to show their pattern.
TILED_PIXELS = 12
TILED_OUTPUTS = 1152
MULTIPLY_ADDS = 1 << 22


class Unseen(Exception):
    """Why an operator cannot be judged."""


def is_plain(tensor: Tensor) -> bool:
    dense = tensor.layout == torch.strided and not (tensor.is_meta or tensor.is_nested or tensor.is_quantized)
    return dense and type(tensor) in (Tensor, torch.nn.Parameter)


def spread(size: int, count: int) -> list[int]:
    """The first, the last and some between, out of step with any tile."""
    if size <= count:
        return list(range(size))
    return sorted({0, size - 1, *(slot * size // count + slot * 7 % (size // count) for slot in range(1, count - 1))})


def take(tensor: Tensor, *chosen: list[int] | None) -> Tensor:
    """Indices along the leading dimensions. One of size 1 broadcasts, and stays as it is."""
    dtype = tensor.dtype
    piece = tensor.view(torch.uint8) if dtype.itemsize == 1 else tensor
    for axis, indices in enumerate(chosen):
        if indices is not None and piece.shape[axis] > len(indices):
            piece = piece.index_select(axis, torch.tensor(indices, device=piece.device))
    return piece.view(dtype)


def _ranked(tensor: Tensor, rank: int) -> Tensor:
    return tensor[(None,) * (rank - tensor.dim())]


def _lines(depth: int) -> int:
    return max(4, min(LINES, int((MULTIPLY_ADDS / depth) ** 0.5)))


def _with_largest(lines: list[int], matrix: Tensor, along: int) -> list[int]:
    """The largest value sets a tensor's scale, and is the first to overflow."""
    if matrix.dtype.itemsize == 1 or matrix.is_complex():
        return lines
    return sorted({*lines, int(torch.maximum(matrix.amax(along), -matrix.amin(along)).argmax())})


def _product(given: Fields, result: Tensor, left: str, right: str, bias: str | None = None) -> Iterator[Request]:
    a, b, added = given[left], given[right], given.get(bias or "") if given.get("beta", 1) != 0 else None
    if b.dim() == 1:
        b, result, added = b[:, None], result[..., None], None if added is None else added[..., None]
    a, b, result = (_ranked(each, 3) for each in (a, b, result))
    entries = spread(result.shape[0], 2)
    rows = spread(result.shape[1], _lines(a.shape[2]) // len(entries))
    columns = spread(result.shape[2], _lines(a.shape[2]) ** 2 // (len(entries) * len(rows)))[: 8 * LINES]
    rows, columns = _with_largest(rows, a[entries[0]], 1), _with_largest(columns, b[entries[0]], 0)
    tensors = {
        "a": take(a, entries, rows),
        "b": take(b, entries, None, columns),
        "bias": None if added is None else take(_ranked(added, 3), entries, rows, columns),
        "result": take(result, entries, rows, columns),
    }
    if "scale_a" in given:
        scales = [_ranked(given[name], 2) for name in ("scale_a", "scale_b")]
        by_line = scales[0].shape in ((1, 1), (a.shape[1], 1)) and scales[1].shape in ((1, 1), (1, b.shape[2]))
        if given["scale_result"] is not None or not by_line:
            raise Unseen("a product with scales in blocks, or on its result; assert_matmul takes block scales")
        tensors.update(a_scale=take(scales[0], rows), b_scale=take(scales[1], None, columns))
    factors = {name: given.get(name, 1) for name in ("alpha", "beta")}
    if any(isinstance(factor, complex) for factor in factors.values()) or (a.is_complex() and added is not None):
        raise Unseen("a complex product with a bias or a factor")
    yield request("matmul", tensors, **factors)


def _linear(given: Fields, result: Tensor) -> Iterator[Request]:
    x, weight = given["input"], _ranked(given["weight"], 2)
    flat = {**given, "input": x.reshape(-1, x.shape[-1]), "weight": weight.T}
    return _product(flat, result.reshape(-1, weight.shape[0]), "input", "weight", "bias")


def _grouped(given: Fields, result: Tensor) -> Iterator[Request]:
    """The first group and the last that have anything in them."""
    a, b = given["self"], given["mat2"]
    if given["bias"] is not None or given["offs"] is None:
        yield from _product(given, result, "self", "mat2", "bias")
        return
    groups = [
        (group, slice(*ends)) for group, ends in enumerate(pairwise([0, *given["offs"].tolist()])) if ends[0] < ends[1]
    ]
    for group, own in groups[:: max(1, len(groups) - 1)]:
        left, right, y = (
            (a[:, own], b[own], result[group])
            if a.dim() == b.dim()
            else (a[own], b[group], result[own])
            if a.dim() == 2
            else (a[group], b[:, own], result[:, own])
        )
        yield from _product({"a": left, "b": right}, y, "a", "b")


def _crop(x: Tensor, weight: Tensor, bias: Tensor | None, result: Tensor, options: Fields) -> Request:
    """A corner of a plain 2-D convolution, padding included, in a few images, groups and filters."""
    groups = spread(options["groups"], 4)
    channels, filters = weight.shape[1], weight.shape[0] // options["groups"]
    steps = (*options["stride"], *options["dilation"], *options.get("spacing", ()))
    may_be_tiled = max(steps) == 1 and weight[0, 0].numel() > 1
    is_tiled_kernel = may_be_tiled and max(weight.shape[2:]) < 8
    outputs = TILED_OUTPUTS if is_tiled_kernel else max(16, min(512, MULTIPLY_ADDS // weight[0].numel()))
    corner = [min(size, TILED_PIXELS if is_tiled_kernel else PIXELS) for size in result.shape[2:]]
    entries = min(2, x.shape[0])
    some = spread(filters, max(2, min(24, outputs // (entries * corner[0] * corner[1])) // len(groups)))
    own = [group * filters + each for group in groups for each in some]
    images = spread(x.shape[0], max(2, outputs // (len(own) * corner[0] * corner[1])))
    ends = [
        (size - 1) * stride + (kernel - 1) * dilation + 1
        for size, stride, kernel, dilation in zip(
            corner, options["stride"], weight.shape[2:], options["dilation"], strict=True
        )
    ]
    x = take(
        x[..., : ends[0], : ends[1]], images, [group * channels + at for group in groups for at in range(channels)]
    )
    top, left = options["padding"]
    x = functional.pad(x, (left, max(0, ends[1] - left - x.shape[3]), top, max(0, ends[0] - top - x.shape[2])))
    tensors = {
        "x": x[..., : ends[0], : ends[1]],
        "weight": take(weight, own),
        "bias": None if bias is None else take(bias, own),
        "result": take(result[..., : corner[0], : corner[1]], images, own),
    }
    unpadded = convolution(options["stride"], 0, options["dilation"], len(groups))
    return request("conv2d", tensors, convolution=unpadded, anyAlgorithm=may_be_tiled)


def _swap_within_groups(weight: Tensor, groups: int) -> Tensor:
    return torch.unflatten(weight, 0, (groups, -1)).transpose(1, 2).flatten(0, 1)


def _transposed(x: Tensor, weight: Tensor, bias: Tensor | None, result: Tensor, options: Fields) -> Request:
    """A transposed convolution is a plain one over its input with zeros between, and with the kernel turned round."""
    (down, across), reach = options["stride"], zip(weight.shape[2:], options["dilation"], strict=True)
    spans = [(kernel - 1) * dilation for kernel, dilation in reach]
    images = spread(x.shape[0], 4)
    x = take(x[..., : TILED_PIXELS + options["padding"][0], : TILED_PIXELS + options["padding"][1]], images)
    spaced = x.new_zeros(*x.shape[:2], x.shape[2] * down, x.shape[3] * across)
    spaced[..., ::down, ::across] = x
    spaced = functional.pad(spaced, (spans[1], TILED_PIXELS, spans[0], TILED_PIXELS))
    spaced = spaced[..., options["padding"][0] :, options["padding"][1] :]
    turned = _swap_within_groups(weight, options["groups"]).flip(2, 3)
    plain = {**options, "stride": (1, 1), "padding": (0, 0), "spacing": options["stride"]}
    return _crop(spaced, turned, bias, take(result, images), plain)


def _of_weight(x: Tensor, gradient: Tensor, result: Tensor, options: Fields) -> Request:
    """The weight's gradient convolves the input with the output's gradient, the batch taking the channels' place."""
    channels, filters = result.shape[1], result.shape[0] // options["groups"]
    some_channels = spread(channels, 2 if result[0, 0].numel() > 1 else 8)
    some_filters = spread(filters, 8)
    x, gradient = take(x, None, some_channels).transpose(0, 1), take(gradient, None, some_filters).transpose(0, 1)
    swapped = {**options, "stride": options["dilation"], "dilation": options["stride"], "groups": 1}
    return _crop(x, gradient, None, take(result, some_filters, some_channels).transpose(0, 1), swapped)


def _in_two_dimensions(given: Fields, *tensors: Tensor | None) -> tuple[Fields, list[Any]]:
    rank = given["weight"].dim()
    if rank > 4 or given["weight"].is_complex():
        raise Unseen("a convolution in three dimensions, or a complex one")
    options: Fields = {"groups": given["groups"]}
    for name, usual in (("stride", 1), ("padding", 0), ("dilation", 1)):
        options[name] = [usual, given[name][0]] if rank == 3 else [given[name][0], given[name][-1]]
    return options, [each if each is None or rank == 4 else each.unsqueeze(2) for each in tensors]


def _convolution(given: Fields, result: Tensor) -> Iterator[Request]:
    options, (x, weight, y) = _in_two_dimensions(given, given["input"], given["weight"], result)
    yield (_transposed if given["transposed"] else _crop)(x, weight, given["bias"], y, options)


def _convolution_backward(given: Fields, results: tuple[Tensor | None, ...]) -> Iterator[Request]:
    tensors = (given["input"], given["weight"], given["grad_output"], *results[:2])
    options, (x, weight, gradient, of_input, of_weight) = _in_two_dimensions(given, *tensors)
    if given["output_mask"][0]:
        yield (_crop if given["transposed"] else _transposed)(gradient, weight, None, of_input, options)
    if given["output_mask"][1]:
        pair = (gradient, x) if given["transposed"] else (x, gradient)
        yield _of_weight(*pair, of_weight, options)


def _attention(given: Fields, results: Any, causal_from_end: bool = False) -> Iterator[Request]:
    if given.get("dropout_p"):
        raise Unseen("fused attention with dropout")
    result = results[0] if isinstance(results, tuple) else results
    q, k, v, result = (_ranked(each, 4) for each in (given["query"], given["key"], given["value"], result))
    entry, heads, tokens = [q.shape[0] - 1], spread(q.shape[1], 2), spread(q.shape[2], LINES // 2)
    shared = [head // (q.shape[1] // k.shape[1]) for head in heads]
    mask = given.get("attn_mask", given.get("attn_bias"))
    mask = None if mask is None else take(_ranked(mask, 4), entry, heads, tokens)
    if given.get("is_causal"):
        last = torch.tensor(tokens, device=q.device) + (k.shape[2] - q.shape[2] if causal_from_end else 0)
        visible = torch.arange(k.shape[2], device=q.device) <= last[:, None]
        hidden = False if mask is None or mask.dtype == torch.bool else -torch.inf
        mask = visible if mask is None else torch.where(visible, mask, hidden)
    operands = {"q": take(q, entry, heads, tokens), "k": take(k, entry, shared), "v": take(v, entry, shared)}
    tensors = {**operands, "mask": mask, "result": take(result, entry, heads, tokens)}
    descales = [given.get(f"{operand}_descale") for operand in "qkv"]
    if all(descale is None for descale in descales):
        yield request("attention", tensors, scale=given.get("scale"))
        return
    # Each head has its own descales. Moved to the scale and the result, they leave the operands as codes.
    for slot, head in enumerate(shared):
        of_q, of_k, of_v = (1 if each is None else float(each.expand(k.shape[:2])[-1, head]) for each in descales)
        own = {role: each if each is None else take(_ranked(each, 4), None, [slot]) for role, each in tensors.items()}
        own["result"] = take(result, entry, [heads[slot]], tokens).float() / of_v
        yield request("attention", own, scale=(given.get("scale") or q.shape[3] ** -0.5) * of_q * of_k)


def _efficient_attention(given: Fields, results: Any) -> Iterator[Request]:
    """From compute capability 8 on, it multiplies float32 as three TF32 products, and no switch changes that."""
    q = given["query"]
    splits = q.dtype == torch.float32 and not (q.is_cuda and torch.cuda.get_device_capability(q.device) < (8, 0))
    return (({**fields, "splitsFloats": splits}, sent) for fields, sent in _attention(given, results))


SAMPLERS: dict[str, Callable[[Fields, Any], Iterator[Request]]] = {
    "mm": lambda given, result: _product(given, result, "self", "mat2"),
    "bmm": lambda given, result: _product(given, result, "self", "mat2"),
    "_int_mm": lambda given, result: _product(given, result, "self", "mat2"),
    "_scaled_mm": lambda given, result: _product(given, result, "self", "mat2", "bias"),
    "mv": lambda given, result: _product(given, result, "self", "vec"),
    "dot": lambda given, result: _product(given, result, "self", "tensor"),
    "addmm": lambda given, result: _product(given, result, "mat1", "mat2", "self"),
    "addmv": lambda given, result: _product(given, result, "mat", "vec", "self"),
    "baddbmm": lambda given, result: _product(given, result, "batch1", "batch2", "self"),
    "linear": _linear,
    "_grouped_mm": _grouped,
    "convolution": _convolution,
    "_convolution": _convolution,
    "convolution_backward": _convolution_backward,
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "_scaled_dot_product_flash_attention": lambda given, result: _attention(given, result, causal_from_end=True),
    "_scaled_dot_product_efficient_attention": _efficient_attention,
    "_scaled_dot_product_cudnn_attention": _attention,
}


def of(name: str, func: Any, args: Any, kwargs: Fields, result: Any) -> list[Request]:
    arguments = func._schema.arguments
    given = {each.name: each.default_value for each in arguments}
    given.update(zip((each.name for each in arguments), args, strict=False), **kwargs)
    operands = [each for each in given.values() if isinstance(each, Tensor)]
    if any(each.numel() == 0 for each in operands):
        return []
    if name != "_int_mm" and not any(each.is_floating_point() or each.is_complex() for each in operands):
        raise Unseen(f"{name} on integers")
    with torch.no_grad():
        requests = list(SAMPLERS[name](given, result))
    return [({**fields, "exact": name == "_int_mm"}, tensors) for fields, tensors in requests]
