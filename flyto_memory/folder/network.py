"""Tells whether a folder is on another machine's disk, where neither shared memory nor change events work."""

from __future__ import annotations

import contextlib
import os
import sys

_MOUNTS = "/proc/self/mountinfo"
# A virtual machine's shared folder counts too. So does every "fuse." type, such as sshfs and rclone.
_REMOTE_TYPES = (
    *("nfs", "cifs", "smb", "ceph", "afs", "coda", "ncpfs", "lustre", "gpfs", "beegfs", "gfs2", "ocfs2", "wekafs"),
    *("9p", "drvfs", "virtiofs", "vboxsf", "prl_fs", "fakeowner", "fuse."),
)


def is_on_network(path: str) -> bool:
    """`path` is a real path, in which Windows spells out a mapped drive's server. False when there is no telling."""
    if sys.platform == "win32":
        drive = os.path.splitdrive(path)[0]
        return drive.startswith("\\\\") and not drive.endswith((":", "}"))
    with contextlib.suppress(OSError):
        device = os.stat(path).st_dev
        if sys.platform == "darwin":
            return device != os.stat("/Users").st_dev and not _is_local_on_macos(path)
        number = f"{os.major(device)}:{os.minor(device)}"
        with open(_MOUNTS, "rb") as mounts:
            for line in map(os.fsdecode, mounts):
                if line.split(" ", 3)[2] == number:
                    kind = line.partition(" - ")[2].partition(" ")[0]
                    return kind == "fuse" or kind.startswith(_REMOTE_TYPES)
    return False


def _is_local_on_macos(path: str) -> bool:
    import subprocess

    # With -l, df lists a path's file system only if it is local; a heading comes first.
    listing = subprocess.run(["/bin/df", "-l", path], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return len(listing.stdout.splitlines()) > 1
