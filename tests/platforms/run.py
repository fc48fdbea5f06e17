"""Runs the checks on each platform: `python -m tests.platforms.run [NAME...]`. A skipped check is a failure."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from tests.platforms import environments

_CORE = [
    *(f"tests/testing/test_contract.py::Test{name}" for name in ("FileStore", "LayeredStore", "Namespace")),
    "tests/folder/test_letter_case.py",
    "tests/platforms/check_identity.py",
    "tests/platforms/check_use.py",
]
_SYNC = "tests/platforms/check_sync.py"
_TOML_EDITS = [
    "each_way_to_write_a_toml_table_is_kept",
    "a_comment_below_our_toml_table_outlasts_it",
    "uninstall_keeps_the_comments_around_tables_that_codex_added_to_ours",
]
# What each library is used for.
_LIBRARIES = [
    "tests/platforms/check_libraries.py",
    "tests/core/test_events.py",
    "tests/core/markdown",
    "tests/cli/test_commands.py",
    "tests/config",
    "tests/editor/models/test_backends.py",
    "tests/integrations/agent_files",
    *(f"tests/integrations/install/test_installer.py::test_{name}" for name in _TOML_EDITS),
    "tests/integrations/test_mcp_server.py",
    "tests/recall/plugins/test_embedding_scorer.py",
    "tests/sync/s3",
    "tests/web/test_page.py",
]
PLATFORMS = {
    "lowest": (environments.lowest, [*_CORE, _SYNC, *_LIBRARIES]),
    "windows": (environments.windows, [*_CORE, "tests/platforms/check_windows.py"]),
    "conda": (environments.conda, [*_CORE, _SYNC]),
    "sqlite": (environments.sqlite, [*_CORE, _SYNC, "tests/recall/test_search.py", "tests/folder/test_network.py"]),
    "newest": (environments.newest, [*_CORE, _SYNC]),
    "gits": (environments.gits, ["tests/sync/git/test_versions.py"]),
}


def check(name, python, variables):
    """Prints one line on how the platform did, after pytest's output if it failed, and returns whether it passed."""
    started = time.monotonic()
    variables = {**os.environ, "PYTHONPATH": str(environments.ROOT), "CHECKED_PLATFORM": name, **variables}
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        drive = "Z:" if name == "windows" else ""
        options = ["-q", "-p", "no:cacheprovider", f"--junitxml={drive}{report}", f"--basetemp={drive}{scratch}/tests"]
        command = [*python, "-m", "pytest", *options, *PLATFORMS[name][1]]
        # Pipes, since Python cannot start under wine with a plain file for its output.
        streams = {"input": b"", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=environments.ROOT, env=variables, timeout=1800, **streams)
        suite = ElementTree.parse(report).find("testsuite") if report.exists() else ElementTree.Element("none")
        ran, skipped = int(suite.get("tests", 0)), int(suite.get("skipped", 0))
        passed = done.returncode == 0 and ran > 0 and skipped == 0
        versions = "".join(f"; {item.get('value')}" for item in suite.iterfind("properties/property[@name='versions']"))
        verdict = "passed" if passed else "FAILED"
        line = f"{name}: {verdict}, {ran} tests, {skipped} skipped, {time.monotonic() - started:.0f} s{versions}"
        print(line if passed else f"{done.stdout.decode(errors='replace')}\n{line}", flush=True)
    return passed


def main(names):
    if unknown := set(names) - PLATFORMS.keys():
        sys.exit(f"there is no platform {', '.join(sorted(unknown))}; choose from {', '.join(PLATFORMS)}")
    # Platforms share parts, so they are installed one by one, while those that are ready run.
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(check, name, *PLATFORMS[name][0]()) for name in names or PLATFORMS]
    sys.exit(0 if all(run.result() for run in runs) else 1)


if __name__ == "__main__":
    main(sys.argv[1:])
