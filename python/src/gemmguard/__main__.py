"""The command line, whose back end torch runs in this interpreter unless another is named."""

import signal
import subprocess
import sys

from ._jvm import command, environment
from ._results import GemmGuardError


def main() -> int:
    variables = {**environment(), "GEMMGUARD_LAUNCHER": "gemmguard", "GEMMGUARD_PYTHON": sys.executable}
    try:
        with subprocess.Popen([*command(), *sys.argv[1:]], env=variables) as java:
            # Ctrl-C reaches Java too, which saves the results so far.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            return java.wait()
    except GemmGuardError as error:
        print(f"gemmguard: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
