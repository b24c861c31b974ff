"""Samples of convolutions. Transposed ones and gradients are first written as plain ones in two dimensions."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as functional

from ._cuts import Cut, Tensor, spread
from ._product_samples import MULTIPLY_ADDS, product
from ._requests import Request, convolution, request
from ._results import Unseen
from ._screen import Screen
from ._wire import Fields

PIXELS = 6
# Whole tiles of each of Winograd's usual sizes, and enough outputs to show their pattern.
TILED_PIXELS = 12
TILED_OUTPUTS = 1152


def _patch(x: Tensor, weight: Tensor, pixels: list[slice], options: Fields) -> Tensor:
    """What some pixels of the result read, padding included."""
    for axis, own in enumerate(pixels):
        stride, padding, dilation = (options[name][axis] for name in ("stride", "padding", "dilation"))
        start = own.start * stride - padding
        end = (own.stop - 1) * stride + (weight.shape[2 + axis] - 1) * dilation + 1 - padding
        inside = x.transpose(2 + axis, 3)[..., max(0, start) : max(0, end)]
        before = min(max(0, -start), end - start)
        x = functional.pad(inside, (before, end - start - before - inside.shape[3])).transpose(2 + axis, 3)
    return x


def _plain(
    x: Tensor, weight: Tensor, bias: Tensor | None, result: Tensor, options: Fields, screen: Screen
) -> Iterator[Request]:
    """A patch of pixels, in a few images, groups and filters."""
    suspect = screen.convolution(x, weight, bias, result, options)
    if suspect is None and not screen.wants_sample:
        return
    channels, filters = weight.shape[1], weight.shape[0] // options["groups"]
    if suspect is not None:
        suspect = (suspect[0], *divmod(suspect[1], filters), *suspect[2:])
    cut = Cut(suspect, ("image", "group", "filter in group", "row", "column"))
    groups = cut.keep("group", spread(options["groups"], 4))
    steps = (*options["stride"], *options["dilation"], *options.get("spacing", ()))
    may_be_tiled = max(steps) == 1 and weight[0, 0].numel() > 1
    is_tiled_kernel = may_be_tiled and max(weight.shape[2:]) < 8
    outputs = TILED_OUTPUTS if is_tiled_kernel else max(16, min(512, MULTIPLY_ADDS // weight[0].numel()))
    side = TILED_PIXELS if is_tiled_kernel else PIXELS
    starts = [cut.suspect.get(axis, 0) // side * side for axis in ("row", "column")]
    pixels = [slice(start, min(size, start + side)) for start, size in zip(starts, result.shape[2:], strict=True)]
    result = result[..., pixels[0], pixels[1]]
    area, entries = result[0, 0].numel(), min(2, x.shape[0])
    filters_per_group = max(2, min(24, outputs // (entries * area)) // len(groups))
    in_group = cut.keep("filter in group", spread(filters, filters_per_group))
    kept_filters = cut.keep("filter", [group * filters + each for group in groups for each in in_group])
    cut.keep("channel", [group * channels + each for group in groups for each in range(channels)])
    cut.keep("image", spread(x.shape[0], max(2, outputs // (len(kept_filters) * area))))
    tensors = {
        "x": _patch(cut.of(x, "image", "channel"), weight, pixels, options),
        "weight": cut.of(weight, "filter"),
        "bias": None if bias is None else cut.of(bias, "filter"),
        "result": cut.of(result, "image", "filter"),
    }
    unpadded = convolution(options["stride"], 0, options["dilation"], len(groups))
    yield request("conv2d", tensors, unpadded, anyAlgorithm=may_be_tiled)


def _swap_within_groups(weight: Tensor, groups: int) -> Tensor:
    return torch.unflatten(weight, 0, (groups, -1)).transpose(1, 2).flatten(0, 1)


def _transposed(
    x: Tensor, weight: Tensor, bias: Tensor | None, result: Tensor, options: Fields, screen: Screen
) -> Iterator[Request]:
    """A transposed convolution is a plain one over its input with zeros between, and with the kernel turned round."""
    (down, across), (top, left) = options["stride"], options["padding"]
    spans = [(kernel - 1) * dilation for kernel, dilation in zip(weight.shape[2:], options["dilation"], strict=True)]
    spaced = x.new_zeros(*x.shape[:2], x.shape[2] * down, x.shape[3] * across)
    spaced[..., ::down, ::across] = x
    below, right = top + result.shape[2] - spaced.shape[2], left + result.shape[3] - spaced.shape[3]
    spaced = functional.pad(spaced, (spans[1], max(0, right), spans[0], max(0, below)))[..., top:, left:]
    turned = _swap_within_groups(weight, options["groups"]).flip(2, 3)
    plain = {**options, "stride": (1, 1), "padding": (0, 0), "spacing": options["stride"]}
    return _plain(spaced, turned, bias, result, plain, screen)


def _of_weight(x: Tensor, gradient: Tensor, result: Tensor, options: Fields, screen: Screen) -> Iterator[Request]:
    """The weight's gradient convolves the input with the output's gradient, the batch taking the channels' place."""
    images = torch.unflatten(x, 1, (options["groups"], -1)).transpose(0, 2).flatten(1, 2)
    swapped = {**options, "stride": options["dilation"], "dilation": options["stride"]}
    return _plain(images, gradient.transpose(0, 1), None, result.transpose(0, 1), swapped, screen)


def _in_two_dimensions(given: Fields, *tensors: Tensor | None) -> tuple[Fields, list[Any]]:
    rank = given["weight"].dim()
    if rank > 4 or given["weight"].is_complex():
        raise Unseen("a convolution in three dimensions, or a complex one")
    options: Fields = {"groups": given["groups"]}
    for name, usual in (("stride", 1), ("padding", 0), ("dilation", 1)):
        options[name] = [usual, given[name][0]] if rank == 3 else [given[name][0], given[name][-1]]
    return options, [each if each is None or rank == 4 else each.unsqueeze(2) for each in tensors]


def forward(given: Fields, result: Tensor, screen: Screen) -> Iterator[Request]:
    options, (x, weight, y) = _in_two_dimensions(given, given["input"], given["weight"], result)
    return (_transposed if given["transposed"] else _plain)(x, weight, given["bias"], y, options, screen)


def backward(given: Fields, results: tuple[Any, ...], screen: Screen) -> Iterator[Request]:
    tensors = (given["input"], given["weight"], given["grad_output"], *results[:2])
    options, (x, weight, gradient, of_input, of_weight) = _in_two_dimensions(given, *tensors)
    if given["output_mask"][0]:
        yield from (_plain if given["transposed"] else _transposed)(gradient, weight, None, of_input, options, screen)
    if given["output_mask"][1]:
        pair = (gradient, x) if given["transposed"] else (x, gradient)
        yield from _of_weight(*pair, of_weight, options, screen)
    if given["output_mask"][2]:
        terms = gradient.transpose(0, 1).flatten(1)
        # Before a batch norm, a bias's gradient cancels and is undecided. So the coverage leaves this verdict aside.
        for fields, sent in product({"a": terms, "b": terms.new_ones(terms.shape[1])}, results[2], screen, "a", "b"):
            yield {**fields, "isAside": True}, sent
