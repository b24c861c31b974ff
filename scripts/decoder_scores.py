"""Counts false alarms, misses and rightly named faults for language models in transformers and llama.cpp.

Arguments: llama.cpp's prefix, the first seed, and how many seeds.
"""

import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

import gemmguard

sys.path.insert(0, str(Path(__file__).parents[1] / "python/tests"))

from decoder_models import FAMILIES, WIDE, loaded, logits_of, model_of, quantise_activations, tokens_of
from llama_cpp_engine import LlamaCpp, write_gguf
from port_faults import FAULTS

GGML = "fp32+a=ggml+cache=fp16"
MISCASTS = {"cut off toward zero": torch.trunc, "(int) (x + 0.5)": lambda x: (x + 0.5).trunc()}


def verdict(checkpoint: Path, tokens: Any, logits: Any, mode: str | None, named: str | None) -> str:
    try:
        gemmguard.assert_decodes(checkpoint, tokens, logits, mode)
    except gemmguard.Undecided:
        return "undecided"
    except AssertionError as failure:
        cause = re.search("It looks like (.*)", str(failure))
        if named is None or cause is None:
            return "failed"
        return "named rightly" if named in cause[1] else "named wrongly"
    return "passed"


def runs(engine: LlamaCpp, folder: Path, right: Any, ported: Any, tokens: Any, fits_gguf: bool) -> Iterator[Any]:
    """The arithmetic, the checkpoint, the logits and the mode of each engine, which is given the ported model."""
    right.save_pretrained(folder / "right")
    ported.save_pretrained(folder / "ported")
    yield "FP32", folder / "right", logits_of(ported, tokens), None
    yield "BF16", folder / "right", logits_of(loaded(folder / "ported", torch.bfloat16), tokens), None
    if fits_gguf:
        both = {"right": right, "ported": ported}
        files = [engine.quantised(write_gguf(each, folder / f"{name}.gguf"), "Q4_K_M") for name, each in both.items()]
        yield "quantised", files[0], engine.logits(files[1], tokens, attention="flash"), GGML


def cases(engine: LlamaCpp, folder: Path, seed: int) -> Iterator[tuple[str, str, str]]:
    tokens = tokens_of(seed)
    for family in FAMILIES:
        model = model_of(family, seed, **WIDE)
        for arithmetic, checkpoint, logits, mode in runs(engine, folder, model, model, tokens, True):
            yield arithmetic, f"honest {family}", verdict(checkpoint, tokens, logits, mode, None)
    for name, fault in FAULTS.items():
        model = model_of(fault.families[seed % len(fault.families)], seed, **WIDE)
        each = runs(engine, folder, model, fault.plant(model), tokens, fault.fits_gguf)
        for arithmetic, checkpoint, logits, mode in each:
            yield arithmetic, name, verdict(checkpoint, tokens, logits, mode, fault.named)
    for named, cast in MISCASTS.items():
        model = model_of("llama", seed, **WIDE)
        model.save_pretrained(folder / "right")
        logits = logits_of(quantise_activations(model, cast), tokens)
        yield "quantised", f"codes {named}", verdict(folder / "right", tokens, logits, "fp32+a=q8_0", named)


def main() -> None:
    torch.set_num_threads(1)
    first, counts = int(sys.argv[2]), defaultdict[tuple[str, str], Counter[str]](Counter)
    with tempfile.TemporaryDirectory() as scratch:
        engine = LlamaCpp(sys.argv[1], scratch)
        for seed in range(first, first + int(sys.argv[3])):
            for arithmetic, name, outcome in cases(engine, Path(scratch), seed):
                kind = "honest" if name.startswith("honest") else "faults"
                counts[kind, arithmetic][outcome] += 1
                if outcome != ("passed" if kind == "honest" else "named rightly"):
                    print(f"seed {seed}, {arithmetic}, {name}: {outcome}", flush=True)
    for (kind, arithmetic), outcomes in sorted(counts.items()):
        print(f"{kind}, {arithmetic}: {outcomes.total()} in all, {dict(outcomes)}")


if __name__ == "__main__":
    main()
