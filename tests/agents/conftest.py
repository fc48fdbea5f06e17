"""The checks here run the real coding agents. `make test-agents` seals them off, and plain pytest collects none."""

import json
import subprocess

import pytest

from tests.agents.drivers import DRIVERS
from tests.agents.model import ScriptedModel


@pytest.fixture
def start(tmp_path):
    """Makes a scratch home and a project with three memories for the named agent, and gives its driver."""
    # Some kernels put tunnel devices, which are down, into every new network namespace.
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show"]))
    if [link["ifname"] for link in links if "UP" in link["flags"]] != ["lo"]:
        pytest.fail("these checks must have loopback as their only network; run make test-agents")
    model = ScriptedModel()
    yield lambda name: DRIVERS[name](tmp_path, model)
    model.shutdown()
    model.server_close()


@pytest.fixture(params=DRIVERS)
def agent(request, start):
    return start(request.param)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A check that is skipped has shown nothing, so it fails."""
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report
