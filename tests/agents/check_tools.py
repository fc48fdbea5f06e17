"""What the model is sent around its tool calls. One run of each agent goes through all of it."""

import json

from flyto_memory import Entry, FileStore
from flyto_memory.folder.activity import log
from flyto_memory.folder.paths import Folder
from tests.agents import model
from tests.agents.drivers import UNRELATED
from tests.agents.model import Call

HOLDS, BY_FILE, BY_ERROR = "Stamps wake the auditors", "Greetings stay in lower case", "Restart the pooler first"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
NOTE = "---\nname: Greeting\ndescription: Where the greeting is\n---\nIt is in src/app.py. {}\n"


def shell(agent, command):
    if agent.name == "codex":
        return agent.script(f"JSON.stringify(await tools.exec_command({{cmd: {json.dumps(command)}}}))")
    tool = {"claude-code": "Bash", "gemini": "run_shell_command", "opencode": "bash"}[agent.name]
    return Call(tool, {"command": command, "description": "Run it"})


def read(agent, path):
    if agent.name == "codex":
        return shell(agent, f"cat {path}")
    if agent.name == "opencode":
        return Call("read", {"filePath": str(agent.project / path)})
    return Call("read_file", {"file_path": path}) if agent.name == "gemini" else Call("Read", {"file_path": path})


def write(agent, path, text):
    if agent.name == "codex":
        added = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
        return agent.script(f"await tools.apply_patch({json.dumps(patch)})")
    tool = {"claude-code": "Write", "gemini": "write_file", "opencode": "write"}[agent.name]
    return Call(tool, {"filePath" if agent.name == "opencode" else "file_path": str(path), "content": text})


def permissions(agent):
    """The flags that let the agent run commands, and write in the memory folder, with nobody to ask."""
    return {
        "claude-code": ["--allowedTools=Bash,Read,Write", f"--add-dir={agent.folder}"],
        "codex": ["--sandbox", "danger-full-access"],
        "gemini": ["--approval-mode=yolo", f"--include-directories={agent.folder}"],
        "opencode": [],
    }[agent.name]


def test_a_held_command_a_file_an_error_and_the_agents_own_write(agent):
    agent.remember(Entry("Stamps", content=f"{HOLDS}.", commands=["touch stamp"]))
    agent.remember(Entry("Case", content=f"{BY_FILE}.", paths=["src/*.py"]))
    agent.remember(Entry("Pool", content=f"{BY_ERROR}.", errors=["too many clients"]))
    agent.write(agent.project / "migrate.sh", "echo 'FATAL: too many clients already' >&2\nexit 3\n")
    if agent.name == "opencode":
        agent.env["OPENCODE_PERMISSION"] = json.dumps({"external_directory": "allow"})
    agent.install()
    stamp, note, existed = agent.project / "stamp", agent.folder / "greeting.md", []

    def noting(path, step):
        return lambda request: existed.append(path.exists()) or step

    steps = [
        shell(agent, "true && touch stamp"),
        noting(stamp, shell(agent, "true && touch stamp")),
        noting(stamp, read(agent, "src/app.py")),
        shell(agent, "sh migrate.sh"),
        write(agent, note, NOTE.format(TOKEN)),
        noting(note, write(agent, note, NOTE.format("Keep it there."))),
        "Finished.",
    ]
    requests = agent.ask(UNRELATED, *steps, flags=permissions(agent))
    marks = (HOLDS, BY_FILE, BY_ERROR, "holds a secret", "has no cues yet")
    seen = ["".join(str(min(count, 1)) for count in request.count(*marks)) for request in requests]
    assert seen == ["00000", "10000", "10000", "11000", "11100", "11110", "11111"]
    assert existed == [False, True, False]
    assert requests[-1].count(BY_FILE, BY_ERROR) == [1, 1]
    assert requests[-1].count("flyto-memory: recalled") == [0]
    lines = [line for line in log.read(Folder(agent.folder)) if line.agent == agent.name]
    assert [item.path[:-3] for line in lines for item in line.items] == [
        "greeting",
        "pool",
        "case",
        "stamps",
        "indentation",
    ]
    with FileStore(agent.folder) as store:
        assert store.history(limit=1)[0].action == f"edit by {agent.name}"
        assert store.get("Greeting").refs[0].startswith("src/app.py@")


def test_claude_code_holds_both_calls_of_one_message(start, monkeypatch):
    one_call = model._anthropic

    def two_calls(step, key, tokens):
        events = one_call(step, key, tokens)
        if isinstance(step, Call):
            second = one_call(Call("Bash", {"command": "touch stamp two"}), f"{key}b", tokens)
            events[4:4] = [{**event, "index": 1} for event in second[1:4]]
        return events

    monkeypatch.setattr(model, "_anthropic", two_calls)
    agent = start("claude-code")
    agent.remember(Entry("Stamps", content=f"{HOLDS}.", commands=["touch stamp"]))
    agent.install()
    call, made = shell(agent, "touch stamp one"), []

    def noting(step):
        return lambda request: made.append([(agent.project / name).exists() for name in ("one", "two")]) or step

    agent.ask(UNRELATED, call, noting(call), noting("Finished."), flags=permissions(agent))
    assert made == [[False, False], [True, True]]
