"""Puts the engine's jar into the package. Building it needs a JDK; running it needs only a Java runtime."""

import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent
PACKAGED = Path("src", "gemmguard", "gemmguard.jar")

# OpenBLAS and JCuda are for back ends that Python has no need of, and are most of the jar.
NATIVE = re.compile(r"org/bytedeco/|jcuda/|lib/")


def build_jar(scratch: Path) -> Path:
    if not (CHECKOUT / "pom.xml").is_file():
        raise SystemExit("gemmguard: install this from a whole checkout, a git URL or a wheel; it needs ../pom.xml")
    if os.name == "posix":
        command = [str(CHECKOUT / "gemmguard"), "--version"]
        built = CHECKOUT / "target" / "gemmguard-cli.jar"
    else:
        maven = shutil.which("mvn") or str(CHECKOUT / "mvnw.cmd")
        command = [maven, "-B", "-q", "-Pcli", "-Dmaven.test.skip", f"-Dbuild.folder={scratch}", "package"]
        built = scratch / "gemmguard-cli.jar"
    if subprocess.run(command, cwd=CHECKOUT, check=False).returncode != 0:
        raise SystemExit("gemmguard: building from source needs a JDK, 17 or later; a built wheel needs only a runtime")
    return built


def write_jar(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(build_jar(Path(scratch))) as whole,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as slim,
    ):
        for entry in whole.infolist():
            if not NATIVE.match(entry.filename):
                slim.writestr(entry, whole.read(entry))


class BuildWithJar(build_py):
    def run(self) -> None:
        super().run()
        # A source distribution has the jar, and no Java sources.
        if (CHECKOUT / "pom.xml").is_file() or not (HERE / PACKAGED).is_file():
            write_jar(HERE / PACKAGED if self.editable_mode else Path(self.build_lib, *PACKAGED.parts[1:]))


class SourceWithJar(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, [file for file in files if not file.endswith(".jar")])
        write_jar(base_dir / PACKAGED)


setup(cmdclass={"build_py": BuildWithJar, "sdist": SourceWithJar})
