"""Machines that sync through a real bare repository, for the tests of sync."""

import subprocess

import pytest

from flyto_memory import Entry, FileStore, GitSyncAdapter, SyncConfig, SyncError, with_sync
from flyto_memory.core.memory_md.block import hand_bytes
from flyto_memory.stores.inner import inner
from flyto_memory.sync.engine.resolution import list_conflicts, resolve
from flyto_memory.sync.engine.status import standing
from flyto_memory.sync.policy import Consent, Terms

# In two parts, so that no scanner takes this file for a leak.
SECRET = "ghp_" + "Zq8Lw3Xv7Rt1Ny5Kb9Md2Hf6Jc4Gs0PaEu"


def git(where, *arguments, input=None):
    done = subprocess.run(["git", "-C", where, *arguments], capture_output=True, input=input, check=True)
    return done.stdout.decode(errors="replace").strip()


def bare(path):
    subprocess.run(["git", "init", "-q", "--bare", "--template=", path], check=True)
    return path


def everything_in(repository):
    """The text of every object, reachable or not."""
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


def clone_with(remote, path, files):
    """A plain clone that has committed and pushed these files."""
    git(path.parent, "clone", "-q", remote, path)
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    git(path, "add", "-A")
    git(path, "commit", "-q", "-m", "By hand")
    git(path, "push", "-q", "origin", "HEAD:main")
    return path


def refuse_pushes(remote):
    hook = remote / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho the branch is frozen\nexit 1\n")
    hook.chmod(0o755)
    return hook


def note(body, *, description="About it", type="project"):
    return f"---\nname: Note\ndescription: {description}\ntype: {type}\n---\n{body}\n"


class Machine:
    """`store` never syncs by itself; `sync` does."""

    def __init__(self, folder, remote, *options, conflicts="merge", **adapter):
        self.folder = folder
        self.store = FileStore(folder, *options)
        config = SyncConfig(pull="never", conflicts=conflicts)
        self.synced = FileStore(folder, *options, with_sync(GitSyncAdapter(remote, **adapter), config))

    def engine(self, **consent):
        return inner(self.synced).driver.engine(Terms(Consent(**consent)))

    def sync(self, **consent):
        return self.engine(**consent).sync(push=True)

    def standing(self):
        return standing(self.engine())

    def conflicts(self):
        return list_conflicts(self.engine())

    def resolve(self, choice):
        resolve(self.engine(), [conflict.id for conflict in self.conflicts()], choice)

    def save(self, name, content="Some text", **fields):
        return self.store.save(Entry(name, description="About it", content=content, **fields))

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(text.encode() if isinstance(text, str) else text)

    def read(self, path):
        data = (self.folder / path).read_bytes()
        return (hand_bytes(data) if path == "MEMORY.md" else data).decode()

    def files(self):
        paths = (path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*.md") if path.is_file())
        return {path: self.read(path) for path in sorted(paths) if path != "MEMORY.md"}

    def close(self):
        self.store.close()
        self.synced.close()


def offline(side, remote):
    """A sync that cannot reach the remote."""
    away = remote.rename(remote.with_name("away"))
    with pytest.raises(SyncError):
        side.sync()
    away.rename(remote)
