"""The one JVM of this process. It starts on first use, and ends when its input closes."""

import atexit
import contextlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from . import _context, _wire
from ._results import GemmGuardError
from ._wire import Fields, Raw

Callback = Callable[[Fields, list[Raw]], tuple[Fields, list[Raw]]]


def environment() -> dict[str, str]:
    """In an ASCII locale, Java would read every other character of a name as the same one."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_CTYPE") or os.environ.get("LANG") or "C"
    return {**os.environ, **({"LC_ALL": "C.UTF-8"} if locale in ("C", "POSIX") else {})}


def command(*options: str) -> list[str]:
    home = os.environ.get("JAVA_HOME")
    java = (home and shutil.which("java", path=os.path.join(home, "bin"))) or shutil.which("java")
    if not java:
        raise GemmGuardError("no Java runtime was found; install one, version 17 or later, on PATH or in JAVA_HOME")
    jar = Path(__file__).with_name("gemmguard.jar")
    if not jar.is_file():
        raise GemmGuardError(f"{jar} is missing; install the package with pip, which builds it")
    return [java, "-XX:MaxRAMPercentage=50", *options, *shlex.split(os.environ.get("JAVA_OPTS", "")), "-jar", str(jar)]


def _collector() -> list[str]:
    """Java refuses a second choice, so the user's own comes first."""
    names = ("JAVA_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
    return [] if any(re.search(r"\+Use\w+GC\b", os.environ.get(name, "")) for name in names) else ["-XX:+UseSerialGC"]


class _Jvm:
    def __init__(self) -> None:
        self.errors: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        # The JVM's own messages would land in the protocol. A session of its own keeps Ctrl-C for Python.
        options = ("-Xlog:disable", "-XX:+DisplayVMOutputToStderr", *_collector(), "-XX:-UsePerfData")
        self.process = subprocess.Popen(
            [*command(*options), "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            env=environment(),
            start_new_session=True,
        )
        self.greeted = False

    def exchange(self, fields: Mapping[str, Any], tensors: Sequence[Raw], callback: Callback | None) -> Fields:
        assert self.process.stdin and self.process.stdout
        if not self.greeted:
            # An agent or a flight recording may print before the greeting.
            if not any(line.startswith(b'{"') for line in iter(self.process.stdout.readline, b"")):
                raise EOFError
            self.greeted = True
        _wire.write(self.process.stdin, fields, tensors)
        reply, operands = _wire.read(self.process.stdout)
        while callback and "request" in reply:
            _wire.write(self.process.stdin, *callback(reply, operands))
            reply, operands = _wire.read(self.process.stdout)
        return {**reply, "tensors": operands}

    def stop(self) -> str:
        """Returns the end of its standard error."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(0.05)
        # It saves the results so far before it ends.
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.kill()
        self.process.wait()
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        with self.errors:
            self.errors.seek(0)
            return self.errors.read()[-4000:].decode(errors="replace").strip()


_lock = threading.RLock()
_running: _Jvm | None = None

# Called with each new JVM's first request, so that a test run can open its report.
on_start: list[Callable[[], object]] = []


def ask(fields: Mapping[str, Any], tensors: Sequence[Raw] = (), callback: Callback | None = None) -> Fields:
    global _running
    __tracebackhide__ = True
    with _lock:
        if _running is None:
            _running = _Jvm()
            for hook in on_start:
                hook()
        try:
            reply = _running.exchange(fields, tensors, callback)
            if _context.is_worker() and "gemmguard.run" in fields.get("settings", {}):
                # A pool ends its workers without notice, so each result is saved at once for the report.
                _running.exchange({"request": "contribute", "settings": fields["settings"]}, (), None)
        except (EOFError, OSError, ValueError) as error:
            said = stop()
            hint = "it needs Java 17 or later" if "UnsupportedClassVersion" in said else "it ended unexpectedly"
            raise GemmGuardError(f"GemmGuard's JVM failed: {hint}\n{said}".strip()) from error
        except BaseException:
            # An interrupt leaves half a message in the pipe.
            stop()
            raise
    if "error" in reply:
        raise GemmGuardError(reply["error"])
    return reply


def is_running() -> bool:
    return _running is not None


@atexit.register
def stop() -> str:
    global _running
    ending, _running = _running, None
    return ending.stop() if ending else ""


def _forget() -> None:
    """A forked process must not share its parent's pipes."""
    global _lock, _running
    _lock, _running = threading.RLock(), None
    on_start.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
