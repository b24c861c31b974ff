"""Times whole 'gemmguard compare' processes beside NumPy's float64 check, and plants faults at full size."""

import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time

import numpy as np

LAUNCHER = pathlib.Path(__file__).resolve().parent.parent / "gemmguard"
PEER = """
import numpy as np
a, b, c = (np.load(name + '.npy') for name in 'abc')
np.testing.assert_allclose(c, a.astype('f8') @ b.astype('f8'), rtol=1e-4, atol=1e-2)
"""


def timed(command, folder):
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env={**os.environ, "JAVA_OPTS": "-Xmx1500m"}, capture_output=True, text=True)
    return time.perf_counter() - start, done


def compare(folder, result, expected_status):
    np.save(folder / "c.npy", result)
    seconds, done = timed([LAUNCHER, "compare", "--json", "--mode", "fp32", "a.npy", "b.npy", "c.npy"], folder)
    assert done.returncode == expected_status, done
    return seconds, json.loads(done.stdout)


def operands(folder, size):
    a, b = np.random.default_rng(size).standard_normal((2, size, size), dtype="f4")
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    return a, b, a @ b


def tf32(x):
    return ((x.view("u4") + 0x1000) & 0xFFFFE000).view("f4")


def planted(c, place, values):
    wrong = c.copy()
    wrong[place] = values
    return wrong


with tempfile.TemporaryDirectory() as name:
    folder = pathlib.Path(name)
    for size in (2590, 8192):
        a, b, c = operands(folder, size)
        seconds, output = min((compare(folder, c, 0) for _ in range(3)), key=lambda run: run[0])
        peer, done = timed([sys.executable, "-c", PEER], folder)
        assert done.returncode == 0, done
        print(f"compare at {size}: {seconds:.2f} s, NumPy {peer:.2f} s, {peer / seconds:.1f} times faster;"
              f" catches single errors from {output['figures']['smallestErrorCaught']:.2g}")
    narrow = tf32(a) @ tf32(b)
    tile = np.s_[4000:4016, 7000:7016]
    faults = {
        "TF32": lambda: narrow,
        "one TF32 tile": lambda: planted(c, tile, narrow[tile]),
        "one NaN": lambda: planted(c, (1234, 4321), np.nan),
        "one element off by 1": lambda: planted(c, (5555, 77), c[5555, 77] + 1),
    }
    for fault, result in faults.items():
        seconds, output = compare(folder, result(), 1)
        print(f"{fault}: caught in {seconds:.2f} s; {output['diagnosis'][0]}")

reference = c[:4096, :4096].astype("f8")
result = reference.astype("f4")
times = []
for _ in range(5):
    start = time.perf_counter()
    np.testing.assert_allclose(result, reference, rtol=1e-4)
    times.append(time.perf_counter() - start)
print(f"assert_allclose over 4096x4096: {1000 * min(times):.0f} ms")
