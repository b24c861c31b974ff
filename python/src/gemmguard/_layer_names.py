"""Which layer a product belongs to, in the forward pass and in the backward one."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import torch
from torch.nn.modules import module as modules

from ._storages import is_plain

OUTSIDE = "outside the model"
_MOST_NODES = 1 << 16


class LayerNames:
    def __init__(self, model: torch.nn.Module | None) -> None:
        named = list(model.named_modules()) if model is not None else []
        self._modules = {id(each): name.replace("_orig_mod.", "") or type(each).__name__ for name, each in named}
        self._weights: weakref.WeakKeyDictionary[Any, list[str]] = weakref.WeakKeyDictionary()
        for _, each in named:
            for weight in each.parameters(recurse=False):
                if type(weight) is torch.nn.Parameter and weight.dim() > 1 and weight.layout == torch.strided:
                    self._weights.setdefault(weight.untyped_storage(), []).append(self._modules[id(each)])
        buffers = model.buffers() if model is not None else ()
        self._buffers = weakref.WeakSet(each.untyped_storage() for each in buffers if is_plain(each))
        self._sizes = {
            self._modules[id(each)]: sum(
                weight.numel() for weight in each.parameters(recurse=False) if weight.dim() > 1
            )
            for _, each in named
            if not isinstance(each, torch.nn.Embedding)
        }
        # How often the whole model was called.
        self.passes = 0
        self._model = model
        self._used: set[str] = set()
        self._nodes: OrderedDict[int, str] = OrderedDict()
        self._threads = threading.local()
        # Hooks on the modules themselves would turn their fast paths off, and so change their results.
        self._hooks = [
            modules.register_module_forward_pre_hook(self._enter),
            modules.register_module_forward_hook(self._leave, always_call=True),
        ]

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def _stack(self) -> list[str]:
        stack: list[str] = self._threads.__dict__.setdefault("stack", [])
        return stack

    def _enter(self, module: torch.nn.Module, _: Any) -> None:
        if not torch.compiler.is_compiling() and id(module) in self._modules:
            self.passes += module is self._model
            self._stack().append(self._modules[id(module)])

    def _leave(self, module: torch.nn.Module, *_: Any) -> None:
        if not torch.compiler.is_compiling() and id(module) in self._modules and self._stack():
            self._stack().pop()

    def copied(self, source: torch.Tensor, copy: torch.Tensor) -> None:
        """Autocast's copy of a weight keeps the weight's name."""
        if source.untyped_storage() in self._weights:
            self._weights[copy.untyped_storage()] = self._weights[source.untyped_storage()]

    def is_buffer(self, tensor: torch.Tensor) -> bool:
        return tensor.untyped_storage() in self._buffers

    def weights_used(self) -> tuple[int, int]:
        """The elements of the matrices that a product was seen to use, and of the others."""
        used = sum(size for name, size in self._sizes.items() if name in self._used)
        return used, sum(self._sizes.values()) - used

    def place(self, operands: Iterable[torch.Tensor]) -> str:
        """In words, and empty outside the model."""
        layer, backward = self.of(operands)
        return "" if layer == OUTSIDE and not backward else f"{layer} (backward)" if backward else layer

    def of(self, operands: Iterable[torch.Tensor]) -> tuple[str, bool]:
        """The layer, and whether this is its backward pass."""
        stack = self._stack()
        node: Any = torch._C._current_autograd_node()
        if node is not None and not stack:
            return self._nodes.get(node._sequence_nr(), node.name()), True
        running = stack[-1] if stack else ""
        # A module may use a child's weight without calling it, as MultiheadAttention does its out_proj's.
        owners = [name for each in operands for name in self._weights.get(each.untyped_storage(), [])]
        self._used.update(owners)
        name = running if running in owners or not owners else owners[0]
        name = name or OUTSIDE
        if torch.is_grad_enabled():
            # An operator without a gradient must not rename the one before it.
            self._nodes.setdefault(torch._C._autograd._get_sequence_nr() - 1, name)
            if len(self._nodes) > _MOST_NODES:
                self._nodes.popitem(last=False)
        return name, False
