"""Two projects never share a branch by accident."""

import pytest

from flyto_memory.folder.identity import Identity
from tests.cli.test_sync import flyto, remote, requests  # noqa: F401 - fixtures
from tests.sync.machines import clone_with, git

pytestmark = pytest.mark.usefixtures("requests")


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Makes a project with one memory on the named machine, and works there."""

    def enter(machine, name, origin=None, first_commit=None):
        root = tmp_path / machine / name
        git(tmp_path, "init", "-q", root)
        if origin:
            git(root, "remote", "add", "origin", origin)
        if first_commit:
            git(root, "commit", "-q", "--allow-empty", "-m", first_commit)
        monkeypatch.setenv("FLYTO_HOME", str(tmp_path / machine / "home"))
        monkeypatch.chdir(root)
        flyto("save", f"Of {machine} {name}", "text")

    return enter


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("laptop", "shop"), ("laptop", "blog")),
        (("laptop", "app", "git@forge.invalid:acme/shop"), ("desktop", "app", "git@forge.invalid:acme/blog")),
        (("laptop", "shop", None, "Start the shop"), ("desktop", "blog", None, "Start the blog")),
    ],
)
def test_a_second_project_is_stopped_and_offered_a_branch(enter, remote, first, second):  # noqa: F811
    enter(*first)
    flyto("sync", "init", remote)
    enter(*second)
    tip = git(remote, "rev-parse", "main")
    said = flyto("sync", "init", f"file://{remote}/", code=1).stderr
    assert all(words in said for words in ("another project", "shop", "--branch blog", "--yes"))
    assert git(remote, "rev-parse", "main") == tip and "has no remote" in flyto("sync", code=1).stderr
    assert "Pulled" not in flyto("sync", "init", remote, "--branch", "blog").stdout
    assert "Pulled 1" in flyto("sync", "init", remote, "--branch", "main", "--yes").stdout
    flyto("sync", "init", remote)


def test_the_same_project_a_plain_folder_and_an_agreed_guest_join_unasked(enter, remote, folder):  # noqa: F811
    enter("laptop", "shop", "https://me:opensesame@forge.invalid/Acme/shop.git")
    flyto("sync", "init", remote)
    enter("desktop", "work", "git@forge.invalid:acme/shop")
    assert "Pulled 1" in flyto("sync", "init", remote).stdout
    assert "Pulled 2" in flyto("--dir", folder, "sync", "init", remote).stdout
    assert "opensesame" not in git(remote, "log", "-p", "main")
    enter("laptop", "api", "git@forge.invalid:acme/api")
    flyto("sync", "init", remote, "--yes")
    enter("server", "api", "git@forge.invalid:acme/api")
    assert "Pulled 3" in flyto("sync", "init", remote).stdout


def test_a_damaged_record_stops_nobody(enter, remote, tmp_path):  # noqa: F811
    records = {"format": '{"version": 1}\n', "projects/a": "[", "projects/b": '{"name": 1, "remotes": "x"}'}
    clone_with(remote, tmp_path / "by-hand", {f".flyto-sync/{name}": text for name, text in records.items()})
    enter("laptop", "shop", "git@forge.invalid:acme/shop")
    assert "Pushed 1" in flyto("sync", "init", remote).stdout


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (Identity("shop", ("forge/me/shop",), ("root",)), True),
        (Identity("mine", ("forge/me/mine", "forge/acme/shop"), ()), True),
        (Identity("copy", ("disk:1",), ("root",)), True),
        (Identity("blog", ("forge/acme/blog",), ("root",)), False),
        (Identity("shop", ("forge/rival/shop",), ("another",)), False),
        (Identity("shop", (), ("another",)), None),
        (Identity("blog", (), ()), None),
    ],
    ids=["fork", "upstream", "local clone", "template", "namesake", "begun again", "not in git"],
)
def test_which_checkouts_are_one_project(other, same):
    shop = Identity("shop", ("forge/acme/shop",), ("root",))
    assert shop.is_same(other) is other.is_same(shop) is same
