"""NumPy, PyTorch and JAX arrays as bytes, with no value changed."""

import sys
from typing import Any

import numpy as np

from ._results import GemmGuardError
from ._wire import Fields, Raw

DTYPES = {
    "float64": "F64",
    "float32": "F32",
    "float16": "F16",
    "bfloat16": "BF16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    "float8_e4m3fnuz": "F8_E4M3FNUZ",
    "float8_e5m2fnuz": "F8_E5M2FNUZ",
    "float8_e8m0fnu": "F8_E8M0",
    "complex64": "C64",
    "complex128": "C128",
    "bool": "BOOL",
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}

# Types of less than a byte, every value of which float32 holds.
WIDENED = ("float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn", "int4", "uint4")


def to_raw(name: str, array: Any) -> Raw:
    raw = to_raw_even_if_empty(name, array)
    if 0 in raw.shape:
        raise GemmGuardError(f"{name} has the shape {raw.shape}, which holds nothing to check")
    return raw


def to_raw_even_if_empty(name: str, array: Any) -> Raw:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        if array.is_meta or array.is_nested or array.layout != torch.strided:
            raise GemmGuardError(f"{name} is a meta, nested or sparse tensor; give a dense one with values")
        dtype = _dtype(name, str(array.dtype).removeprefix("torch."))
        with torch._C._DisableFuncTorch():
            dense = torch.empty(array.shape, dtype=array.dtype, device="cpu").copy_(array.detach())
        return Raw(dtype, tuple(array.shape), dense.view(-1).view(torch.uint8).numpy().tobytes(), name)
    values = np.asarray(array)
    if values.dtype.name in WIDENED:
        values = values.astype(np.float32)
    if values.dtype.byteorder == ">":
        values = values.astype(values.dtype.newbyteorder("<"))
    return Raw(_dtype(name, values.dtype.name), values.shape, values.tobytes(), name)


def _dtype(name: str, dtype: str) -> str:
    if dtype not in DTYPES:
        raise GemmGuardError(f"{name} has the type {dtype}; the supported ones are {', '.join(DTYPES)}")
    return DTYPES[dtype]


def circumstances(result: Any) -> Fields:
    """Where a result was computed, as far as it shows."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(result, torch.Tensor):
        return {}
    return circumstances_on(torch, result.device.type)


def circumstances_on(torch: Any, device: str) -> Fields:
    autocast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return {"ofPytorch": True, "onCpu": device == "cpu", "autocast": autocast}


def to_numpy(raw: Raw) -> Any:
    return np.frombuffer(raw.data, np.float64 if raw.dtype == "F64" else np.float32).reshape(raw.shape)
