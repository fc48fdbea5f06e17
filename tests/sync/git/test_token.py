"""Logins over HTTP, against a mock forge."""

import pytest

from flyto_memory import Entry, FileStore, GitSyncAdapter, SyncError, with_sync
from tests.sync.git.forge import basic, forge, script
from tests.sync.machines import clone_with, git, note

TOKEN = "opensesame"
AS_GITHUB = basic("x-access-token", TOKEN)
AS_BEARER = f"Bearer {TOKEN}"


def test_a_forge_that_takes_only_basic_gets_the_token_so_at_once(machine, bare_remote, home):
    with forge(bare_remote, AS_GITHUB) as (url, refused):
        one = machine("one", remote=url, token=TOKEN)
        one.write("a.md", note("a"))
        assert one.sync().pushed == ("a.md",)
    assert refused == []
    assert not any(AS_GITHUB[6:].encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_the_user_name_in_the_url_goes_with_the_token(machine, bare_remote):
    with forge(bare_remote, basic("x-token-auth", TOKEN)) as (url, _):
        one = machine("one", remote=url.replace("://", "://x-token-auth@"), token=TOKEN)
        one.write("a.md", note("a"))
        assert one.sync().pushed == ("a.md",)


@pytest.mark.parametrize("how", [*({"refusal": status} for status in (401, 404, 302, 200)), {"public": True}], ids=str)
def test_a_bearer_server_turns_a_folder_away_only_once(machine, bare_remote, how):
    with forge(bare_remote, AS_BEARER, **how) as (url, refused):
        for name in "ab":
            one = machine("one", remote=url, token=TOKEN)
            one.write(f"{name}.md", note(name))
            assert one.sync().pushed == (f"{name}.md",)
            assert set(refused) == ({AS_GITHUB} if name == "a" else set())
            refused.clear()


@pytest.mark.parametrize("login", [AS_GITHUB, AS_BEARER])
def test_a_wrong_name_is_not_blamed_on_a_good_token(machine, bare_remote, login):
    with forge(bare_remote, login) as (url, _), pytest.raises(SyncError, match="not a git repository"):
        machine("one", remote=url + "x", token=TOKEN).sync()


@pytest.mark.parametrize("where", ["GIT_ASKPASS", "core.askPass"])
def test_the_users_askpass_program_supplies_the_login(machine, bare_remote, tmp_path, monkeypatch, where):
    asker = script(tmp_path / "ask", f'case "$1" in Username*) echo me;; *) echo {TOKEN};; esac')
    if where == "GIT_ASKPASS":
        monkeypatch.setenv(where, str(asker))
    else:
        git(tmp_path, "config", "--global", where, asker)
    with forge(bare_remote, basic("me", TOKEN)) as (url, _):
        one = machine("one", remote=url)
        one.write("a.md", note("a"))
        assert one.sync().pushed == ("a.md",)
        with pytest.raises(SyncError, match="refused the token"):
            machine("two", remote=url, token="expired").sync()


@pytest.mark.parametrize(("host", "pushed"), [("127.0.0.1", True), ("localhost", False)])
def test_the_token_follows_a_pushurl_only_on_its_own_host(bare_remote, tmp_path, folder, monkeypatch, host, pushed):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    project = clone_with(bare_remote, tmp_path / "project", {"main.py": "pass"})
    with forge(bare_remote, "nobody", public=True) as (mirror, _), forge(bare_remote, AS_GITHUB) as (url, refused):
        git(project, "config", "remote.origin.url", mirror)
        git(project, "config", "remote.origin.pushurl", url.replace("127.0.0.1", host))
        with FileStore(folder, with_sync(GitSyncAdapter.embedded(project, token=TOKEN))) as store:
            assert store.save(Entry("Plan", content="text")).pushed == pushed
    assert set(refused) == (set() if pushed else {None})
