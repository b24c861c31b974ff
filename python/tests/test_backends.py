"""The other direction: the command line runs PyTorch and JAX in child processes."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path


def gemmguard(folder, *arguments, status=0, **environment):
    command = [sys.executable, "-m", "gemmguard", *arguments, "--json"]
    (folder / "tmp").mkdir(exist_ok=True)
    environment = {**os.environ, "JAVA_OPTS": f"-Djava.io.tmpdir={folder / 'tmp'}", **environment}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr + done.stdout[:2000]
    assert not list((folder / "tmp").iterdir())
    return json.loads(done.stdout)


def test_the_suite_passes_on_pytorch(tmp_path):
    results = gemmguard(tmp_path, "check", "--backend", "torch", "--device", "cpu")["results"]
    probes = {(each["mode"], each["case"]): each["facts"]["measured"] for each in results if each["kind"] == "probe"}
    assert probes["fp32", "untouched"] == probes["fp32", "untouched-convolution"] == "fp32"
    for mode in ("fp64", "fp32", "bf16-out16", "fp16-out16", "fp8-e4m3"):
        assert probes[mode, "probe-128x128x256"] == mode
    timed = [each["figures"] for each in results if each["kind"] == "timing"]
    assert len(timed) >= 8
    assert all(each["medianSeconds"] > 0 and each["firstCallSeconds"] > 0 for each in timed)


def with_start_up_code(folder, code):
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(folder)}


def test_a_convolution_that_defaults_to_tf32_is_found_apart_from_matmul(tmp_path):
    stand_in = """
import sys
if "-B" in sys.orig_argv:
    import torch
    real = torch.nn.functional.conv2d
    cut = lambda x: ((x.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)
    torch.nn.functional.conv2d = lambda a, b, **more: print("noise") or real(cut(a), cut(b), **more)
"""
    options = ("check", "--backend", "torch", "--mode", "fp32", "--shape", "8x8x8", "--no-timing")
    results = gemmguard(tmp_path, *options, status=1, **with_start_up_code(tmp_path, stand_in))["results"]
    assert [(each["case"], each["facts"]["measured"]) for each in results if each["status"] == "failed"] == [
        ("untouched-convolution", "tf32")
    ]
    accepted = 'version = 1\n[[override]]\nreason = "wanted"\nmin-k = 576\nmax-k = 576\nprobe = false\n'
    (tmp_path / "gemmguard.toml").write_text(accepted)
    results = gemmguard(tmp_path, *options, **with_start_up_code(tmp_path, stand_in))["results"]
    assert [each["status"] for each in results if each["case"] == "untouched-convolution"] == ["skipped"]


def test_a_hung_child_says_where_it_was(tmp_path):
    hang = """
import sys, time
if "-B" in sys.orig_argv:
    import torch
    def stuck_in_a_kernel(a, b): time.sleep(600)
    torch.nn.functional.conv2d = lambda a, b, **more: stuck_in_a_kernel(a, b)
"""
    options = ("probe", "--backend", "torch", "--shape", "conv:1x1x4x4:1x3x3", "--child-timeout", "8")
    error = gemmguard(tmp_path, *options, status=2, **with_start_up_code(tmp_path, hang))["error"]
    assert "no answer in 8 s" in error
    assert "stuck_in_a_kernel" in error


def test_an_interpreter_without_pytorch_says_so(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    options = ("probe", "--backend", "torch", "--shape", "4x4x4")
    assert "has no PyTorch" in gemmguard(tmp_path, *options, status=2, PYTHONPATH=str(tmp_path))["error"]


def test_the_jax_example_is_a_subject(tmp_path):
    program = shlex.join([sys.executable, str(Path(__file__).parents[2] / "examples/jax_subject.py")])
    run = gemmguard(tmp_path, "check", "--backend", "program", "--program", program, "--values", "normal")
    assert run["status"] == "passed"
    assert {each["mode"] for each in run["results"] if each["kind"] == "timing"} == {"fp32", "tf32", "bf16-out16"}
