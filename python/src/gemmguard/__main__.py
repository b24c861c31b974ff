"""The command line, whose back end torch runs in this interpreter unless another is named."""

import os
import subprocess
import sys

from ._jvm import command
from ._results import GemmGuardError


def main() -> int:
    environment = {**os.environ, "GEMMGUARD_LAUNCHER": "gemmguard", "GEMMGUARD_PYTHON": sys.executable}
    try:
        return subprocess.call([*command(), *sys.argv[1:]], env=environment)
    except GemmGuardError as error:
        print(f"gemmguard: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
