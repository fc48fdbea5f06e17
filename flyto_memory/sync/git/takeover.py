"""Takes over a memory folder that is a git clone of its own: its history, and the bases of its files."""

from __future__ import annotations

import os

from flyto_memory.core.errors import ConfigError, SyncError
from flyto_memory.core.names import is_stored
from flyto_memory.sync.commits.objects import is_plain
from flyto_memory.sync.engine.run import Engine
from flyto_memory.sync.engine.state import State
from flyto_memory.sync.git.remote import GitRemote

# Not in .flyto/, which people delete as a cache.
ASIDE = ".git-before-flyto"


def take_over_clone(engine: Engine) -> None:
    """Makes the clone's HEAD the base of its files, and moves its `.git` aside."""
    folder = engine.local.folder
    with engine.session() as (replica, remote):
        if not isinstance(remote, GitRemote):
            raise ConfigError("only a git remote can take over a clone")
        # A remote that cannot be reached must leave the clone as it is.
        remote.fetch()
        head = remote.fetch_from(os.path.join(folder.root, ".git"), "HEAD")
        files = replica.objects.tree(head).items()
        replica.state = State(joined=head is not None, shared=engine.target.shared, queued=head, inherited=head)
        replica.state.bases = {path: blob for path, blob in files if is_stored(path) and is_plain(blob)}
        aside = folder.join(ASIDE)
        if os.path.lexists(aside):
            raise SyncError(f"{aside} is in the way; move it out of the folder, then retry")
        with engine.local.locked():
            replica.save()
            os.replace(folder.join(".git"), aside)
