import json
import os
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from flyto_memory import Entry, FileStore
from flyto_memory.cli.main import cli
from flyto_memory.core.errors import ConfigError
from flyto_memory.integrations.agent_files.claude_folder import claude_folder
from flyto_memory.integrations.agent_files.json_text import JsonText
from flyto_memory.integrations.install.agents import AGENTS
from flyto_memory.integrations.install.check import problems
from flyto_memory.integrations.install.installer import plan_install
from flyto_memory.workspace.background import failures
from flyto_memory.workspace.workspace import Workspace

LOCAL = Path(".claude/settings.local.json")
FILES = {
    "claude-code": ([".mcp.json", str(LOCAL)], [".claude.json", ".claude/settings.json"]),
    "codex": ([".codex/config.toml", ".codex/hooks.json"],) * 2,
    "gemini": ([".gemini/settings.json"],) * 2,
    "cursor": ([".cursor/mcp.json", ".cursor/hooks.json"],) * 2,
    "opencode": (["opencode.json"], [".config/opencode/opencode.json"]),
}
OWN_JSON = """\
// my settings
{
    "theme": "dark", /* for the night */
    "mcp": {"other": {"command": ["x"]}},
    "mcpServers": {
        "other": {"command": "x", "url": "https://example.invalid//a"} // keep
    },
    "hooks": {
        "SessionStart": [{"hooks": [{"type": "command", "command": "echo é"}]}],
        "stop": [{"command": "nice flyto-memory hook cursor"}],
    },
    "version": 1
}
"""
OWN_TOML = (
    '# my settings\nmodel = "m"  # keep\n\n[mcp_servers.other]\ncommand = "x"\n\n# the last\n[tui]\nquiet = true\n'
)

everywhere = pytest.mark.parametrize(("agent", "user"), [(agent, user) for agent in AGENTS for user in (False, True)])


@pytest.fixture(autouse=True)
def project(home, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    git("init", "-q")
    return Path.cwd()


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


def flyto(*arguments, user=False, code=0):
    result = CliRunner().invoke(cli, [*map(str, arguments), *["--user"] * user], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read(path):
    text = Path(path).read_text(encoding="utf-8")
    return tomllib.loads(text) if str(path).endswith(".toml") else JsonText(text).value


def files_of(agent, user):
    return [(Path.home() if user else Path.cwd()) / name for name in FILES[agent][user]]


def snapshot(*roots):
    return {path: path.read_bytes() for root in roots for path in Path(root).rglob("*") if path.is_file()}


def note(folder, path, name, body):
    return write(Path(folder) / path, f"---\nname: {name}\ndescription: About it\ntype: project\n---\n{body}\n")


def contents(folder):
    with FileStore(folder) as store:
        return {entry.name: entry.content for entry in store.list()}


def found():
    """What doctor finds, apart from what only a run of the agent can mend."""
    return [problem for problem in problems(Workspace()) if "trust" not in problem.message]


def messages():
    return [problem.message for problem in found()]


@pytest.fixture
def ours():
    return Path(Workspace().folder)


@pytest.fixture
def claudes(project):
    return Path(claude_folder(str(project)))


@everywhere
def test_install_is_idempotent_and_uninstall_leaves_no_file(agent, user, home, project):
    flyto("install", agent, user=user)
    assert all("flyto" in path.read_text() for path in files_of(agent, user))
    assert messages() == []
    before = snapshot(home, project)
    assert "Already installed" in flyto("install", agent, user=user)
    assert snapshot(home, project) == before
    flyto("uninstall", agent, user=user)
    assert not any(path.exists() for path in files_of(agent, user))
    assert "Not installed" in flyto("uninstall", agent, user=user)


@everywhere
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_the_users_settings_and_comments_come_back_byte_for_byte(agent, user, newline, encoding):
    originals = {}
    for path in files_of(agent, user):
        originals[path] = (OWN_TOML if path.suffix == ".toml" else OWN_JSON).replace("\n", newline).encode(encoding)
        write(path, originals[path]).chmod(0o640)
    flyto("install", agent, user=user)
    for path, original in originals.items():
        data = path.read_bytes()
        assert data != original and b"my settings" in data and b"keep" in data
        assert data.count(newline.encode()) == data.count(b"\n")
        assert path.stat().st_mode & 0o777 == 0o640
    flyto("uninstall", agent, user=user)
    assert {path: path.read_bytes() for path in originals} == originals


@everywhere
def test_a_dry_run_names_each_file_and_writes_nothing(agent, user, home, project, claudes):
    note(claudes, "a.md", "A", "alpha")
    for command in ("install", "uninstall"):
        before = snapshot(home, project)
        output = flyto(command, agent, "--dry-run", user=user)
        assert all(str(path) in output for path in files_of(agent, user))
        assert snapshot(home, project) == before
        flyto("install", agent, user=user)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("text", ['{"a": ', "[1]", '{"hooks": 1, "mcp": [], "mcpServers": null}', "\0\1\2"])
def test_a_file_that_cannot_be_understood_stops_everything(agent, text, home, project, claudes):
    note(claudes, "a.md", "A", "alpha")
    path = write(files_of(agent, False)[-1], text)
    before = snapshot(home, project)
    for command in ("install", "uninstall"):
        assert flyto(command, agent, code=1).startswith(f"error: {path}: ")
    assert snapshot(home, project) == before


def test_each_agent_gets_its_documented_shape():
    for agent in AGENTS:
        flyto("install", agent)
    plain = {"command": "flyto-memory", "args": ["mcp"]}
    assert read(".mcp.json")["mcpServers"]["flyto-memory"].items() >= plain.items()
    assert read(".codex/config.toml")["mcp_servers"]["flyto-memory"].items() >= plain.items()
    assert read("opencode.json") == {"mcp": {"flyto-memory": {"type": "local", "command": ["flyto-memory", "mcp"]}}}
    assert read(".cursor/mcp.json")["mcpServers"]["flyto-memory"]["args"] == ["mcp", "--project", "${workspaceFolder}"]
    cursor, codex, gemini = map(read, (".cursor/hooks.json", ".codex/hooks.json", ".gemini/settings.json"))
    assert cursor["version"] == 1
    assert cursor["hooks"]["sessionStart"] == [{"command": "flyto-memory hook cursor", "timeout": 30}]
    assert codex["hooks"]["SessionEnd"] == [
        {"hooks": [{"type": "command", "command": "flyto-memory hook codex", "timeout": 3}]}
    ]
    assert gemini["mcpServers"] == {"flyto-memory": plain}
    assert gemini["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 30_000
    assert gemini["hooks"]["PreCompress"][0]["matcher"] == "manual"


def test_nothing_that_git_would_commit_holds_a_path_of_this_machine(home):
    for agent in AGENTS:
        flyto("install", agent)
    git("add", "-A")
    staged = git("diff", "--cached")
    assert "hook codex" in staged and str(LOCAL) not in staged
    assert str(home.parent) not in staged and sysconfig.get_path("scripts") not in staged


def test_a_committed_local_file_gets_no_path():
    write(LOCAL, "{}")
    git("add", "-f", str(LOCAL))
    assert "is committed" in flyto("install", "claude-code")
    assert "hook claude-code" in LOCAL.read_text() and "/" not in LOCAL.read_text()


def test_a_users_file_linked_into_dotfiles_stays_a_link_and_gets_no_path(home):
    real = write("gemini.json", "{}\n")
    git("add", "gemini.json")
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").symlink_to(real.resolve())
    flyto("install", "gemini", user=True)
    assert read(real)["mcpServers"]["flyto-memory"]["command"] == "flyto-memory"
    flyto("uninstall", "gemini", user=True)
    assert (home / ".gemini/settings.json").is_symlink() and real.read_text() == "{}\n"


def test_the_installed_command_runs_in_a_shell_with_no_path(tmp_path, home):
    folder = tmp_path / "it's a folder"
    note(folder, "queue.md", "Queue order", "Refunds first.")
    flyto("--dir", folder, "install", "codex", user=True)
    assert "Already" in flyto("--dir", folder, "install", "codex", user=True)
    command = read(home / ".codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": "SessionStart"})
    done = subprocess.run(command, shell=True, input=event, capture_output=True, text=True, env={"HOME": str(home)})
    assert "Queue order" in done.stdout


def test_a_named_folder_is_linked_to_the_project_and_not_written_in_its_files(folder):
    flyto("--dir", folder, "install", "claude-code")
    assert Workspace().folder == read(LOCAL)["autoMemoryDirectory"] == str(folder)
    assert str(folder) not in Path(".mcp.json").read_text()


def test_another_install_mends_the_program_and_keeps_the_users_changes(home):
    server = {"command": "/gone/flyto-memory", "args": ["mcp", "--read-only"], "env": {"A": "b"}}
    ours = {"type": "command", "command": "/gone/flyto-memory hook gemini", "timeout": 7}
    other = {"type": "command", "command": "date"}
    settings = {"mcpServers": {"flyto-memory": server}, "hooks": {"BeforeAgent": [{"hooks": [ours, other]}]}}
    path = write(home / ".gemini/settings.json", json.dumps(settings))
    assert any("/gone/flyto-memory cannot be run" in message for message in messages())
    assert any("no hook for SessionStart" in message for message in messages())
    flyto("install", "gemini", user=True)
    now = read(path)
    assert messages() == []
    assert now["mcpServers"]["flyto-memory"]["args"][-1] == "--read-only"
    assert now["mcpServers"]["flyto-memory"]["env"] == {"A": "b"}
    assert [hook.get("timeout") for group in now["hooks"]["BeforeAgent"] for hook in group["hooks"]] == [7, None]
    flyto("uninstall", "gemini", user=True)
    assert read(path) == {"hooks": {"BeforeAgent": [{"hooks": [other]}]}}


@pytest.mark.parametrize("text", ['mcp_servers = {a = {command = "x"}}\n', 'mcp_servers.a.command = "x"\n', "a = 1"])
def test_each_way_to_write_a_toml_table_is_kept(text):
    path = write(".codex/config.toml", text)
    flyto("install", "codex")
    assert read(path)["mcp_servers"]["flyto-memory"]["args"] == ["mcp"]
    flyto("uninstall", "codex")
    assert read(path) == tomllib.loads(text)


@pytest.mark.parametrize("inner", ["", '[mcp_servers.flyto-memory.env]\nA = "b"\n'])
def test_a_comment_below_our_toml_table_outlasts_it(inner):
    flyto("install", "codex")
    path = Path(".codex/config.toml")
    path.write_text(path.read_text() + inner + "\n# why it is quiet\n[tui]\nquiet = true\n")
    flyto("uninstall", "codex")
    assert path.read_text().strip() == "# why it is quiet\n[tui]\nquiet = true"


def test_the_agents_own_variables_and_a_jsonc_file_are_followed(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    write(tmp_path / "opencode/opencode.jsonc", "// mine")
    for agent in ("claude-code", "codex", "opencode"):
        flyto("install", agent, user=True)
    found = {path.name for path, data in snapshot(tmp_path).items() if b"flyto" in data}
    assert found == {".claude.json", "settings.json", "config.toml", "hooks.json", "opencode.jsonc", "flyto-memory.js"}


def test_a_change_by_the_agent_meanwhile_is_not_overwritten():
    path = write("opencode.json", "{}")
    step, *_ = plan_install("opencode", Workspace(), user=False).steps()
    path.write_text('{"theme": "new"}')
    with pytest.raises(ConfigError, match="changed by another program"):
        step.run()
    assert read(path) == {"theme": "new"}


def test_the_home_folder_is_not_a_project(home, monkeypatch):
    monkeypatch.chdir(home)
    assert "--user" in flyto("install", "gemini", code=1)


def test_claude_codes_memory_and_ours_become_their_union(ours, claudes):
    for folder in (ours, claudes):
        note(folder, "same.md", "Same", "equal")
        note(folder, "clash.md", "Clash", f"in {'ours' if folder == ours else 'theirs'}")
    note(ours, "one.md", "Twice", "first file")
    note(claudes, "sub/two.md", "Twice", "second file")
    os.utime(note(claudes, "old.md", "Old", "only theirs"), (1e9, 1e9))
    write(ours / "MEMORY.md", "# Notes\nOur own line\n")
    write(claudes / "MEMORY.md", "# Notes\n- [Clash](clash.md) — theirs\nA line found nowhere else\n")
    before = snapshot(claudes)
    assert "both are kept" in flyto("install", "claude-code")
    assert contents(ours) == {
        "Same": "equal",
        "Clash": "in ours",
        "Clash (from Claude Code)": "in theirs",
        "Twice": "first file",
        "Twice (from Claude Code)": "second file",
        "Old": "only theirs",
    }
    page = "# Notes\nOur own line\n- [Clash](clash-claude-code.md) — theirs\nA line found nowhere else\n"
    assert (ours / "MEMORY.md").read_text().startswith(page)
    assert (ours / "old.md").stat().st_mtime == 1e9
    assert read(LOCAL)["autoMemoryDirectory"] == str(ours)
    assert snapshot(claudes) == before
    assert "Already installed" in flyto("install", "claude-code")


def test_claude_code_has_every_memory_after_uninstall_and_no_round_makes_copies(ours, claudes):
    note(claudes, "edited.md", "Edited", "before")
    note(claudes, "clash.md", "Clash", "theirs")
    note(ours, "clash.md", "Clash", "ours")
    flyto("install", "claude-code")
    note(ours, "edited.md", "Edited", "after")
    with FileStore(ours) as store:
        store.save(Entry(name="New", description="Since", content="new"))
    expected = {"Edited": "after", "Clash": "ours", "Clash (from Claude Code)": "theirs", "New": "new"}
    flyto("uninstall", "claude-code")
    assert contents(claudes) == contents(ours) == expected
    assert "new.md" in (claudes / "MEMORY.md").read_text()
    note(claudes, "edited.md", "Edited", "later")
    flyto("install", "claude-code")
    assert contents(ours) == {**expected, "Edited": "later"}


def test_another_install_does_not_bring_back_what_was_deleted(ours, claudes):
    note(claudes, "a.md", "A", "alpha")
    flyto("install", "claude-code")
    flyto("delete", "A", "--yes")
    note(claudes, "b.md", "B", "written from an untrusted worktree")
    flyto("install", "claude-code")
    assert list(contents(ours)) == ["B"]


def test_the_users_own_memory_directory_is_copied_and_then_restored(home, ours):
    note(home / "notes", "a.md", "A", "alpha")
    write(LOCAL, '{"autoMemoryDirectory": "~/notes"}')
    flyto("install", "claude-code")
    flyto("install", "claude-code")
    note(ours, "b.md", "B", "beta")
    flyto("uninstall", "claude-code")
    assert LOCAL.read_text() == '{"autoMemoryDirectory": "~/notes"}'
    assert contents(home / "notes") == contents(ours) == {"A": "alpha", "B": "beta"}


def test_a_repository_cannot_choose_a_folder_to_be_copied(home, ours):
    note(home / "diary", "a.md", "A", "private")
    write(".claude/settings.json", '{"autoMemoryDirectory": "~/diary"}')
    assert "flyto-memory link" in flyto("install", "claude-code")
    assert contents(ours) == {} and "autoMemoryDirectory" not in read(LOCAL)


def test_a_project_linked_to_claude_codes_folder_needs_no_setting(claudes):
    note(claudes, "a.md", "A", "alpha")
    flyto("link", "--claude")
    flyto("install", "claude-code")
    assert "autoMemoryDirectory" not in read(LOCAL) and messages() == []


def test_doctor_sees_a_folder_that_moved_and_install_carries_the_memories(ours, folder):
    flyto("install", "claude-code")
    note(ours, "a.md", "A", "alpha")
    flyto("link", folder)
    assert f"Claude Code remembers in {ours}" in messages()[0]
    flyto("install", "claude-code")
    assert contents(folder) == {"A": "alpha"} and messages() == []


def test_doctor_names_only_broken_files_that_are_ours():
    flyto("install", "codex")
    flyto("install", "codex", user=True)
    write("opencode.json", "{")
    write(".cursor/mcp.json", '{"flyto-memory"')
    (broken,) = found()
    assert broken.path.endswith("mcp.json") and broken.error


def test_doctor_counts_a_repeated_failure_once():
    for _ in range(3):
        failures.record("hook codex", "it broke")
    (message,) = messages()
    assert message.startswith("hook codex failed 3 times") and message.endswith("it broke")


def test_uninstall_keeps_the_comments_around_tables_that_codex_added_to_ours():
    path = Path(".codex/config.toml")
    write(path, OWN_TOML)
    flyto("install", "codex")
    mine, last = '\n# trusted since May\n[projects."/a"]\ntrust_level = "trusted"\n', "\n# the end\n"
    added = '\n[mcp_servers.flyto-memory.tools.memory_save]\napproval_mode = "approve"\n'
    write(path, path.read_text() + mine + added + last)
    flyto("uninstall", "codex")
    assert path.read_text() == OWN_TOML + mine + last


def test_uninstall_leaves_a_string_that_looks_like_our_table():
    path, own = Path(".codex/config.toml"), 'notes = """\n[mcp_servers.flyto-memory]\nis ours\n[x]\n"""\n'
    write(path, own)
    flyto("install", "codex")
    flyto("uninstall", "codex")
    assert tomllib.loads(path.read_text()) == tomllib.loads(own)


def test_uninstall_says_that_claude_code_loses_sight_of_the_user_s_layer():
    flyto("install", "claude-code")
    flyto("save", "Editor", "-t", "user", "-d", "Which one the user has", "Vim.")
    assert "no longer sees the user layer" in flyto("uninstall", "claude-code")
