"""The child process of the back end torch. It needs PyTorch alone."""

import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from typing import IO

from . import _wire


def _claim_standard_output() -> IO[bytes]:
    """Whatever a library prints from here on goes to standard error."""
    sys.stdout.flush()
    own = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return own


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def serve_torch() -> None:
    out = _claim_standard_output()
    faulthandler.enable()
    if hasattr(faulthandler, "register"):
        # A hung child is stopped with this signal, and says where it was.
        faulthandler.register(signal.SIGTERM, all_threads=False, chain=True)
    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()
    try:
        from ._torch_subject import TorchSubject

        subject = TorchSubject(sys.argv[1])
        _wire.write(out, {"protocol": "gemmguard-subject", "version": 1, **subject.greeting()})
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == "torch"
        remedy = (
            f"{sys.executable} has no PyTorch; install it, or name another interpreter (--python, gemmguard.python)"
        )
        _wire.write(out, {"error": remedy if missing else traceback.format_exc()})
        return
    while True:
        try:
            request, tensors = _wire.read(sys.stdin.buffer)
        except EOFError:
            return
        try:
            reply = subject.answer(request, tensors)
        except Exception:
            reply = {"error": traceback.format_exc()}, []
        _wire.write(out, *reply)
