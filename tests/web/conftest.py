import contextlib

import pytest

from flyto_memory.workspace.background import queue
from flyto_memory.workspace.browse.projects import OpenProjects
from tests.web.client import Client
from tests.web.world import World


@pytest.fixture
def jobs(monkeypatch):
    """What was asked of the background worker. None is started, so nothing changes behind a test's back."""
    asked = []
    monkeypatch.setattr(queue, "request", lambda folder, job, *arguments, **options: asked.append(job))
    return asked


@pytest.fixture
def world(tmp_path, jobs):
    return World(tmp_path).fill()


@pytest.fixture
def client(world):
    with contextlib.closing(OpenProjects(world.listed)) as projects:
        yield Client(projects)
