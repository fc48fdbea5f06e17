"""Runs the code in the README and the manual, and checks their links."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import flyto_memory
from flyto_memory.cli.main import cli
from flyto_memory.config.file import parse_config

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(path.read_text(encoding="utf-8") for path in PAGES.values())


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"))


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)])


@pages_with("python")
def test_a_pages_python_runs(page):
    done = subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with("toml")
def test_a_pages_settings_are_valid(page):
    for text in blocks(page, "toml"):
        assert parse_config(text) or "[folders." in text


@pages_with("sh")
def test_a_pages_commands_and_flags_exist(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["flyto-memory"]:
            command, flags = cli, {"--help"}
            for word in words[1:]:
                flags.update(flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts)
                if hasattr(command, "get_command"):
                    command = command.get_command(None, word) or command
                assert not word.startswith("--") or word.partition("=")[0] in flags, line
            assert command is not cli, line


def test_the_readmes_session_prints_what_it_shows(run):
    for step in blocks("README.md", "console")[0].split("$ flyto-memory ")[1:]:
        command, _, shown = step.partition("\n")
        assert run(*shlex.split(command)).stdout == shown


def test_the_commands_page_runs(run):
    for line in "".join(blocks("commands.md", "sh")).splitlines():
        assert run(*shlex.split(line, comments=True)[1:]).stdout


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", PAGES[page].read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not os.path.exists(PAGES[page].parent / target)] == []


def test_every_public_name_and_command_is_in_the_manual():
    assert [name for name in flyto_memory.__all__ if not re.search(rf"\b{name}\b", MANUAL)] == []
    assert [name for name in cli.list_commands(None) if f"`{name}" not in PAGES["commands.md"].read_text("utf-8")] == []
