"""PyTorch's products, convolutions, norms and softmax, under the real switch for each mode."""

import contextlib
import ctypes
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
import torch.nn.functional as functional

from ._wire import Fields, Raw

Kernel = Callable[[], torch.Tensor]


class Switches(NamedTuple):
    dtype: torch.dtype
    precision: str = "highest"
    reduced_reductions: bool = False
    narrow_accumulator: bool = False
    fast_accumulation: bool = False


MODES = {
    "fp64": Switches(torch.float64),
    "fp32": Switches(torch.float32),
    "tf32": Switches(torch.float32, "high"),
    "bf16": Switches(torch.float32, "medium"),
    "bf16-out16": Switches(torch.bfloat16),
    "fp16-out16": Switches(torch.float16),
    "bf16-out16+partials=bf16": Switches(torch.bfloat16, reduced_reductions=True),
    "fp16-out16+partials=fp16": Switches(torch.float16, reduced_reductions=True),
    "fp16-acc16": Switches(torch.float16, reduced_reductions=True, narrow_accumulator=True),
    "fp8-e4m3": Switches(torch.float8_e4m3fn, fast_accumulation=True),
    "fp8-e4m3+promote=128": Switches(torch.float8_e4m3fn),
    "fp8-e5m2": Switches(torch.float8_e5m2, fast_accumulation=True),
    "fp8-e4m3+in=e4m3fnuz": Switches(torch.float8_e4m3fnuz),
}


# With the default epsilon of the built-in formulas.
FORMULAS: dict[str, Callable[..., torch.Tensor]] = {
    "layer-norm": lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias, 1e-5),
    "softmax": lambda x: x.softmax(-1),
}
if hasattr(functional, "rms_norm"):
    FORMULAS["rms-norm"] = lambda x, weight: functional.rms_norm(x, weight.shape, weight, 1e-5)


def _device(name: str) -> torch.device:
    if not name.isdigit():
        return torch.device(name)
    if torch.cuda.is_available() or name != "0":
        return torch.device("cuda", int(name))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


class TorchSubject:
    def __init__(self, device: str) -> None:
        self.device = _device(device)
        self.prepared: dict[int, tuple[Switches | None, Kernel]] = {}
        self.handles = itertools.count()
        torch.ones(1, device=self.device)

    def greeting(self) -> Fields:
        """Sets no switch, because this process may be the one that shows the defaults."""
        on_cuda = self.device.type == "cuda"
        missing = {mode: why for mode, switches in MODES.items() if (why := self._obstacle(switches))}
        details = f"PyTorch {torch.__version__} on "
        if on_cuda:
            stack = f"ROCm {torch.version.hip}" if torch.version.hip else f"CUDA {torch.version.cuda}"
            details += f"{torch.cuda.get_device_name(self.device)} ({stack}, cuDNN {torch.backends.cudnn.version()})"
        else:
            details += f"the CPU ({torch.backends.cpu.get_cpu_capability()})" if self._on_cpu() else str(self.device)
        return {
            "details": details,
            "modes": [mode for mode in MODES if mode not in missing],
            "missing": missing,
            "operations": ["batch", "conv2d", *FORMULAS],
            "accelerator": not self._on_cpu(),
        }

    def _on_cpu(self) -> bool:
        return self.device.type == "cpu"

    def _obstacle(self, switches: Switches) -> str:
        if switches.reduced_reductions and self.device.type != "cuda":
            return "PyTorch has that switch for CUDA alone"
        if switches.narrow_accumulator and not hasattr(torch.backends.cuda.matmul, "allow_fp16_accumulation"):
            return "allow_fp16_accumulation needs PyTorch 2.7"
        if switches.dtype == torch.float8_e4m3fnuz and not torch.version.hip:
            return "the FNUZ formats are AMD's"
        if switches.precision == "medium" and not self._on_cpu():
            return "PyTorch's medium means BF16 on a CPU alone, and TF32 at most on this device"
        if switches.dtype == torch.float32:
            return ""
        try:
            self._bind({"operation": "matmul"}, switches, torch.ones(16, 16), torch.ones(16, 16))()
        except (RuntimeError, TypeError, ValueError, AttributeError) as error:
            return f"PyTorch refuses it on this device: {str(error).splitlines()[0]}"
        return ""

    @contextlib.contextmanager
    def _under(self, switches: Switches | None) -> Iterator[None]:
        if switches is None:
            yield
            return
        torch.set_float32_matmul_precision(switches.precision)
        torch.backends.cudnn.allow_tf32 = switches.precision != "highest"
        if hasattr(torch.backends.cudnn, "conv"):
            # Once the newer switches are in use, only this one counts.
            torch.backends.cudnn.conv.fp32_precision = "ieee" if switches.precision == "highest" else "tf32"
        matmul = torch.backends.cuda.matmul
        matmul.allow_fp16_reduced_precision_reduction = switches.reduced_reductions
        matmul.allow_bf16_reduced_precision_reduction = switches.reduced_reductions
        if hasattr(matmul, "allow_fp16_accumulation"):
            matmul.allow_fp16_accumulation = switches.narrow_accumulator
        autocast = switches.dtype.itemsize == 2
        with torch.autocast(self.device.type, switches.dtype) if autocast else contextlib.nullcontext():
            yield

    def _bind(self, request: Fields, switches: Switches | None, a: torch.Tensor, b: torch.Tensor) -> Kernel:
        """Moves and casts the operands, so that only the kernel is left."""
        dtype = switches.dtype if switches else torch.float32
        if switches and dtype.itemsize == 1:
            return self._bind_fp8(switches, a, b)
        a, b = (each.to(dtype).to(self.device) for each in (a, b))
        if request["operation"] == "matmul":
            return lambda: a @ b
        options = {key: request[key] for key in ("stride", "padding", "dilation", "groups")}
        if request["layout"] == "nchw":
            return lambda: functional.conv2d(a, b, **options)
        a, b = a.permute(0, 3, 1, 2), b.permute(0, 3, 1, 2)
        return lambda: functional.conv2d(a, b, **options).permute(0, 2, 3, 1)

    def _bind_fp8(self, switches: Switches, a: torch.Tensor, b: torch.Tensor) -> Kernel:
        """The library wants sizes that are multiples of 16, and B in columns."""
        rows, columns = a.shape[0], b.shape[1]
        left, right = (
            functional.pad(each, (0, -each.shape[1] % 16, 0, -each.shape[0] % 16)).contiguous().to(switches.dtype)
            for each in (a, b.t())
        )
        left, right, one = left.to(self.device), right.to(self.device).t(), torch.ones((), device=self.device)
        options: Fields = {"out_dtype": torch.float32, "use_fast_accum": switches.fast_accumulation}
        return lambda: torch._scaled_mm(left, right, one, one, **options)[:rows, :columns]

    def _wait(self) -> None:
        if self.device.type in ("cuda", "xpu"):
            getattr(torch, self.device.type).synchronize(self.device)
        elif self.device.type == "mps":
            torch.mps.synchronize()

    def _time(self, switches: Switches | None, kernel: Kernel, calls: int) -> float:
        with self._under(switches):
            self._wait()
            start = time.perf_counter()
            for _ in range(calls):
                kernel()
            self._wait()
            return time.perf_counter() - start

    def answer(self, request: Fields, tensors: list[Raw]) -> tuple[dict[str, Any], list[Raw]]:
        if request["request"] == "time":
            return {"seconds": self._time(*self.prepared[request["handle"]], request["calls"])}, []
        if request["request"] == "release":
            del self.prepared[request["handle"]]
            return {}, []
        switches = None if request["mode"] is None else MODES[request["mode"]]
        given = [
            torch.frombuffer(each.data, dtype=torch.float64 if each.dtype == "F64" else torch.float32).view(each.shape)
            for each in tensors
        ]
        if switches and request["operation"] in FORMULAS:
            return {}, [_raw(FORMULAS[request["operation"]](*(each.to(self.device, switches.dtype) for each in given)))]
        a, b = given
        # A copy has the alignment of PyTorch's own allocator, by which libraries choose kernels.
        kernel = self._bind(request, switches, a.clone(), b.clone())
        if request["request"] == "prepare":
            handle = next(self.handles)
            self.prepared[handle] = switches, kernel
            return {"handle": handle}, []
        with self._under(switches):
            return {}, [_raw(kernel())]


def _raw(result: torch.Tensor) -> Raw:
    wide = result.dtype == torch.float64
    result = (result if wide else result.float()).cpu().contiguous()
    data = ctypes.string_at(result.data_ptr(), result.numel() * result.element_size())
    return Raw("F64" if wide else "F32", tuple(result.shape), data)
