"""These checks need the real frameworks; `make test-frameworks` installs them and names the files."""

import os

import pytest


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("LANGSMITH_", "LANGCHAIN_", "LOGFIRE_", "OTEL_", "TERMINAL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"a skip is a failure here: {report.longrepr}"
    return report


pytest_make_collect_report = pytest.hookimpl(wrapper=True)(lambda: (yield from pytest_runtest_makereport()))
