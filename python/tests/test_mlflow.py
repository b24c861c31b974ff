"""Logs a saved run to a real MLflow server on this machine."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import pytest


def fetch(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
        return reply.read().decode()


@pytest.fixture
def server(tmp_path):
    program = os.environ.get("MLFLOW_PROGRAM") or shutil.which("mlflow")
    if not program:
        assert not os.environ.get("REQUIRE_EVERYTHING"), "there is no mlflow"
        pytest.skip("there is no mlflow on PATH or in MLFLOW_PROGRAM")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--port", str(port), "--workers", "1", "--backend-store-uri", "sqlite:///mlflow.db"]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    environment = {**os.environ, **quiet, "PATH": os.path.dirname(program) + os.pathsep + os.environ["PATH"]}
    process = subprocess.Popen([program, "server", *options], cwd=tmp_path, env=environment, start_new_session=True)
    try:
        for _ in range(240):
            try:
                fetch(f"http://127.0.0.1:{port}/health")
                break
            except OSError:
                time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_one_run_for_each_mode_with_parameters_metrics_and_the_report(server, tmp_path):
    for arguments in (
        ["check", "--backend", "emulated-a100", "--mode", "fp32,tf32", "--shape", "8x8x64", "--reports", "saved"],
        ["report", "saved", "--mlflow", server, "--experiment", "a & b"],
    ):
        subprocess.run([sys.executable, "-m", "gemmguard", *arguments], cwd=tmp_path, check=True)
    found = json.loads(fetch(f"{server}/api/2.0/mlflow/experiments/get-by-name?experiment_name=a+%26+b"))
    search = {"experiment_ids": [found["experiment"]["experiment_id"]]}
    listed = json.loads(fetch(f"{server}/api/2.0/mlflow/runs/search", search))["runs"]
    runs = {run["info"]["run_name"]: run for run in listed}
    assert sorted(runs) == ["fp32", "tf32"]
    parameters, metrics = (
        {each["key"]: each["value"] for each in runs["tf32"]["data"][kind]} for kind in ("params", "metrics")
    )
    assert (parameters["origin"], runs["tf32"]["info"]["status"]) == ("emulated", "FINISHED")
    assert 1e-4 < metrics["typicalError"] < 1e-3
    report = fetch(f"{server}/get-artifact?path=report.html&run_uuid={runs['tf32']['info']['run_id']}")
    assert "GemmGuard: Passed" in report
