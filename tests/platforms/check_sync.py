"""A save is pushed in the background, and reaches another machine."""

import os
import subprocess

from tests.background import wait_until_idle


def test_each_save_is_pushed_in_the_background(run, folder, tmp_path):
    remote = tmp_path / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    run("--dir", folder, "sync", "init", remote)
    for name in ("first", "second"):
        run("--dir", folder, "save", name, f"The {name} fact.")
        wait_until_idle(folder)
        assert f"The {name} fact." in subprocess.check_output(
            ["git", "-C", remote, "show", f"main:{name}.md"], text=True
        )
    other = tmp_path / "other"
    run("--dir", other, "sync", "init", remote, env={"FLYTO_HOME": str(tmp_path / "other-home")})
    assert {"first.md", "second.md"} <= set(os.listdir(other))
