"""Operators in plain PyTorch, in the forms that real kernels compute, where PyTorch's own decompositions differ."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Protocol

import torch
from torch.utils._python_dispatch import _disable_current_modes

from ._operators import OperatorArguments
from ._program import NotCovered, Tensor

aten = torch.ops.aten

_ABSORBING_MASK = -1e12


class Notes(Protocol):
    """What a form needs of the trace that it runs in."""

    # Whether a backward pass follows.
    recomputes: bool

    def again(self, value: Tensor) -> Tensor:
        """The same value, with rounding errors of its own."""

    def widened_from(self, value: Tensor) -> torch.dtype:
        """The 16-bit type that the value was computed from, or else its own."""


def _through(value: Tensor, dtype: torch.dtype) -> Tensor:
    return value.to(dtype).to(value.dtype)


def _softmax(notes: Notes, a: OperatorArguments) -> Any:
    """Fused attention's backward pass has the weights anew, from their scores and their log-sum-exp."""
    if not notes.recomputes:
        return NotImplemented
    scores = _wide(a.x)
    with _disable_current_modes():
        largest = scores.amax(a.dim, keepdim=True)
        is_padding = largest.isfinite() & (largest < _ABSORBING_MASK)
        has_padding, shifted = bool(is_padding.any()), scores - largest
    if has_padding:
        # Such a mask has absorbed the row's scores, and would absorb the logarithm of their count too.
        scores = torch.where(is_padding, shifted, scores)
    weights = (notes.again(scores) - scores.logsumexp(a.dim, keepdim=True)).exp()
    # A kernel's sums over blocks of queries lose as much as weights that are each rounded in their own way.
    return weights if a.half_to_float or a.x.itemsize > 2 else notes.again(weights.to(a.x.dtype))


def _attention_weights(notes: Notes, a: OperatorArguments) -> Tensor:
    """Fused attention stores its weights as it does its operands. A query that sees no key gives zeros."""
    weights = _through(a.x.softmax(a.dim, dtype=a.dtype), notes.widened_from(a.x))
    weights = notes.again(weights) if notes.widened_from(a.x).itemsize == 2 else weights
    return torch.where((a.x == -torch.inf).all(a.dim, keepdim=True), 0, weights)


def _softmax_backward(notes: Notes, a: OperatorArguments) -> Tensor:
    """Fused attention has each row's sum from its output. That is as far off as one term, and averages nothing out."""
    gradient, weights = _wide(a.x), _wide(a.output)
    stored = _through(gradient, notes.widened_from(a.output))
    terms = gradient * notes.again(weights) + (notes.again(stored) - stored) * weights.sqrt()
    result = weights * gradient - weights * terms.sum(a.dim, keepdim=True)
    return _through(result, notes.widened_from(a.output)).to(a.input_dtype)


def _layer_norm_backward(_: Notes, a: OperatorArguments) -> Any:
    """The kernel for a CPU takes the mean off last."""
    last = list(range(-len(a.normalized_shape), 0))
    x, mean, inverse, gradient = (_wide(each) for each in (a.input, a.mean, a.rstd, a.x))
    weighted = gradient * a.get("weight", 1)
    shift = weighted.mean(last, keepdim=True)
    slope = (shift * mean - (weighted * x).mean(last, keepdim=True)) * inverse * inverse * inverse
    of_input = inverse * weighted + slope * x - (slope * mean + shift * inverse)

    def over_rows(terms: Tensor, parameter: Tensor) -> Tensor:
        """On a CPU, the running sum is stored as the parameter is."""
        running = terms.reshape(-1, *parameter.shape).cumsum(0)
        lost = (_through(running, parameter.dtype) - running).sum(0) if parameter.is_cpu else 0
        return (terms.reshape(-1, *parameter.shape).sum(0) + lost).to(parameter.dtype)

    return (
        of_input.to(a.input.dtype) if a.output_mask[0] else None,
        over_rows(gradient * (inverse * x - inverse * mean), a.weight) if a.output_mask[1] else None,
        over_rows(gradient, a.bias) if a.output_mask[2] else None,
    )


def _attention_backward(_: Notes, a: OperatorArguments) -> Any:
    """From the output and the log-sum-exp that the forward pass saved."""
    if a.get("dropout_p"):
        raise NotCovered("fused attention with dropout is not covered")
    group, dtype = a.query.shape[1] // a.key.shape[1], a.query.dtype
    q, gradient, (k, v) = (
        _wide(a.query),
        _wide(a.x),
        (_wide(each).repeat_interleave(group, 1) for each in (a.key, a.value)),
    )
    scale = a.get("scale", q.shape[-1] ** -0.5)
    scores = q @ k.mT * scale + a.get("attn_mask", a.get("attn_bias", 0))
    if a.is_causal:
        from_end = (
            k.shape[2] - q.shape[2] if a.func.__name__.startswith("_scaled_dot_product_flash_attention_backward") else 0
        )
        scores = scores.masked_fill(scores.new_ones(scores.shape[2:], dtype=torch.bool).triu(1 + from_end), -torch.inf)
    weights = (scores - a.logsumexp.flatten(2)[..., : q.shape[2], None]).exp()
    of_scores = _through(weights * (gradient @ v.mT - (gradient * _wide(a.out)).sum(-1, keepdim=True)), dtype)
    shared = (of_scores.mT @ q * scale, _through(weights, dtype).mT @ gradient)
    return (of_scores @ k * scale).to(dtype), *(each.to(dtype).unflatten(1, (-1, group)).sum(2) for each in shared)


def _wide(value: Tensor) -> Tensor:
    return value if value.dtype == torch.float64 else value.float()


def _frozen_batch_norm(_: Notes, a: OperatorArguments) -> Any:
    """Kernels apply one factor and one offset for each channel."""
    if a.get("training", False):
        return NotImplemented
    factor = (_wide(a.running_var) + a.eps).rsqrt() * a.get("weight", 1)
    offset = a.get("bias", 0) - a.running_mean * factor
    shape = [-1] + [1] * (a.x.dim() - 2)
    return (a.x * factor.view(shape) + offset.view(shape)).to(a.x.dtype), a.x.new_empty(0), a.x.new_empty(0)


def _elu(_: Notes, a: OperatorArguments) -> Tensor:
    """Some kernels take 1 off the exponential, and have no expm1."""
    x = _wide(a.x)
    result: Tensor = (x.clamp(min=0) + a.alpha * ((x.clamp(max=0) * a.input_scale).exp() - 1)) * a.scale
    return result.to(a.x.dtype)


def _in_steps(convolve: Callable[[Tensor, Tensor], Tensor], x: Tensor, weight: Tensor, steps: int) -> Tensor:
    """On a CPU, a 16-bit result may be stored after each of so many steps."""
    total = convolve(x.float(), weight.float())
    size = ((convolve(x.float().square(), weight.float().square()).abs() + total * total) * steps / 2).sqrt()
    return (total + (_through(size, x.dtype) - size)).to(x.dtype)


def _is_narrow_on_cpu(x: Tensor) -> bool:
    return x.is_cpu and x.itemsize == 2


def _transposed_convolution(_: Notes, a: OperatorArguments) -> Any:
    if not (a.transposed and _is_narrow_on_cpu(a.x)):
        return NotImplemented
    bias, *options = list(a.all.values())[2:]
    bias = None if bias is None else bias.float()
    return _in_steps(
        lambda x, weight: aten.convolution(x, weight, bias, *options), a.x, a.weight, a.weight[0, 0].numel()
    )


def _convolution_backward(_: Notes, a: OperatorArguments) -> Any:
    rank, gradient, groups = a.input.dim() - 2, a.x, a.groups
    stride, padding, dilation = (list(each) * (rank // len(each)) for each in (a.stride, a.padding, a.dilation))
    large, small = (gradient, a.input) if a.transposed else (a.input, gradient)
    results: list[Tensor | None] = [None] * 3
    if a.output_mask[0]:
        sizes = zip(large.shape[2:], padding, dilation, a.weight.shape[2:], stride, strict=True)
        rest = [(size + 2 * pad - spacing * (kernel - 1) - 1) % step for size, pad, spacing, kernel, step in sizes]
        spare = [0] * rank if a.transposed else rest
        whole = aten.convolution(gradient, a.weight, None, stride, padding, dilation, not a.transposed, spare, groups)
        results[0] = whole[tuple(map(slice, a.input.shape))]
    if a.output_mask[1]:
        # The batch takes the channels' place.
        images = large.unflatten(1, (groups, -1)).transpose(0, 2).flatten(1, 2)

        def convolve(x: Tensor, weight: Tensor) -> Any:
            return aten.convolution(x, weight, None, dilation, padding, stride, False, [0] * rank, groups)

        pair = images, small.transpose(0, 1)
        whole = _in_steps(convolve, *pair, len(small)) if _is_narrow_on_cpu(small) else convolve(*pair)
        results[1] = whole.transpose(0, 1)[tuple(map(slice, a.weight.shape))]
    if a.output_mask[2]:
        results[2] = gradient.sum([0, *range(2, gradient.dim())])
    return tuple(results)


def _max_pool_backward(_: Notes, a: OperatorArguments) -> Tensor:
    pixels = -3 if "3d" in a.func.__name__ else -2
    empty = torch.zeros_like(a.all["self"]).flatten(pixels)
    return empty.scatter_add(-1, a.indices.flatten(pixels), a.x.flatten(pixels)).view(a.all["self"].shape)


def _average_pool_backward(_: Notes, a: OperatorArguments) -> Any:
    """Along each axis, averaging is a matrix, which the operator itself gives."""
    if a.get("divisor_override"):
        return NotImplemented
    gradient = _wide(a.x)
    for axis in (-1, -2):
        with _disable_current_modes():
            units = torch.eye(a.all["self"].shape[axis], dtype=gradient.dtype, device=gradient.device)[:, None]
            if "kernel_size" in a.all:
                window = [(list(each or a.kernel_size) * 2)[axis] for each in (a.kernel_size, a.stride, a.padding)]
                shares = torch.ops.aten.avg_pool1d(units, *window, a.ceil_mode, a.count_include_pad)
            else:
                shares = torch.nn.functional.adaptive_avg_pool1d(units, a.x.shape[axis])
        terms = gradient.transpose(axis, -1)[..., None, :] * shares[:, 0]
        gradient = (terms.sum(-1) if a.x.itemsize > 2 else _through(terms, a.x.dtype).sum(-1)).transpose(axis, -1)
    return gradient.to(a.x.dtype)


def _embedding_backward(_: Notes, a: OperatorArguments) -> Any:
    """Rows are added in the gradient's own type."""
    if a.scale_grad_by_freq:
        return NotImplemented
    rows = a.x.masked_fill((a.indices == a.padding_idx)[..., None], 0)
    return rows.new_zeros(a.num_weights, rows.shape[-1]).index_put((a.indices,), rows, accumulate=True)


def _grouped_product(_: Notes, a: OperatorArguments) -> Any:
    left, right = a.x, a.mat2
    if a.bias is not None:
        return NotImplemented
    if a.offs is None:
        return left @ right
    groups = list(enumerate(pairwise([0, *a.offs.tolist()])))
    if left.dim() == right.dim():
        return torch.stack([left[:, start:end] @ right[start:end] for _, (start, end) in groups])
    result = left.new_zeros(left.shape[-2], right.shape[-1])
    for group, (start, end) in groups:
        if left.dim() == 2:
            result[start:end] = left[start:end] @ right[group]
        else:
            result[:, start:end] = left[group] @ right[:, start:end]
    return result


FORMS: dict[str, Callable[[Notes, OperatorArguments], Any]] = {
    "_softmax": _softmax,
    "_safe_softmax": _attention_weights,
    "native_layer_norm_backward": _layer_norm_backward,
    "_softmax_backward_data": _softmax_backward,
    "native_batch_norm": _frozen_batch_norm,
    "elu": _elu,
    "avg_pool2d_backward": _average_pool_backward,
    "_adaptive_avg_pool2d_backward": _average_pool_backward,
    "convolution": _transposed_convolution,
    "embedding_dense_backward": _embedding_backward,
    "convolution_backward": _convolution_backward,
    "max_pool2d_with_indices_backward": _max_pool_backward,
    "max_pool3d_with_indices_backward": _max_pool_backward,
    "_grouped_mm": _grouped_product,
    "_scaled_dot_product_flash_attention_for_cpu_backward": _attention_backward,
    **{f"_scaled_dot_product_{kind}_attention_backward": _attention_backward for kind in ("flash", "cudnn")},
}
