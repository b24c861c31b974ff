"""Runs the manual's Python and shell samples, each page in a folder that has the files which they name."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

HOME = Path(__file__).resolve().parents[2]
RELEASE = (HOME / ".ci/releases").read_text().split()[-1]


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=HOME, check=True, capture_output=True, text=True).stdout


def manuals():
    """Today's pages, and then those of the last release."""
    for page in (HOME / "README.md", *sorted(HOME.glob("docs/*.md"))):
        yield page.name, page.read_text()
    for name in git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").split():
        if name.endswith(".md"):
            yield f"released {name}", git("show", f"{RELEASE}:{name}")


def samples(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page)


def pages_with(language):
    distinct = {}
    for name, page in manuals():
        distinct.setdefault(tuple(samples(page, language)), pytest.param(page, id=name))
    return pytest.mark.parametrize("page", [page for found, page in distinct.items() if found])


@pages_with("python")
def test_python_samples(page):
    torch.manual_seed(0)
    exec("\n".join(samples(page, "python")), {})


def write_files(folder):
    torch.manual_seed(0)
    a, b, x, weight = torch.randn(48, 512), torch.randn(512, 32), torch.randn(16, 1024), torch.randn(64, 1024) / 32
    a8, b8 = ((each * 64).to(torch.float8_e4m3fn).float() for each in (a, b))
    image, filters = torch.randn(1, 3, 16, 16), torch.randn(4, 3, 3, 3)
    arrays = {"a": a, "b": b, "result": a @ b, "x": x, "weight": weight, "a8": a8, "b8": b8, "result8": a8 @ b8 / 4096}
    arrays.update(a_scale=torch.tensor(1 / 64), b_scale=torch.tensor(1 / 64), input=image, weights=filters)
    arrays.update(output=F.conv2d(image, filters, stride=2, padding=1), probabilities=x.softmax(-1))
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values.numpy())
    quantise = [HOME / "gemmguard", "quantise", "weight.npy", "--format", "nvfp4", "-o", "dequantised.npy"]
    subprocess.run(quantise, cwd=folder, check=True, capture_output=True)
    np.save(folder / "y.npy", x.numpy() @ np.load(folder / "dequantised.npy").T)
    layer, (q, k, v) = torch.nn.Linear(1024, 8).bfloat16(), torch.randn(3, 1, 2, 40, 16).bfloat16()
    saved = {
        "fc": layer.state_dict(),
        "x": x.bfloat16(),
        "y": F.gelu(layer(x.bfloat16())).detach(),
        "q": q,
        "k": k,
        "v": v,
    }
    for name, value in {**saved, "out": F.scaled_dot_product_attention(q, k, v, is_causal=True)}.items():
        torch.save(value, folder / f"{name}.pt")


@pages_with("sh")
def test_shell_samples(page, tmp_path):
    write_files(tmp_path)
    for name in ("gemmguard", "examples"):
        (tmp_path / name).symlink_to(HOME / name)
    environment = {**os.environ, "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    script = "\n".join(samples(page, "sh"))
    done = subprocess.run(["sh", "-exc", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
