"""Samples of fused attention: a few heads and queries, each with all its keys."""

from collections.abc import Iterator
from typing import Any

import torch

from ._cuts import Cut, Tensor, ranked, spread, take
from ._product_samples import LINES
from ._requests import Request, request
from ._results import Unseen
from ._screen import Screen
from ._wire import Fields


def forward(given: Fields, results: Any, screen: Screen, causal_from_end: bool = False) -> Iterator[Request]:
    if given.get("dropout_p"):
        raise Unseen("fused attention with dropout")
    result = results[0] if isinstance(results, tuple) else results
    q, k, v, result = (ranked(each, 4) for each in (given["query"], given["key"], given["value"], result))

    def mask_of(entry: int, tokens: list[int], heads: list[int] | None = None) -> Tensor | None:
        mask = given.get("attn_mask", given.get("attn_bias"))
        mask = None if mask is None else take(ranked(mask, 4), [entry], heads, tokens)
        if not given.get("is_causal"):
            return mask
        last = torch.tensor(tokens, device=q.device) + (k.shape[2] - q.shape[2] if causal_from_end else 0)
        visible = ranked(torch.arange(k.shape[2], device=q.device) <= last[:, None], 4)
        hidden = False if mask is None or mask.dtype == torch.bool else -torch.inf
        return visible if mask is None else torch.where(visible, mask, hidden)

    scale, descales = given.get("scale") or q.shape[3] ** -0.5, [given.get(f"{each}_descale") for each in "qkv"]
    values = [
        each
        if by is None
        else each.float() * by.expand(k.shape[:2]).repeat_interleave(each.shape[1] // k.shape[1], 1)[..., None, None]
        for each, by in zip((q, k, v), descales, strict=True)
    ]
    suspect = screen.attention(values, result, scale, mask_of)
    if suspect is None and not screen.wants_sample:
        return
    cut = Cut(suspect, ("entry", "head", "token"))
    entry = cut.keep_one("entry", q.shape[0])
    heads = cut.keep("head", spread(q.shape[1], 2))
    tokens = cut.keep("token", spread(q.shape[2], LINES // 2))
    shared = [head // (q.shape[1] // k.shape[1]) for head in heads]
    kept_result = cut.of(result, "entry", "head", "token")
    tensors = {
        "q": cut.of(q, "entry", "head", "token"),
        "k": _heads(cut.of(k, "entry"), shared),
        "v": _heads(cut.of(v, "entry"), shared),
        "mask": mask_of(entry, tokens, heads),
        "result": kept_result,
    }
    if all(descale is None for descale in descales):
        yield request("attention", tensors, {"scale": given.get("scale")})
        return
    # Each head has its own descales. Moved to the scale and the result, they leave the operands as codes.
    for slot, head in enumerate(shared):
        of_q, of_k, of_v = (1 if by is None else float(by.expand(k.shape[:2])[entry, head]) for by in descales)
        own = {role: each if each is None else take(each, None, [slot]) for role, each in tensors.items()}
        own["result"] = take(kept_result, None, [slot]).float() / of_v
        yield request("attention", own, {"scale": scale * of_q * of_k})


def _heads(tensor: Tensor, heads: list[int]) -> Tensor:
    """These heads of the keys or values. One that several heads of the queries share is repeated."""
    return torch.cat([tensor[:, head : head + 1] for head in heads], 1)


def efficient(given: Fields, results: Any, screen: Screen) -> Iterator[Request]:
    """From compute capability 8 on, it multiplies float32 as three TF32 products, and no switch changes that."""
    q = given["query"]
    splits = q.dtype == torch.float32 and not (q.is_cuda and torch.cuda.get_device_capability(q.device) < (8, 0))
    return (({**fields, "splitsFloats": splits}, sent) for fields, sent in forward(given, results, screen))
