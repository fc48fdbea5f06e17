"""A memory that looks after itself: a fact is captured, changes, and is merged with a duplicate.

The model is a script, so this shows the plumbing and needs no key. For a real one, pass `CommandModel("llm")`.
"""

import json
import tempfile

from flyto_memory import Entry, FileStore, Turn, capture, tidy
from flyto_memory.testing import ScriptedModel


def proposing(**change: object) -> ScriptedModel:
    return ScriptedModel(json.dumps({"changes": [change]}))


def show(title: str, store: FileStore) -> None:
    live, archived = ([entry.name for entry in store.list(archived=flag)] for flag in (False, True))
    print(f"{title}: live {sorted(live)}, archived {sorted(archived)}")


with tempfile.TemporaryDirectory() as folder, FileStore(folder) as store:
    model = proposing(op="add", name="Use npm", description="The package manager", content="Install with npm.")
    capture(store, model, [Turn("We install packages with npm.", "Noted.")])
    show("Captured", store)

    model = proposing(
        op="supersede",
        target="use-npm.md",
        reason="the team moved to pnpm",
        name="Use pnpm",
        description="The package manager",
        content="Install with pnpm, not npm.",
    )
    capture(store, model, [Turn("We have moved from npm to pnpm.", "I will use pnpm.")])
    show("Changed", store)

    store.save(Entry("Lock file", description="What to commit", content="Commit pnpm-lock.yaml."))
    model = proposing(
        op="merge",
        sources=["lock-file.md"],
        into="use-pnpm.md",
        reason="both are about pnpm",
        content="Install with pnpm, not npm, and commit pnpm-lock.yaml.",
    )
    plan = tidy(store, model=model)
    print(plan.diff)
    plan.apply()
    show("Tidied", store)

    store.undo()
    show("Undone", store)
