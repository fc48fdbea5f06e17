"""Questions about the history: where two commits meet, and which versions a file has had."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence

from flyto_memory.sync.commits.objects import Objects, Tree, differing

_TRAILER = "Flyto-Changes: "
_MOST_LISTED = 200


def _first_parents(objects: Objects, commit: str | None) -> Iterator[str]:
    while commit:
        yield commit
        commit = next(iter(objects.commit(commit).parents), None)


def ancestors(objects: Objects, commit: str | None) -> set[str]:
    """`commit` and all before it. A remote that was restored from one machine may lack the oldest."""
    found: set[str] = set()
    pending = [commit] if commit else []
    while pending:
        name = pending.pop()
        if name not in found and objects.has_commit(name):
            found.add(name)
            pending += objects.commit(name).parents
    return found


def merge_base(objects: Objects, one: str | None, other: str) -> str | None:
    if one is None:
        return None
    common = ancestors(objects, one) & ancestors(objects, other)
    return min(common.difference(*(objects.commit(name).parents for name in common)), default=None)


def quick_merge_base(objects: Objects, head: str | None, last_tip: str | None, tip: str) -> str | None:
    """The merge base, if a walk of the new commits alone finds it and shows that `tip` descends from `last_tip`.

    Each of our merges has the remote's tip as its first parent, so all the earlier tips lie on that line. The base is
    later than `last_tip` when a push landed and its answer was lost.
    """
    ours = set()
    for name in _first_parents(objects, head if last_tip else None):
        ours.add(name)
        if name == last_tip:
            return next((name for name in _first_parents(objects, tip) if name in ours), None)
    return None


def changes_trailer(tree: Tree, changed: Sequence[str]) -> str:
    """A commit message's last line, which spares `past_versions` the reading of two whole trees."""
    written = {path: tree[path] for path in changed if path in tree}
    return _TRAILER + json.dumps(written) if len(written) <= _MOST_LISTED else ""


def past_versions(objects: Objects, head: str | None) -> set[tuple[str, str]]:
    """Each (path, blob id) that any commit up to `head` has held."""
    versions: set[tuple[str, str]] = set()
    commits = ancestors(objects, head)
    for name in commits:
        commit = objects.commit(name)
        last_line = commit.message.rstrip().rpartition("\n")[2]
        if last_line.startswith(_TRAILER):
            with contextlib.suppress(ValueError, AttributeError, TypeError):
                versions.update(json.loads(last_line[len(_TRAILER) :]).items())
                continue
        tree = objects.tree(name)
        parent = objects.tree(next((parent for parent in commit.parents if parent in commits), None))
        versions.update((path, tree[path]) for path in differing(tree, parent) if path in tree)
    return versions
