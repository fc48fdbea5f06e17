import pytest

from flyto_memory.folder.checkout import find_checkout, repository_of
from tests.sync.machines import git


@pytest.mark.parametrize(
    "text",
    [
        '[remote "origin"]\n\turl = host:a.git # the usual one\n',
        '[remote "origin"] ; ours\r\n\tURL=host:a.git;why\r\n',
        '[remote "origin"] url = "/srv/a #1;.git" # quoted\n',
        "[Remote.Origin]\nurl = host:a\\\n.git\n",
        '\ufeff[remote "origin"]\n#url = old\n; [remote "other"]\nmirror\nurl = C:\\\\repos\\\\a b\n',
        '[alias]\nx = "[remote \\"origin\\"] url = no"\n[remote "origin"]\nurl = yes\n[other "origin"]\nurl = no\n',
    ],
)
def test_a_remote_is_read_as_git_reads_it(tmp_path, text):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/HEAD").touch()
    (tmp_path / ".git/config").write_bytes(text.encode())
    expected = git(tmp_path, "config", "--file=.git/config", "remote.origin.url")
    assert find_checkout(tmp_path).remotes() == {"origin": expected}


def test_every_address_of_a_repository_names_the_same_one():
    forms = ("https://me:pw@Forge.invalid/a/b.git/", "git@forge.invalid:a/b", "ssh://git@forge.invalid:2222/a/b.git")
    assert {repository_of(url, "/") for url in forms} == {"forge.invalid/a/b"}
