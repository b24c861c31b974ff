"""Times whole 'gemmguard compare' processes beside the checks that they replace, and plants faults at full size."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

LAUNCHER = Path(__file__).resolve().parent.parent / "gemmguard"
NUMPY = """
import numpy as np
a, b, c = (np.load(name + '.npy') for name in 'abc')
np.testing.assert_allclose(c, a.astype('f8') @ b.astype('f8'), rtol=1e-4, atol=1e-2)
"""
PYTORCH = """
import numpy as np, torch
q, k, v, c = (torch.from_numpy(np.load(name + '.npy')).double() for name in 'qkvc')
torch.testing.assert_close(c, torch.nn.functional.scaled_dot_product_attention(q, k, v), rtol=1e-4, atol=1e-4)
"""
# A process inherits its parent's peak memory, so a small one stands between.
MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
PRODUCT = ("a.npy", "b.npy", "c.npy")


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def best_of_three(command: Sequence[Any], status: int = 0) -> Run:
    runs = []
    for _ in range(3):
        done = subprocess.run([sys.executable, "-S", "-c", MEASURE, *command], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        seconds, kilobytes = map(float, done.stderr.split()[-2:])
        runs.append(Run(seconds, kilobytes / 1024, done.stdout))
    return min(runs)


def compare(*arguments: str, mode: str = "fp32", status: int = 0) -> Run:
    return best_of_three([LAUNCHER, "compare", "--json", "--mode", mode, *arguments], status)


def save(**arrays: Any) -> None:
    for name, values in arrays.items():
        np.save(f"{name}.npy", values)


def normal(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape, dtype="f4")


def rounded(x: Any, bits: int) -> Any:
    half = 1 << (23 - bits)
    return ((x.view("u4") + half) & (0x100000000 - 2 * half)).view("f4")


def against(what: str, own: Run, peer: Run) -> None:
    print(f"{what}: {own}; peer {peer}; {peer.seconds / own.seconds:.2f} times its speed", flush=True)


def awkward() -> None:
    casts = {"fp16": lambda x: x.astype("f2").astype("f4"), "bf16": lambda x: rounded(x, 8)}
    for size in (768, 1024):
        a, b = normal(2, size, size)
        for mode, name, pair in (
            ("fp16", "A near 1e-6", (a * 1e-6, b)),
            ("bf16", "near-constant", (0.7 + a / 1e4, 0.9 + b / 1e4)),
        ):
            runs = []
            for left, right in ((a, b), pair):
                save(a=left, b=right, c=casts[mode](left) @ casts[mode](right))
                runs.append(compare(*PRODUCT, mode=mode))
            usual, hard = runs
            ratios = (
                f"{hard.seconds / usual.seconds:.2f} times the time, {hard.megabytes / usual.megabytes:.2f} the memory"
            )
            print(f"{mode} at {size}, {name}: {hard}; normal {usual}; {ratios}", flush=True)


def large() -> None:
    for size in (4096, 8192):
        a, b = normal(2, size, size)
        c = a @ b
        save(a=a, b=b, c=c)
        peer, own = best_of_three([sys.executable, "-c", NUMPY]), compare(*PRODUCT)
        against(f"screened at {size}", own, peer)
        print(f"  catches single errors from {json.loads(own.output)['figures']['smallestErrorCaught']:.2g}")
        if size == 4096:
            against(f"--full at {size}", compare("--full", *PRODUCT), peer)
    narrow, tile = rounded(a, 11) @ rounded(b, 11), np.s_[4000:4016, 7000:7016]
    faults = {"TF32": (np.s_[:], narrow), "a TF32 tile": (tile, narrow[tile]), "a NaN": ((1234, 4321), np.nan)}
    for fault, (place, values) in {**faults, "an element off by 1": ((5555, 77), c[5555, 77] + 1)}.items():
        wrong = c.copy()
        wrong[place] = values
        save(c=wrong)
        print(f"  {fault}: caught in {compare(*PRODUCT, status=1)}", flush=True)


def attention() -> None:
    import torch

    q, k, v = normal(3, 1, 8, 2048, 128)
    save(q=q, k=k, v=v, c=torch.nn.functional.scaled_dot_product_attention(*map(torch.from_numpy, (q, k, v))).numpy())
    own = compare("--op", "attention", "q.npy", "k.npy", "v.npy", "c.npy")
    against("attention, 8 heads of 2048 by 128", own, best_of_three([sys.executable, "-c", PYTORCH]))


def small() -> None:
    a, b = normal(2, 64, 64)
    save(a=a, b=b, c=a @ b)
    against("64x64x64", compare(*PRODUCT), best_of_three([sys.executable, "-c", NUMPY]))


def norm() -> None:
    x, weight = normal(4096, 4096), normal(4096)
    save(a=x, b=weight, c=x / np.sqrt((x * x).mean(-1, keepdims=True) + np.float32(1e-5)) * weight)
    with mock.patch.dict(os.environ, JAVA_OPTS="-Xmx1g"):
        print(f"an RMS norm of 4096x4096, in a heap of 1 GB: {compare('--op', 'rms-norm', *PRODUCT)}", flush=True)


def growth() -> None:
    """Each operation at a usual size, and at ten times the work."""
    import torch
    import torch.nn.functional as functional

    for times in (1, 10):
        x, weight, bias = map(torch.from_numpy, (normal(256 * times, 1024), normal(1024, 1024) / 32, normal(1024)))
        save(a=x, b=weight, bias=bias, c=functional.gelu(functional.linear(x, weight, bias)))
        linear = compare("--op", "linear", "--bias", "bias.npy", "--activation", "gelu", *PRODUCT)
        subprocess.run(
            [LAUNCHER, "quantise", "b.npy", "--format", "q4_0", "-o", "w.gguf"], capture_output=True, check=True
        )
        subprocess.run(
            [LAUNCHER, "quantise", "b.npy", "--format", "q4_0", "-o", "w.npy"], capture_output=True, check=True
        )
        save(c=x.numpy() @ np.load("w.npy").T)
        quantised = compare("--op", "linear", "a.npy", "w.gguf", "c.npy")
        x, weight = map(torch.from_numpy, (normal(2 * times, 64, 56, 56), normal(64, 64, 3, 3)))
        save(a=x, b=weight, c=functional.conv2d(x, weight, padding=1))
        convolution = compare("--op", "conv2d", "--padding", "1", *PRODUCT)
        q, k, v = map(torch.from_numpy, normal(3, times, 8, 512, 64))
        save(q=q, k=k, v=v, c=functional.scaled_dot_product_attention(q, k, v))
        heads = compare("--op", "attention", "q.npy", "k.npy", "v.npy", "c.npy")
        print(
            f"{times} times: linear {linear}; q4_0 {quantised}; convolution {convolution}; attention {heads}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, awkward, large, attention, norm, growth)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name]()
