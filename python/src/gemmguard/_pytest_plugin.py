"""Gives checks their test's name, their goldens and one report, also across xdist's workers."""

import uuid
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from . import _context, _jvm
from ._results import GemmGuardError
from ._wire import Fields

OPTIONS = {
    "golden": ("golden", "the golden folder"),
    "reports": ("build/gemmguard", "where the reports go"),
    "profile": ("", "a tolerance profile's name or path"),
    "environment": ("", "keeps this machine's baselines apart from others'"),
}
_USED = pytest.StashKey[bool]()
_UNDECIDED = pytest.StashKey[list[str]]()
_LINES = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gemmguard")
    group.addoption("--gemmguard-update", action="store_true", help="record the goldens of results within budget")
    for name, (usual, meaning) in OPTIONS.items():
        group.addoption(f"--gemmguard-{name}", help=f"{meaning} (default: {usual or 'none'})")
        parser.addini(f"gemmguard_{name}", meaning, default=usual)


def _ask(request: str) -> Fields:
    return _jvm.ask({"request": request, "settings": _context.current_settings()})


def pytest_configure(config: pytest.Config) -> None:
    settings = {name: config.getoption(f"gemmguard_{name}") or config.getini(f"gemmguard_{name}") for name in OPTIONS}
    for name in ("golden", "reports", "profile"):
        base = config.invocation_params.dir if config.getoption(f"gemmguard_{name}") else config.rootpath
        if name != "profile" or (base / settings[name]).is_file():
            settings[name] = str(base / settings[name])
    settings["update"] = str(config.getoption("gemmguard_update")).lower()
    settings["run"] = getattr(config, "workerinput", {}).get("gemmguard_run", uuid.uuid4().hex)
    options = [f"--gemmguard-{name}={settings[name]}" for name in OPTIONS if config.getoption(f"gemmguard_{name}")]
    # Without a file of settings, pytest's root, and so each test's name, depends on the folder that it starts in.
    _context.configure(
        settings, str(config.rootpath), options if config.inipath else [*options, f"--rootdir={config.rootpath}"]
    )

    def begin() -> None:
        config.stash[_USED] = True
        _ask("begin")

    # A run that checks nothing starts no JVM, and leaves no folder.
    _jvm.on_start[:] = [begin]
    if _jvm.is_running():
        begin()


def pytest_unconfigure() -> None:
    _jvm.on_start.clear()
    _context.configure({})


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["gemmguard_run"] = _context.settings["run"]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if getattr(node, "workeroutput", {}).get("gemmguard_used"):
        node.config.stash[_USED] = True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    _context.enter_test(item.nodeid)
    yield
    _context.enter_test("")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Iterator[None]:
    _context.undecided = item.stash[_UNDECIDED] = []
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_teardown() -> Iterator[None]:
    _context.undecided = None
    yield


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    reasons = item.stash.get(_UNDECIDED, [])
    if call.when == "call" and report.passed and reasons:
        report.outcome = "skipped"
        report.longrepr = str(item.path), (item.location[1] or 0) + 1, "\n".join(dict.fromkeys(reasons))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    config = session.config
    from_workers = Path(_context.settings["reports"], "parts").glob(f"{_context.settings['run']}@*")
    if config.stash.get(_USED, False) or any(from_workers):
        getattr(config, "workeroutput", {})["gemmguard_used"] = True
        try:
            published = _ask("publish")
            config.stash[_LINES] = published["lines"]
            if published["decidedNothing"] and not hasattr(config, "workerinput") and session.exitstatus == 0:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
        except GemmGuardError as error:
            config.stash[_LINES] = [f"GemmGuard wrote no report: {error}"]


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for line in config.stash.get(_LINES, []):
        terminalreporter.write_line(line)
