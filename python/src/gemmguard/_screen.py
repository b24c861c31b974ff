"""A cheap look at all of a result. It gives no verdict: it only says which element a sample must include."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as functional

from ._wire import Fields

Tensor = torch.Tensor
Index = tuple[int, ...]

# An error of so many last places is worth a sample. Long float32 sums stay under the lower limit.
_LAST_PLACES = 16
_LEAST_ERROR, _MOST_ERROR = 2.0**-14, 2.0**-3
_ELEMENTS_OF_A_SIZE = 4096
_MOST_SCORES = 1 << 24


def bits_of(dtype: torch.dtype) -> int:
    """Its significant bits. Integers and 8-bit types hold codes, which count as exact here."""
    return 1 - round(math.log2(torch.finfo(dtype).eps)) if dtype.is_floating_point and dtype.itemsize > 1 else 64


def _real(tensor: Tensor) -> Tensor:
    return tensor if tensor.dtype == torch.float64 or tensor.is_complex() else tensor.float()


def _mixture(count: int, like: Tensor) -> Tensor:
    """Weights of about 1 in no pattern, so that errors neither cancel nor go unweighted."""
    drawn = torch.rand(count, generator=torch.Generator().manual_seed(count), device="cpu") - 0.5
    return (drawn + drawn.sign() * 0.75).to(like.device, like.dtype)


def _typical(values: Tensor) -> Tensor:
    """The lower quartile of the sizes, since half of them may be a mask's."""
    sizes = values.flatten()[:: values.numel() // _ELEMENTS_OF_A_SIZE | 1].abs()
    sizes = sizes[sizes.isfinite() & (sizes > 0)]
    return sizes.kthvalue(1 + len(sizes) // 4).values if len(sizes) else sizes.sum()


def _worst(own: Tensor, expected: Tensor, size: Tensor | None = None) -> tuple[float, Index]:
    """The largest error for its size, and its place. A NaN or an infinity on one side only is an infinite error."""
    if own.numel() == 0:
        return 0, ()
    size = expected.abs().add_((_typical(expected) if size is None else size) + torch.finfo(torch.float32).tiny)
    errors = (own - expected).abs_().div_(size) if not own.is_complex() else (own - expected).abs() / size
    if not errors.amax().isfinite():
        is_alike = (own == expected) | (own.isnan() & expected.isnan())
        errors = errors.nan_to_num(math.inf, math.inf).masked_fill(is_alike, 0)
    flat, index = int(errors.argmax()), []
    for length in reversed(errors.shape):
        flat, place = divmod(flat, length)
        index.append(place)
    return float(errors.amax()), tuple(reversed(index))


class Screen:
    """The screen of one call. It computes with other kernels than the call did, so it shares no fault with them.

    Each check returns the element that it suspects, or None. Without one, a call is sampled only if `wants_sample`.
    """

    def __init__(self, wants_sample: bool, bits: int, cleared: float) -> None:
        """`cleared` is the largest error that was sampled before. An error must be twice that to be suspected."""
        self.wants_sample = wants_sample
        self.largest = 0.0
        self._bits = bits
        self._cleared = cleared

    def _find(self, dtype: torch.dtype, look: Callable[[], tuple[float, Index]]) -> Index | None:
        error, index = look()
        usual = min(_MOST_ERROR, max(_LEAST_ERROR, _LAST_PLACES * 2.0 ** -min(self._bits, bits_of(dtype))))
        if error <= max(usual, 2 * self._cleared):
            return None
        self.largest = max(self.largest, error)
        return index

    def elements(self, own: Tensor, expected: Tensor) -> Index | None:
        """Against the same values from a wider type."""
        return self._find(own.dtype, lambda: _worst(_real(own), _real(expected.to(own.dtype))))

    def product(self, tensors: dict[str, Tensor | None], alpha: float, beta: float) -> Index | None:
        """Of three axes each. It multiplies both sides by one vector, and then computes only the worst row."""
        a, b, result, bias = tensors["a"], tensors["b"], tensors["result"], tensors["bias"]
        assert a is not None and b is not None and result is not None
        scale_a, scale_b = tensors.get("a_scale"), tensors.get("b_scale")

        def look() -> tuple[float, Index]:
            own = _real(result)
            left = a.to(own.dtype) if scale_a is None else a.float() * scale_a
            right = b.to(own.dtype) if scale_b is None else b.float() * scale_b
            added = own.new_zeros(1, 1, 1) if bias is None else beta * bias.to(own.dtype)
            added, mix = added.expand(*added.shape[:2], own.shape[2]), _mixture(own.shape[2], own)
            mixed = own @ mix
            if added.shape[1] > 1 or not mixed.isfinite().all():
                # A mask or an infinity would drown the rest of its row.
                return _worst(own, _real((alpha * (left @ right) + added).to(result.dtype)))
            expected = alpha * (left @ (right @ mix)[..., None])[..., 0] + added @ mix
            error, (entry, row) = _worst(mixed, expected, own.abs().sum(-1) / own.shape[2] ** 0.5)
            line = alpha * left[entry, row] @ right[entry] + added.expand(own.shape)[entry, row]
            return error, (entry, row, *_worst(own[entry, row], line)[1])

        return self._find(result.dtype, look)

    def convolution(self, x: Tensor, weight: Tensor, bias: Tensor | None, y: Tensor, options: Fields) -> Index | None:
        """It mixes each group's filters into one, and then computes only the worst image's group."""
        groups, stride, padding, dilation = (options[name] for name in ("groups", "stride", "padding", "dilation"))

        def convolve(images: Tensor, filters: Tensor, added: Tensor, count: int) -> Tensor:
            whole = functional.conv2d(images, filters, added, stride, padding, dilation, count)
            return whole[..., : y.shape[2], : y.shape[3]]

        def look() -> tuple[float, Index]:
            own, images, filters = (
                _real(y).unflatten(1, (groups, -1)),
                _real(x),
                _real(weight).unflatten(0, (groups, -1)),
            )
            added = own.new_zeros(groups, own.shape[2]) if bias is None else _real(bias).view(groups, -1)
            mix = _mixture(own.shape[2], own)
            expected = convolve(images, torch.einsum("gfchw,f->gchw", filters, mix), added @ mix, groups)
            size = own.abs().sum(2) / own.shape[2] ** 0.5
            size = size if own.shape[2] > 1 else _typical(expected)
            error, (image, group, *pixel) = _worst((own * mix[:, None, None]).sum(2), expected, size)
            alone = convolve(images[image].unflatten(0, (groups, -1))[group], filters[group], added[group], 1)
            (filter_,) = _worst(own[image, group, :, pixel[0], pixel[1]], alone[:, pixel[0], pixel[1]])[1]
            return error, (image, group * own.shape[2] + filter_, *pixel)

        return self._find(y.dtype, look)

    def attention(
        self, operands: list[Tensor], result: Tensor, scale: float, mask: Callable[[int, list[int]], Tensor | None]
    ) -> Index | None:
        """Of four axes each. The mask is that of one entry and some queries."""
        q, k, v = operands

        def part(entry: int, tokens: list[int]) -> tuple[float, Index]:
            keys, values = (_real(each[entry]).repeat_interleave(q.shape[1] // k.shape[1], 0) for each in (k, v))
            scores, added = _real(q[entry, :, tokens]) @ keys.mT * scale, mask(entry, tokens)
            if added is not None:
                scores = scores.masked_fill(~added[0], -math.inf) if added.dtype == torch.bool else scores + added[0]
            weights = scores.softmax(-1).masked_fill_(scores.amax(-1, keepdim=True) == -math.inf, 0)
            error, (head, token, element) = _worst(_real(result[entry, :, tokens]), weights @ values)
            return error, (entry, head, tokens[token], element)

        step = max(1, _MOST_SCORES // (q.shape[1] * k.shape[2]))
        chunks = [list(range(first, min(first + step, q.shape[2]))) for first in range(0, q.shape[2], step)]
        return self._find(result.dtype, lambda: max(part(at, each) for at in range(q.shape[0]) for each in chunks))
