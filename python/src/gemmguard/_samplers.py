"""The sampler of each operator."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from . import _attention_samples, _convolution_samples, _product_samples, _steps
from ._operators import OperatorArguments
from ._product_samples import product
from ._requests import Request
from ._results import Unseen
from ._screen import Screen
from ._tracer import name_of, tensors_in
from ._wire import Fields

PRODUCTS: dict[str, Callable[[Fields, Any, Screen], Iterator[Request]]] = {
    "mm": partial(product, left="self", right="mat2"),
    "bmm": partial(product, left="self", right="mat2"),
    "_int_mm": partial(product, left="self", right="mat2"),
    "_scaled_mm": partial(product, left="self", right="mat2", bias="bias"),
    "_scaled_mm_v2": _product_samples.scaled_by_recipe,
    "mv": partial(product, left="self", right="vec"),
    "dot": partial(product, left="self", right="tensor"),
    "addmm": partial(product, left="mat1", right="mat2", bias="self"),
    "addmv": partial(product, left="mat", right="vec", bias="self"),
    "baddbmm": partial(product, left="batch1", right="batch2", bias="self"),
    "linear": _product_samples.linear,
    "_grouped_mm": _product_samples.grouped,
    "convolution": _convolution_samples.forward,
    "_convolution": _convolution_samples.forward,
    "convolution_backward": _convolution_samples.backward,
    "_scaled_dot_product_flash_attention_for_cpu": _attention_samples.forward,
    "_scaled_dot_product_flash_attention": partial(_attention_samples.forward, causal_from_end=True),
    "_scaled_dot_product_efficient_attention": _attention_samples.efficient,
    "_scaled_dot_product_cudnn_attention": _attention_samples.forward,
}


def requests(func: Any, args: Any, kwargs: Fields, result: Any, screen: Screen) -> list[Request]:
    """The arguments are as they were before the call."""
    name, given = name_of(func), OperatorArguments(func, args, kwargs)
    operands = tensors_in(given.all)
    if any(each.numel() == 0 for each in (operands if name in PRODUCTS else operands[:1])):
        return []
    # A mode beneath the watch must see the model's operators, and none of these.
    with _disable_current_modes(), torch.no_grad():
        if name not in PRODUCTS:
            return _steps.of(given, result, screen)
        if name != "_int_mm" and not any(each.is_floating_point() or each.is_complex() for each in operands):
            raise Unseen(f"{name} on integers")
        found = list(PRODUCTS[name](given.all, result, screen))
    return [({**fields, "exact": name == "_int_mm"}, tensors) for fields, tensors in found]
