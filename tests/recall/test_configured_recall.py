import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from flyto_memory import Add, ConfigError, Entry
from flyto_memory.workspace.workspace import Workspace

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def configure(home, store):
    store.apply(
        [
            Add(Entry("queue", description="Refunds drain first")),
            Add(Entry("style", description="Tabs, not spaces", tags=["rules"])),
            Add(Entry("owner", description="The dog is afraid of thunder", pinned=True)),
        ]
    )

    def configure(text):
        (home / ".flyto").mkdir(exist_ok=True)
        (home / ".flyto" / "config.toml").write_text(f"[recall]\n{text}\n")

    return configure


def recalled(folder, prompt):
    workspace = Workspace(str(folder))
    try:
        return [match.entry.name for match in workspace.store.find_relevant(prompt)]
    finally:
        workspace.close()


def python(code):
    return json.dumps([sys.executable, "-c", code])


@pytest.mark.parametrize(
    ("settings", "prompt", "names"),
    [
        ('scorer = "Substring"', "unds dra", ["queue"]),
        ("scorer = { bm25 = 1, substring = 1 }\nthreshold = 0.9", "unds dra", []),
        ('scorer = "semantic"', "my puppy is scared of storms", ["owner"]),
        ('selector = ["pinned", "tags", "relevant"]\ntags = ["rules"]', "refunds", ["owner", "style", "queue"]),
        ('selector = "recent"\nrecent = 0', "refunds", []),
        (
            'selector = "ai"\nai_timeout = 60\n[model]\ncommand = '
            + python("""print('{"selected_memories": ["style.md"]}')"""),
            "refunds",
            ["style"],
        ),
    ],
)
def test_each_part_can_be_switched_on(configure, folder, settings, prompt, names):
    configure(settings)
    assert recalled(folder, prompt) == names


def test_an_external_script_is_never_taken_from_the_working_directory(configure, folder, home):
    configure(f'scorer = "external"\nexternal_timeout = 30\nexternal_command = {json.dumps([sys.executable, "s.py"])}')
    script = "import sys\nfor line in sys.stdin: print('{\"score\": %%d}' %% (%r in line))"
    (home / ".flyto" / "s.py").write_text(script % "Tabs")
    Path("s.py").write_text(script % "Refunds")
    assert recalled(folder, "indentation") == ["style"]


def test_the_ai_selector_without_a_model_warns_and_falls_back(configure, folder, run):
    configure('selector = "ai"')
    done = run("--dir", folder, "recall", "refunds")
    assert done.stdout.startswith("queue")
    assert "needs a model" in done.stderr


def test_the_warning_says_why_the_model_failed(configure, folder, run):
    configure('selector = "ai"\nai_timeout = 60\n[model]\ncommand = ' + python("raise SystemExit(3)"))
    done = run("--dir", folder, "recall", "refunds")
    assert done.stdout.startswith("queue")
    assert "the model command exited with 3" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="a terminated process gets no signal there")
@pytest.mark.parametrize(
    "settings",
    [
        'scorer = "external"\nexternal_timeout = 60\nexternal_command',
        'selector = "ai"\nai_timeout = 60\n[model]\ncommand',
    ],
)
def test_a_terminated_command_takes_its_hung_child_with_it(configure, folder, tmp_path, settings):
    note = tmp_path / "pid"
    hang = f"import os, time; input(); open({str(note)!r}, 'w').write(str(os.getpid())); time.sleep(60)"
    configure(f"{settings} = {python(hang)}")
    with subprocess.Popen([sys.executable, "-m", "flyto_memory", "--dir", folder, "recall", "refunds"]) as command:
        while command.poll() is None and not (note.exists() and note.read_text()):
            time.sleep(0.02)
        command.terminate()
    with pytest.raises(ProcessLookupError):
        os.kill(int(note.read_text()), 0)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ('scorer = "bm26"', "one of bm25, semantic"),
        ("scorer = { bm25 = 0 }", "weights"),
        ('selector = [["ai"]]', "one of pinned"),
        ('scorer = "external"', "external_command"),
        ('selector = "tags"', "recall.tags"),
    ],
)
def test_a_wrong_setting_says_what_to_write(configure, folder, settings, advice):
    configure(settings)
    with pytest.raises(ConfigError, match=advice):
        recalled(folder, "refunds")


def example(name):
    return subprocess.run([sys.executable, EXAMPLES / name], capture_output=True, text=True, check=True).stdout


def test_the_composite_example_ranks_with_its_external_scorer():
    lines = example("composite_scorer.py").splitlines()
    # Only the external process gives a score to a memory that shares no word with the query.
    assert [line.split(maxsplit=1)[1] for line in lines[-3:]] == ["Queue order", "Refund review", "Staging"]


def test_the_selector_example_chooses_and_then_falls_back():
    lines = [line.strip() for line in example("ai_selector.py").splitlines() if line.startswith(" ")]
    assert lines == ["Queue order", "warning: selector.failed (ConnectionError)", "Staging"]
