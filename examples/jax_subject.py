"""JAX as a subject, in the protocol of docs/backends.md.

gemmguard check --backend program --program "python examples/jax_subject.py"
"""

import json
import math
import os
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

# Standard output carries the protocol, so anything that a library prints is sent to standard error.
OUT = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)

import jax  # noqa: E402
import numpy as np  # noqa: E402

# The operands' type and JAX's precision. No mode at all means the defaults.
MODES = {
    None: ("float32", None),
    "fp32": ("float32", "highest"),
    "tf32": ("float32", "high"),
    "bf16-out16": ("bfloat16", None),
}
matmul = jax.jit(jax.numpy.matmul, static_argnames="precision")
prepared: dict[int, Callable[[], Any]] = {}


def send(message: dict[str, Any], data: bytes = b"") -> None:
    OUT.write(json.dumps(message).encode() + b"\n" + data)
    OUT.flush()


def receive(tensor: dict[str, Any]) -> Any:
    dtype = np.dtype("<f8" if tensor["dtype"] == "F64" else "<f4")
    data = sys.stdin.buffer.read(math.prod(tensor["shape"]) * dtype.itemsize)
    return np.frombuffer(data, dtype).reshape(tensor["shape"])


def answer(request: dict[str, Any], tensors: list[Any]) -> None:
    if request["request"] == "time":
        start = time.perf_counter()
        for _ in range(request["calls"]):
            prepared[request["handle"]]().block_until_ready()
        return send({"seconds": time.perf_counter() - start})
    if request["request"] == "release":
        del prepared[request["handle"]]
        return send({})
    dtype, precision = MODES[request["mode"]]
    a, b = (jax.numpy.asarray(each, dtype) for each in tensors)
    if request["request"] == "prepare":
        handle = max(prepared, default=0) + 1
        prepared[handle] = lambda: matmul(a, b, precision=precision)
        return send({"handle": handle})
    result = np.asarray(matmul(a, b, precision=precision), "<f4")
    return send({"tensors": [{"dtype": "F32", "shape": result.shape}]}, result.tobytes())


device = jax.devices()[0]
send(
    {
        "protocol": "gemmguard-subject",
        "version": 1,
        "details": f"JAX {jax.__version__} on {device.device_kind}",
        "modes": [mode for mode in MODES if mode],
        "operations": ["batch"],
        "accelerator": device.platform != "cpu",
    }
)
while line := sys.stdin.buffer.readline():
    request = json.loads(line)
    operands = [receive(each) for each in request["tensors"]]
    try:
        answer(request, operands)
    except Exception:
        send({"error": traceback.format_exc()})
