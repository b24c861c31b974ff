"""Messages: a line of JSON, then the little-endian, row-major bytes of the tensors that it lists."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import IO, Any, NamedTuple

Fields = dict[str, Any]


class Raw(NamedTuple):
    """A tensor as it travels. Its dtype is spelt as in safetensors."""

    dtype: str
    shape: tuple[int, ...]
    data: bytes | bytearray
    name: str = "result"


def write(stream: IO[bytes], fields: Mapping[str, Any], tensors: Sequence[Raw] = ()) -> None:
    listed = [{"name": each.name, "dtype": each.dtype, "shape": each.shape} for each in tensors]
    stream.write(json.dumps({**fields, "tensors": listed}).encode() + b"\n")
    for each in tensors:
        stream.write(each.data)
    stream.flush()


def read(stream: IO[bytes]) -> tuple[Fields, list[Raw]]:
    """Raises EOFError at the end of the stream. GemmGuard sends only F32 and F64."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    fields = json.loads(line)
    tensors = []
    for each in fields.pop("tensors", []):
        size = math.prod(each["shape"]) * (8 if each["dtype"] == "F64" else 4)
        data = bytearray(stream.read(size))
        if len(data) < size:
            raise EOFError
        tensors.append(Raw(each["dtype"], tuple(each["shape"]), data))
    return fields, tensors
