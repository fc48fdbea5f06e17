import errno
import os

import pytest

from flyto_memory.workspace.background import queue
from tests.background import wait_until_idle

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no posix_spawn")


def test_a_failed_start_blocks_no_later_one_and_a_python_without_setsid_has_a_worker(folder, monkeypatch):
    errors = [NotImplementedError("setsid unavailable on this platform"), OSError(errno.EAGAIN, "no more processes")]

    def spawn(*arguments, **options):
        raise errors.pop()

    monkeypatch.setattr(os, "posix_spawn", spawn)
    (folder / "one.md").write_text("First.")
    queue.request(str(folder), "index")
    queue.request(str(folder), "index")
    assert errors == []
    wait_until_idle(folder)
    assert (folder / ".flyto/index.sqlite").exists()
