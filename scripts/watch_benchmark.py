"""Times a model's forward pass under watch, and a small assertion."""

import importlib
import statistics
import time
from collections.abc import Callable

import torch

import gemmguard

# Later passes check a seventh of the calls each, so this times four whole rounds.
LATER_PASSES = 28


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def processor_seconds(work: Callable[[], object], repeats: int) -> float:
    """The mean for this process alone. Other programs change it less than they change the clock's time."""
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def report(name: str, model: torch.nn.Module, batch: torch.Tensor) -> None:
    def forward() -> None:
        model(batch)

    def once() -> None:
        with gemmguard.watch(model):
            forward()

    forward()
    plain = statistics.median(seconds(forward) for _ in range(7))
    first = seconds(once)
    unwatched = processor_seconds(forward, LATER_PASSES // 2)
    with gemmguard.watch(model):
        forward()
        time.sleep(2 * first)
        early = processor_seconds(forward, 3)
        later = processor_seconds(forward, LATER_PASSES)
    unwatched = (unwatched + processor_seconds(forward, LATER_PASSES // 2)) / 2
    print(f"{name}: plain {1000 * plain:.0f} ms; watched {first / plain:.1f} times at first")
    print(f"  in CPU time, passes 2 to 4 take {early / unwatched:.2f} times, and later ones {later / unwatched:.2f}")


a, b = torch.randn(32, 64), torch.randn(64, 32)
c = a @ b
print(f"the first assertion, with the JVM's start: {seconds(lambda: gemmguard.assert_matmul(a, b, c)):.2f} s")
times = [1000 * seconds(lambda: gemmguard.assert_matmul(a, b, c)) for _ in range(20)]
print(f"the next 20 at 32x32x64: median {statistics.median(times):.1f} ms, largest {max(times):.1f} ms")
print(f"PyTorch's import of its compiler, once: {seconds(lambda: importlib.import_module('torch._dynamo')):.2f} s")

layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, dropout=0.0, batch_first=True)
report("6 transformer layers of 512, 4 by 128 tokens", torch.nn.TransformerEncoder(layer, 6), torch.randn(4, 128, 512))
blocks = [part for _ in range(8) for part in (torch.nn.Conv2d(64, 64, 3, padding=1), torch.nn.ReLU())]
report("8 convolutions of 64 channels, 8 images of 56x56", torch.nn.Sequential(*blocks), torch.randn(8, 64, 56, 56))


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight


x, weight = torch.randn(16, 256), torch.randn(256)
times = [1000 * seconds(lambda: gemmguard.assert_computes(rms_norm, rms_norm, x, weight)) for _ in range(20)]
print(f"assert_computes on an RMS norm of 16x256, 20 times: median {statistics.median(times):.1f} ms")
