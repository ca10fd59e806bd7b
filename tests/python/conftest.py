"""What all of Python's tests share."""

import os
import tempfile

import pytest


def pytest_configure(config):
    """Models are built into a cache of the run's own, which is there before any test's module is imported."""
    cache = tempfile.TemporaryDirectory(prefix="seq-test-")
    config.add_cleanup(cache.cleanup)
    os.environ["XDG_CACHE_HOME"] = cache.name
    # Another suite shares the cores, and PyTorch's threads would spin while they wait for one that has none.
    os.environ["GOMP_SPINCOUNT"] = "1000"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """SEQ_SKIP_NOTHING makes a skip a failure, as in the other suites, unless it is for want of a GPU."""
    report = yield
    if report.skipped and "SEQ_SKIP_NOTHING" in os.environ and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if "GPU" not in reason and "CUDA" not in reason:
            report.outcome, report.longrepr = "failed", reason
    return report


@pytest.fixture
def runs(tmp_path_factory, monkeypatch):
    """The folder in which a Model keeps the runs that name no file."""
    state = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(state))
    return state / "seq/runs"
