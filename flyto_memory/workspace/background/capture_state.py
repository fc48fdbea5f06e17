"""What capture from hooks remembers in `$FLYTO_HOME/capture/`: today's calls, and how far each transcript was read."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from flyto_memory.core.entry import revision_of
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.model import Model
from flyto_memory.folder.lock import exclusive
from flyto_memory.folder.paths import flyto_home, make_home
from flyto_memory.folder.state import read_json, write_json


class CapReached(FlytoMemoryError):
    """Today's calls are used up."""


def calls_today() -> int:
    """How many model calls capture has made today. All folders count together, since they draw on one bill."""
    values = read_json(flyto_home("capture", "calls.json"))
    calls = values.get("calls")
    return calls if values.get("day") == date.today().isoformat() and isinstance(calls, int) else 0


def capped(model: Model, cap: int) -> Model:
    """`model`, limited to `cap` calls a day. A call is counted first, so that one which fails or is killed counts."""

    def call(system: str, user: str) -> str:
        make_home()
        with exclusive(flyto_home("capture.lock"), 10):
            if (calls := calls_today()) >= cap:
                raise CapReached(f"today's {cap} calls are used; capture goes on tomorrow")
            write_json(flyto_home("capture", "calls.json"), {"day": date.today().isoformat(), "calls": calls + 1})
        return model(system, user)

    return call


@dataclass
class Cursor:
    """How far a transcript was captured: `done` turns. If `owed`, the rest is still to do, from `retry_at` on."""

    transcript: str
    session: str
    done: int = 0
    owed: bool = False
    failures: int = 0
    retry_at: float = 0.0

    def save(self, folder: str) -> None:
        make_home()
        write_json(_cursors(folder) / f"{_digest(self.transcript + self.session)}.json", asdict(self))


def load_cursors(folder: str) -> list[Cursor]:
    """The folder's cursors, oldest first. One that is damaged, or whose transcript has gone, is deleted."""
    cursors = []
    blank = asdict(Cursor("", ""))
    for path in sorted(_cursors(folder).glob("*.json"), key=os.path.getmtime):
        values = read_json(path)
        if all(isinstance(values.get(key), type(blank[key])) for key in blank) and os.path.exists(values["transcript"]):
            cursors.append(Cursor(**{key: values[key] for key in blank}))
        else:
            path.unlink(missing_ok=True)
    return cursors


def _cursors(folder: str) -> Path:
    return Path(flyto_home("capture", _digest(os.path.realpath(folder))))


def _digest(text: str) -> str:
    return revision_of(text.encode(errors="replace"))[:16]
