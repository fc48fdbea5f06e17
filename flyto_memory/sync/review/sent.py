"""The proposals that this machine has made, kept beside the layer's sync state with each one's last known outcome."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from flyto_memory.folder.state import read_json, write_json

if TYPE_CHECKING:
    from flyto_memory.sync.engine.run import Engine

OPEN, ACCEPTED, DECLINED, CLOSED = "open", "accepted", "declined", "closed"
_MOST_KEPT = 50


def sent_from(engine: Engine) -> list[dict[str, Any]]:
    """What this machine has proposed, with each one's `status` as last seen. It uses no network."""
    found = read_json(_sent_file(engine)).get("sent")
    kinds = {"branch": str, "head": str, "base": str, "files": dict, "names": list, "status": str, "time": float}
    rows = [row for row in found if isinstance(row, dict)] if isinstance(found, list) else []
    rows = [row for row in rows if all(isinstance(row.get(key), kind) for key, kind in kinds.items())]
    return [row for row in rows if 0 <= row["time"] < 2**33]


def _sent_file(engine: Engine) -> str:
    return os.path.join(engine.files.directory, "proposals.json")


def keep_sent(engine: Engine, sent: Sequence[Mapping[str, Any]]) -> None:
    recent = sent[-_MOST_KEPT:]
    write_json(_sent_file(engine), {"sent": [row for row in sent if row["status"] == OPEN or row in recent]})


def mark_told(engine: Engine, branches: Sequence[str]) -> None:
    """Notes that the proposer has seen these outcomes."""
    with engine.session():
        keep_sent(engine, [{**row, "told": True} if row["branch"] in branches else row for row in sent_from(engine)])
