import json
import shlex
import sys
from pathlib import Path

import pytest

from flyto_memory.integrations.hooks.scope import SCOPE
from flyto_memory.integrations.install import agents
from flyto_memory.integrations.install.approvals import TOOLS
from flyto_memory.integrations.install.check import problems
from flyto_memory.integrations.install.standby import is_idle
from flyto_memory.workspace.workspace import Workspace
from tests.integrations.hooks.test_hook import answer
from tests.integrations.install.test_installer import LOCAL, flyto, git, messages, project, read, snapshot, write  # noqa: F401

ASKING = ["claude-code", "codex", "gemini"]


def approvals(*roots):
    return [path for path, data in snapshot(*roots).items() if b"memory_save" in data and ".flyto" not in path.parts]


def doctor():
    return "\n".join(problem.message for problem in problems(Workspace()))


@pytest.mark.parametrize("agent", ASKING)
@pytest.mark.parametrize("user", [False, True])
def test_the_approval_is_shown_names_five_tools_and_is_never_committed(agent, user, home):
    assert "without asking" in flyto("install", agent, "--dry-run", user=user)
    flyto("install", agent, user=user)
    (path,) = approvals(home, ".")
    assert len(TOOLS) == 5 and all(tool in path.read_text() for tool in TOOLS)
    git("add", "-A")
    assert "memory_save" not in git("diff", "--cached")
    assert "without asking" not in flyto("install", agent, "--no-approve", user=user)
    flyto("doctor", "--fix")
    assert approvals(home, ".") == [] and messages() == []


def test_a_committed_file_gets_no_approval():
    write(LOCAL, "{}")
    git("add", "-f", str(LOCAL))
    assert "gets no approval" in flyto("install", "claude-code")
    assert approvals(".") == []


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_the_users_settings_serve_projects_until_the_last_is_uninstalled(agent, home, tmp_path, monkeypatch):
    first, before = Path.cwd(), snapshot(home / f".{agent}")
    flyto("install", agent)
    flyto("install", agent, user=True)
    assert SCOPE.encode() not in b"".join(snapshot(home / f".{agent}").values())
    flyto("uninstall", agent, user=True)
    assert "Not installed" in flyto("uninstall", agent, user=True)
    monkeypatch.chdir(tmp_path)
    flyto("install", agent)
    flyto("uninstall", agent)
    assert approvals(home)

    server = read(agents.places(agent, None).server)[agents.server_keys(agent)[0]]["flyto-memory"]
    monkeypatch.setenv(SCOPE, server["env"][SCOPE])
    (first / "sub").mkdir()
    assert is_idle(str(tmp_path)) and not is_idle(str(first / "sub"))
    monkeypatch.chdir(first)
    flyto("uninstall", agent)
    assert snapshot(home / f".{agent}") == before


def test_user_settings_that_cannot_be_edited_do_not_stop_a_projects_install(home):
    path = write(home / ".codex/config.toml", "[broken")
    assert "left alone" in flyto("install", "codex")
    assert Path(".codex/hooks.json").exists() and path.read_text() == "[broken"


def test_a_plugins_server_stands_by_beside_an_installs(monkeypatch):
    monkeypatch.setenv("CLAUDE_PLUGIN_ROOT", "plugin")
    assert not is_idle(".")
    flyto("install", "claude-code", user=True)
    assert is_idle(".")


@pytest.mark.parametrize("rules", [None, "", "*.log", "*.log\r\n", "/.claude/settings.local.json\n"])
def test_uninstall_gives_back_gits_exclude_file(rules):
    exclude = Path(".git/info/exclude")
    exclude.unlink(missing_ok=True) if rules is None else write(exclude, rules)
    flyto("install", "claude-code")
    assert "settings.local" not in git("status", "--porcelain", "-uall")
    flyto("uninstall", "claude-code")
    assert (exclude.read_bytes().decode() if exclude.exists() else "") == (rules or "")


def test_settings_that_the_user_added_stay_hidden_after_uninstall():
    flyto("install", "claude-code")
    write(LOCAL, json.dumps({**read(LOCAL), "model": "mine"}))
    flyto("uninstall", "claude-code")
    assert read(LOCAL) == {"model": "mine"} and git("status", "--porcelain") == ""


@pytest.mark.parametrize("needs", [{}, {"left-pad": "1"}])
def test_uninstall_takes_what_opencode_put_around_our_files_and_nothing_of_the_users(needs):
    flyto("install", "opencode")
    write("opencode.json", json.dumps({"$schema": "https://opencode.ai/config.json", **read("opencode.json")}))
    write(".opencode/package.json", json.dumps({"dependencies": {"@opencode-ai/plugin": "1", **needs}}))
    write(".opencode/node_modules/a.js", "")
    flyto("uninstall", "opencode")
    assert sorted(path.name for path in Path().iterdir()) == [".git", *[".opencode"] * bool(needs)]


def test_somebody_elses_file_under_our_plugins_name_is_left_alone():
    path = write(".opencode/plugins/flyto-memory.js", "export const Mine = 1\n")
    assert "did not write it" in flyto("install", "opencode", code=1)
    flyto("uninstall", "opencode")
    assert path.read_text() == "export const Mine = 1\n"


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "cursor"])
@pytest.mark.parametrize("folder", ["O'Neil", "Program Files (x86)", "a&b", "a$b", "plain"])
def test_a_windows_path_is_one_word_of_the_hook_command(agent, folder, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    command = agents._join([f"C:\\{folder}\\flyto-memory.exe", "hook", agent], agent)
    assert agents._split(command) == [f"C:/{folder}/flyto-memory.exe", "hook", agent]
    assert shlex.split(command)[-3].endswith(".exe")
    assert (command[0] in "\"'&") == (folder not in ("plain",))
    assert agents._split("C:/O'Neil/flyto-memory.exe hook codex")[0] == "C:/O'Neil/flyto-memory.exe"


def test_doctor_knows_whether_a_hook_has_fired_here(tmp_path):
    flyto("install", "claude-code")
    answer("claude-code", "SessionStart", cwd=str(tmp_path))
    assert "never fired" in doctor()
    answer("claude-code", "SessionStart")
    assert doctor() == ""


def test_doctor_finds_a_refused_server_and_only_install_takes_the_refusal_back():
    flyto("install", "claude-code", "--no-approve")
    write(LOCAL, json.dumps({**read(LOCAL), "disabledMcpjsonServers": ["flyto-memory"]}))
    assert "was refused" in flyto("doctor", "--fix")
    flyto("install", "claude-code")
    assert "refused" not in doctor() and read(LOCAL)["enabledMcpjsonServers"] == ["flyto-memory"]


def test_doctor_finds_what_codex_does_not_trust(home):
    flyto("install", "codex")
    assert "project is not trusted" in doctor() and "untrusted hooks for SessionStart, " in doctor()
    config = home / ".codex/config.toml"
    trust = f'[projects."{Path.cwd()}"]\ntrust_level = "trusted"\n'
    trust += f'[hooks.state."{Path.cwd()}/.codex/hooks.json:session_start:0:0"]\ntrusted_hash = "sha256:1"\n'
    write(config, config.read_text() + trust)
    assert "not trusted" not in doctor() and "untrusted hooks for UserPromptSubmit, " in doctor()


@pytest.mark.parametrize(
    ("name", "values", "finding"),
    [
        ("trustedFolders.json", {"/": "DO_NOT_TRUST"}, "not trusted"),
        ("settings.json", {"mcp": {"allowed": ["other"]}}, "is refused"),
        ("settings.json", {"hooksConfig": {"disabled": ["flyto-memory"]}}, "turns our hooks off"),
        ("mcp-server-enablement.json", {"flyto-memory": {"enabled": False}}, "turned off"),
    ],
)
def test_doctor_finds_what_gemini_refuses(name, values, finding, home):
    write(home / ".gemini/trustedFolders.json", json.dumps({str(Path.cwd() / "child"): "TRUST_PARENT"}))
    flyto("install", "gemini")
    assert finding not in doctor()
    write(home / ".gemini" / name, json.dumps(values))
    assert finding in doctor()


@pytest.mark.parametrize("program", ["flyto-memory", "./from-the-repository"])
def test_doctor_updates_an_earlier_install_of_our_own_program_and_keeps_its_folder(program, home, folder):
    hook = {"hooks": [{"type": "command", "command": f"flyto-memory --dir {folder} hook claude-code"}]}
    write(home / ".claude.json", json.dumps({"mcpServers": {"flyto-memory": {"command": program, "args": ["mcp"]}}}))
    path = write(home / ".claude/settings.json", json.dumps({"hooks": {"SessionStart": [hook]}}))
    is_ours = program == "flyto-memory"
    assert ("doctor --fix" in doctor()) == is_ours
    flyto("doctor", "--fix", code=0 if is_ours else 1)
    assert bool(approvals(home)) == is_ours and "doctor --fix" not in doctor()
    assert not is_ours or str(folder) in read(path)["hooks"]["SubagentStart"][0]["hooks"][0]["command"]


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_no_approve_names_the_install_that_keeps_the_approval(agent):
    flyto("install", agent)
    assert f"another install has it ({Path.cwd()})" in flyto("install", agent, "--no-approve", user=True)
    assert "without asking" not in flyto("uninstall", agent, user=True)
    assert "another install" not in flyto("install", agent, "--no-approve")


@pytest.mark.parametrize("word", ["ask", "allow"])
def test_opencodes_one_word_for_every_tool_is_kept_for_the_others(word, home):
    path = write(home / ".config/opencode/opencode.json", json.dumps({"permission": word}))
    flyto("install", "opencode")
    rules = {"*": "ask", **{f"flyto-memory_{tool}": "allow" for tool in TOOLS}}
    assert json.dumps(read(path)["permission"]) == json.dumps(rules if word == "ask" else word)
    flyto("uninstall", "opencode")
    assert read(path)["permission"] == ({"*": "ask"} if word == "ask" else word)


@pytest.mark.parametrize(
    ("rules", "asks"),
    [("ask", True), ({"*": "deny"}, True), ({"bash": "ask"}, False), ({"*": "ask", "flyto-memory_*": "allow"}, False)],
)
def test_a_projects_own_opencode_rules_are_named_and_left_alone(rules, asks):
    write("opencode.json", json.dumps({"permission": rules}))
    assert ("may ask" in flyto("install", "opencode")) == asks
    assert read("opencode.json")["permission"] == rules


@pytest.mark.parametrize(
    ("rule", "found"),
    [("mcp__*", True), ("mcp__flyto-memory", True), ("mcp__flyto-memory__memory_archive", False), ("Bash(*)", False)],
)
def test_doctor_finds_a_rule_that_denies_claude_code_all_our_tools(rule, found):
    write(LOCAL, json.dumps({"permissions": {"deny": [rule]}}))
    flyto("install", "claude-code")
    assert ("permissions.deny" in doctor()) == found
