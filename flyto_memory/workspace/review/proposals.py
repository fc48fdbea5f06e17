"""Proposes memories for a layer that the user cannot write, and reads the proposals of a layer."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from flyto_memory.core.errors import ConfigError, GuardRejected, InvalidEntry, NotFound, SyncError
from flyto_memory.core.escaping import one_line
from flyto_memory.core.guards import guard_secrets
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.stores.layers.promotion import check_shareable, copy_for, promoted
from flyto_memory.stores.layers.stack import SHARED, look_up
from flyto_memory.sync import proposals
from flyto_memory.sync.engine.run import Engine
from flyto_memory.sync.policy import Terms
from flyto_memory.sync.proposals import Proposal
from flyto_memory.sync.review import sent as records
from flyto_memory.sync.review.sent import ACCEPTED, CLOSED, DECLINED, OPEN
from flyto_memory.workspace.edit import located
from flyto_memory.workspace.review.authorship import last_change
from flyto_memory.workspace.review.changes import PROPOSAL, Waiting, file_changes
from flyto_memory.workspace.sync import driver_of, sync_layer, synced_layers
from flyto_memory.workspace.workspace import Workspace


class Sent(NamedTuple):
    """A proposal made on this machine. `by` and `reason` are those of whoever decided it, if they are known."""

    layer: str
    branch: str
    names: tuple[str, ...]
    status: str
    by: str
    reason: str
    time: datetime
    told: bool  # whether the proposer has seen the outcome

    @property
    def outcome(self) -> str:
        by, reason = f" by {self.by}" if self.by else "", f": {self.reason}" if self.reason else ""
        return {
            ACCEPTED: f"was accepted{by}; a copy of yours hides the {self.layer}'s until you archive it",
            DECLINED: f"was declined{by}{reason}",
            CLOSED: "was closed without being merged",
        }.get(self.status, f"is open, on the branch {self.branch}")


def _sent(layer: str, row: Mapping[str, Any]) -> Sent:
    names, time = tuple(map(str, row["names"])), datetime.fromtimestamp(int(row["time"]), UTC)
    by, reason = (str(row.get(key, "")) for key in ("by", "reason"))
    return Sent(layer, row["branch"], names, row["status"], by, reason, time, bool(row.get("told")))


def engine_of(store: FileStore, deadline: float | None = None) -> Engine:
    if off := driver_of(store).off:
        raise SyncError(f"the remote was not asked: {off}")
    return driver_of(store).direct().engine(Terms(deadline=deadline))


def propose(workspace: Workspace, names: Sequence[str], to: str, *, message: str = "") -> Sent:
    """Pushes these memories as one proposal for the team or org layer. They stay where they are."""
    if to not in SHARED or not names:
        raise InvalidEntry("a proposal takes the names of memories, and the team or org layer")
    target = workspace.layer(to)
    if to not in synced_layers(workspace):
        raise ConfigError(f"the {to} layer has no remote to take a proposal; use promote, or ask whoever keeps it")
    guard_secrets({"message": message}, {}, inner(target).settings.allow or frozenset())
    for name in names:
        located(workspace, name, None)
    sync_layer(target, push=False)
    files: dict[str, bytes] = {}
    titles, agents = [], {}
    for layer, entry in {
        (layer, e.path): (layer, e) for layer, e in (located(workspace, n, None) for n in names)
    }.values():
        check_shareable(workspace.layers(), layer, entry, to)
        over = entry if layer == to else look_up(target, entry.name, exactly=True)
        source = workspace.layer(layer)
        copy = promoted(copy_for(source, entry, target, over=over, taken=files), source, to)
        if copy.path in files:
            raise NotFound(f'two of those memories are named "{entry.name}"; propose one of them')
        files[copy.path] = copy.data or b""
        titles.append(entry.name)
        agents[copy.path] = step.author.agent if (step := last_change(workspace, layer, entry)) else ""
    with proposals.desk(engine_of(target)) as desk:
        for (path, data), title in zip(files.items(), titles, strict=True):
            if why := desk.unfit(path, data):
                raise GuardRejected(f'"{inner(target).mask(title)}" was not proposed: {why}')
        return _sent(to, desk.send(files, titles, agents, one_line(message, 2000)))


def read_proposals(layer: str, store: FileStore, deadline: float | None) -> tuple[list[Waiting], list[Sent]]:
    """Asks the remote for the proposals that this user could decide, and for the outcome of their own."""
    with proposals.desk(engine_of(store, deadline)) as desk:
        incoming = [] if inner(store).read_only else desk.incoming()
        return [_waiting(layer, proposal) for proposal in incoming], [_sent(layer, row) for row in desk.outcomes()]


def _waiting(layer: str, proposal: Proposal) -> Waiting:
    files = file_changes(proposal.files)
    name = ", ".join(file.names[0][0] for file in files)
    note = "; ".join(
        filter(None, [proposal.message, proposal.problem and f"it cannot be accepted: {proposal.problem}"])
    )
    branch, head, author, time = proposal[:4]
    return Waiting(head[:12], PROPOSAL, layer, name, "proposed", author, time, files, False, note, branch, head)


def known_proposals(layer: str, store: FileStore) -> list[Sent]:
    """This machine's proposals as last seen. It uses no network."""
    return [_sent(layer, row) for row in records.sent_from(driver_of(store).direct(offline=True).engine())]


def mark_told(workspace: Workspace, sent: Sequence[Sent]) -> None:
    for layer in {each.layer for each in sent if each.status != OPEN and not each.told}:
        decided = [each.branch for each in sent if each.layer == layer and each.status != OPEN]
        with contextlib.suppress(SyncError):
            records.mark_told(driver_of(workspace.layer(layer)).direct(offline=True).engine(), decided)
