import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from flyto_memory import FileStore

settings.register_profile("ci", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("ci")

# Downloaded models stay in the checkout, so that each test does not fetch them into its own home.
os.environ.setdefault("HF_HOME", os.path.join(os.path.dirname(os.path.dirname(__file__)), "build", "models"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Gives every test a home folder, a git identity and a working directory of its own."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(
            (
                "FLYTO_",
                "GIT_",
                "CLAUDE_",
                "CODEX_",
                "XDG_",
                "AWS_",
                "ANTHROPIC_",
                "OPENAI_",
                "HERMES_",
                "GEMINI_",
                "CURSOR_",
            )
        ):
            monkeypatch.delenv(name)
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    return home


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "memory"
    path.mkdir()
    return path


@pytest.fixture
def store(folder):
    with FileStore(folder) as store:
        yield store


@pytest.fixture
def run():
    """Runs `flyto-memory` in a new process, and checks its exit code."""

    def run(*arguments, code=0, input="", cwd=None, env=None):
        command = [sys.executable, "-m", "flyto_memory", *map(str, arguments)]
        environment = {**os.environ, **(env or {})}
        done = subprocess.run(
            command, input=input, capture_output=True, text=True, cwd=cwd, env=environment, timeout=120
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
