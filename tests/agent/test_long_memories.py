import pytest

from flyto_memory import Conversation, FileStore
from flyto_memory.core.secrets import scan
from flyto_memory.core.secrets.stretch import LONG, masked_stretch
from flyto_memory.recall import ranking

FILLER = "The build goes on as it did before.\n"
KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n" * 50


@pytest.mark.parametrize("cut", range(-9000, 12_000, 1500))
def test_no_cut_shows_part_of_a_secret(cut):
    start = len(half := FILLER * 1000) + cut
    text = f"{half}{KEY}-----END PRIVATE KEY-----\n{half}"
    assert len(text) > LONG
    shown = masked_stretch(text, start, start + 500, scan.mask)
    assert "MIIE" not in shown and "8cKj" not in shown


def test_recall_masks_only_what_it_shows_of_a_long_memory(folder, token, monkeypatch):
    fact = f"The walrus migration needs {token} in staging.\n"
    (folder / "log.md").write_text(f"---\nname: Walrus migration\n---\n{FILLER * 9000}{fact}{FILLER * 9000}")
    (folder / "plain.md").write_text(f"{FILLER * 9000}The heron rollout waits for Tuesday.\n{FILLER * 9000}")
    sizes, find_secrets = [], scan.find_secrets
    monkeypatch.setattr(scan, "find_secrets", lambda text, *rest: sizes.append(len(text)) or find_secrets(text, *rest))
    with FileStore(folder) as store:
        assert "walrus migration needs [secret hidden" in store.search("walrus migration staging")[0].excerpt
        assert "heron rollout waits for Tuesday" in Conversation(store).context("when is the heron rollout")
    assert max(sizes) < LONG


def test_a_long_memory_ranks_as_it_would_word_by_word(store, folder, monkeypatch):
    (folder / "near.md").write_text(f"{FILLER * 9000}heron heron rollout\n{FILLER}")
    (folder / "far.md").write_text(f"heron heron\n{FILLER * 9001}rollout")
    found = store.search("heron rollout build")
    monkeypatch.setattr(ranking, "_LONG", 10**9)
    assert [match.entry.path for match in found] == ["near.md", "far.md"]
    assert found == store.search("heron rollout build")
