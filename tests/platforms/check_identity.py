"""The checks run on the platform that they name, and on the checkout's code."""

import json
import os
import platform
import sqlite3
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version

import flyto_memory
from tests.platforms import environments


def conda():
    (record,) = Path(sys.base_prefix, "conda-meta").glob(f"python-{platform.python_version()}-*.json")
    assert "conda-forge" in json.loads(record.read_bytes())["channel"] and sys.platform == "linux"


def newest():
    assert platform.python_version().startswith(environments.NEWEST_PYTHON + ".")


def sqlite():
    # A new process, as each command and the worker are.
    code = "import sqlite3; print(sqlite3.connect(':memory:').execute('SELECT sqlite_version()').fetchone()[0])"
    for found in (sqlite3.sqlite_version, subprocess.check_output([sys.executable, "-c", code], text=True)):
        assert found.startswith(environments.SQLITE + ".")


def lowest():
    floors = environments.floors()
    assert platform.python_version().startswith(environments.OLDEST_PYTHON + ".")
    assert {name: Version(version(name)) for name in floors} == {name: Version(low) for name, low in floors.items()}


def windows():
    assert (sys.platform, os.name) == ("win32", "nt")


def test_this_is_the_platform_that_was_asked_for(record_testsuite_property):
    record_testsuite_property("versions", f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    {check.__name__: check for check in (conda, newest, sqlite, lowest, windows)}[os.environ["CHECKED_PLATFORM"]]()


def test_a_new_process_runs_the_checkout():
    found = subprocess.check_output([sys.executable, "-Pc", "import flyto_memory as m; print(m.__file__)"], text=True)
    for path in (found.strip(), flyto_memory.__file__):
        assert Path(path).parent.samefile(environments.ROOT / "flyto_memory")
