import json
import os
import subprocess
import sys

import pytest

TESTS = """
import os, numpy as np, pytest, gemmguard

@pytest.mark.parametrize("seed", range(3))
def test_product(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 40, 40)).astype(np.float32)
    narrow = np.float16 if os.environ.get("WORSE") else np.float32
    gemmguard.assert_matmul(a, b, a.astype(narrow).astype(np.float32) @ b, mode="fp16")
    gemmguard.assert_matmul(b, a, b @ a, golden=False)
"""


def run(folder, *options, **environment):
    command = [sys.executable, "-m", "pytest", "-q", *options]
    return subprocess.run(command, cwd=folder, env={**os.environ, **environment}, capture_output=True, text=True)


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_goldens_and_one_report(tmp_path, workers):
    (tmp_path / "test_mine.py").write_text(TESTS)
    recorded = run(tmp_path, "--gemmguard-update", *workers)
    assert recorded.returncode == 0, recorded.stdout
    assert "3 of 3 changed" in recorded.stdout
    assert "GemmGuard checks: 9 passed, 0 failed" in run(tmp_path, *workers).stdout
    worse = run(tmp_path, *workers, WORSE="1")
    assert worse.returncode == 1
    assert f"record it: pytest '{tmp_path}/test_mine.py::test_product[1]' --rootdir={tmp_path} --" in worse.stdout
    assert json.loads((tmp_path / "build/gemmguard/run.json").read_text())["failed"] == 3
    assert "test_product[2]" in (tmp_path / "build/gemmguard/report.html").read_text()


POOLS = """
import multiprocessing, os, numpy as np, gemmguard
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

def check(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 40, 40)).astype(np.float32)
    a = np.nextafter(a, np.float32(9)) if os.environ.get("AGAIN") else a
    gemmguard.assert_matmul(a, b, a @ b)

def test_pool():
    kind = os.environ["POOL"]
    pool = ThreadPoolExecutor(2) if kind == "thread" else ProcessPoolExecutor(2, multiprocessing.get_context(kind))
    with pool:
        list(pool.map(check, [2, 1, 0] if os.environ.get("AGAIN") else [0, 1, 2]))
"""


@pytest.mark.parametrize("pool", ["thread", "fork", "spawn"])
def test_a_pool_s_checks_find_their_goldens_in_any_order_and_are_reported(tmp_path, pool):
    (tmp_path / "test_mine.py").write_text(POOLS)
    assert "3 of 3 changed" in run(tmp_path, "--gemmguard-update", POOL=pool).stdout
    assert "GemmGuard checks: 6 passed, 0 failed" in run(tmp_path, POOL=pool, AGAIN="1").stdout


@pytest.mark.parametrize("variable", ["JAVA_OPTS", "JAVA_TOOL_OPTIONS"])
def test_the_user_s_collector_is_used(tmp_path, variable):
    (tmp_path / "test_mine.py").write_text(TESTS)
    assert "GemmGuard checks: 6 passed" in run(tmp_path, **{variable: "-XX:+UseG1GC"}).stdout


INTERRUPTED = """
import numpy as np, gemmguard

def test_interrupted():
    a = np.random.default_rng(0).normal(size=(40, 40)).astype(np.float32)
    gemmguard.assert_matmul(a, a, a @ a)
    def kernel(a, b):
        raise KeyboardInterrupt
    gemmguard.probe(kernel, (8, 8, 32))
"""


def test_an_interrupt_keeps_the_results_so_far(tmp_path):
    (tmp_path / "test_mine.py").write_text(INTERRUPTED)
    assert run(tmp_path).returncode == pytest.ExitCode.INTERRUPTED
    saved = json.loads((tmp_path / "build/gemmguard/run.json").read_text())
    assert (saved["passed"], saved["failed"]) == (1, 1)


def test_a_run_without_checks_leaves_nothing(tmp_path):
    (tmp_path / "test_other.py").write_text("def test_nothing(): assert 1")
    assert run(tmp_path, PATH="", JAVA_HOME="").returncode == 0
    assert not (tmp_path / "build").exists()


def test_a_renamed_test_does_not_lose_its_golden_in_silence(tmp_path):
    (tmp_path / "test_mine.py").write_text(TESTS)
    assert run(tmp_path, "--gemmguard-update").returncode == 0
    (tmp_path / "test_mine.py").write_text(TESTS.replace("test_product", "test_renamed"))
    renamed = run(tmp_path)
    assert renamed.returncode == 1
    assert "there is no golden" in renamed.stdout


UNDECIDED = """
import numpy as np, gemmguard

def test_nan():
    a = np.full((2, 2), np.nan, np.float32)
    gemmguard.assert_matmul(a, a, a)

def test_overflow():
    a, b = np.float16([[1], [2], [400]]), np.float16([[400]])
    for _ in range(2):
        gemmguard.assert_matmul(a, b, np.float16([[400], [800], [np.inf]]), mode="fp16-out16")
"""


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_a_session_that_decides_nothing_fails_and_a_warning_is_printed_once(tmp_path, workers):
    (tmp_path / "test_mine.py").write_text(UNDECIDED)
    some = run(tmp_path, *workers)
    assert some.returncode == 0
    assert some.stdout.count("GemmGuard warns: results beyond the range") == 1
    none = run(tmp_path, "-k", "nan", *workers)
    assert none.returncode == 1
    assert "decided no check" in none.stdout


LOOPS = """
import numpy as np, pytest, gemmguard

a, nan = np.random.default_rng(0).normal(size=(40, 40)).astype(np.float32), np.full((2, 2), np.nan, np.float32)

@pytest.fixture
def checked():
    gemmguard.assert_matmul(nan, nan, nan)

@pytest.mark.parametrize("factor", [1, 2])
def test_loop(factor, checked):
    assert gemmguard.assert_matmul(nan, nan, nan).status == "skipped"
    gemmguard.assert_matmul(a, a, factor * a @ a)
"""


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_an_undecided_check_lets_the_later_ones_run_and_the_test_then_fails_or_skips(tmp_path, workers):
    (tmp_path / "test_mine.py").write_text(LOOPS)
    printed = run(tmp_path, "-rsf", *workers).stdout
    assert "1 failed, 1 skipped" in printed
    assert "FAILED test_mine.py::test_loop[2]" in printed
    assert "too little to measure" in printed


HARD_DATA = """
import pytest, torch, gemmguard

@pytest.mark.parametrize("kernel", [torch.expm1, torch.t, torch.exp_, lambda x: 1 / 0])
def test_wrong(kernel):
    gemmguard.assert_computes(kernel, torch.exp, torch.rand(4, 8))

@pytest.mark.parametrize("data", gemmguard.hard_data((4, 8)))
def test_right(data):
    gemmguard.assert_computes(torch.tanh, torch.tanh, *data.tensors())
"""


def test_the_report_has_every_failed_test_whatever_runs_after_it(tmp_path):
    (tmp_path / "test_mine.py").write_text(HARD_DATA)
    assert "4 failed, 8 passed" in run(tmp_path).stdout
    saved = json.loads((tmp_path / "build/gemmguard/run.json").read_text())
    assert (saved["status"], saved["passed"], saved["failed"]) == ("failed", 8, 4)
