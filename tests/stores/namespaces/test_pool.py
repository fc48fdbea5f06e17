import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, strategies as st

from flyto_memory import (
    Add,
    Archive,
    ConfigError,
    Entry,
    LayeredStore,
    Namespaces,
    ReadOnly,
    UnsafePath,
    with_read_only,
)
from flyto_memory.core.names import check_portable, fold
from flyto_memory.stores.namespaces.paths import MEMORIES, folders_of, name_of

LOOKALIKES = [
    *("acme", "Acme", "ACME", "acme2", "acme/user", "acme/user/1", "acme-user", "acme_user", "acme%2fuser"),
    *("acme/@memory", "acme/.archive", "acme/.flyto", "acme.", "acme ", "caf\u00e9", "cafe\u0301", "東京", "大阪"),
    *("con", "%63on", "C:", "~", "a" * 120 + "/b", "a" * 120 + "b", "a" * 120 + "+/b", "É" * 100),
]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def namespaces(root):
    with Namespaces(root, max_open=3) as namespaces:
        yield namespaces


def files_holding(root, word):
    return [path for path in root.rglob("*") if path.is_file() and word in path.read_bytes().lower()]


def test_no_name_reaches_another(namespaces):
    for number, name in enumerate(LOOKALIKES):
        namespaces.store(name).save(Entry("Plan", content=f"refunds {number}"))
    for number, name in enumerate(LOOKALIKES):
        store = namespaces.store(name)
        assert [entry.content.strip() for entry in store.list()] == [f"refunds {number}"]
        assert [match.entry for match in store.search("refunds")] == store.list()
    assert namespaces.names() == sorted(LOOKALIKES)
    assert namespaces.names(under="acme/user") == ["acme/user", "acme/user/1"]


def test_a_path_does_not_lead_to_a_neighbour(namespaces):
    namespaces.store("acme/user").save(Entry("Plan"))
    parent = namespaces.store("acme")
    parent.save(Entry("Own"))
    for path in ("user/@memory/plan.md", "../user/@memory/plan.md"):
        assert parent.get(path) is None
        assert not parent.delete(path)
    with pytest.raises(UnsafePath):
        parent.save(Entry("Plan", path="../user/@memory/plan.md"))


parts = st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="/\\"), min_size=1, max_size=16)


@given(st.lists(parts.filter(lambda part: part not in (".", "..")), min_size=1, max_size=3).map("/".join))
def test_a_folder_is_portable_and_gives_its_name_back(name):
    folders = folders_of(name)
    path = "/".join(folders)
    check_portable(path)
    assert (name_of(folders), fold(path)) == (name, path)
    assert MEMORIES not in folders


def test_the_layout_stays_as_released():
    assert folders_of("tenant/Acme Inc./user-42/nul") == ["tenant", "%41cme%20%49nc%2e", "user-42", "%6eul"]


@pytest.mark.parametrize("name", ["", "/a", "a/", "a//b", "..", "a/../b", ".", "a\\b", "a\0", "\ud800", "x" * 201, 7])
def test_a_bad_name_is_refused(namespaces, root, name):
    for call in (namespaces.store, namespaces.clear):
        with pytest.raises(UnsafePath, match="namespace"):
            call(name)
    assert list(root.iterdir()) == []


def test_reading_or_clearing_an_unknown_name_creates_nothing(namespaces, root):
    store = namespaces.store("nobody")
    assert (store.list(), store.find_relevant("refunds"), namespaces.clear("nobody")) == ([], [], 0)
    assert list(root.iterdir()) == []
    assert stat.S_IMODE(root.stat().st_mode) == 0o700


def test_clear_leaves_no_trace_and_spares_the_neighbours(namespaces, root):
    others = ["acme", "acme/User", "acme/user/1", "acme/user2"]
    for name in others:
        namespaces.store(name).save(Entry("Kept"))
    store = namespaces.store("acme/user")
    store.apply([Add(Entry("Zebra live", content="zebra")), Add(Entry("Zebra old")), Archive("Zebra old")], key="k")
    store.apply([Add(Entry("Zebra undone", content="zebra"))], key="undone")
    store.save(Entry("Zebra undone", content="zebra again"))
    (store.dir / "zebra-undone.md").unlink()
    (store.dir / "huge.md").write_text("zebra " * 200_000)
    (store.dir / "MEMORY.md").write_text("My zebra notes\n" + (store.dir / "MEMORY.md").read_text())
    assert store.find_relevant("zebra live")

    assert namespaces.clear("acme/user") == 3
    assert files_holding(root, b"zebra") == []
    assert (store.list(), store.list(archived=True), store.history()) == ([], [], [])
    assert namespaces.names() == others
    store.save(Entry("Fresh"))
    assert [entry.name for entry in store.list()] == ["Fresh"]


def test_each_name_may_have_its_own_options(root):
    with Namespaces(root, options_for=lambda name: [with_read_only()] * (name == "frozen")) as namespaces:
        namespaces.store("open").save(Entry("Plan"))
        with pytest.raises(ReadOnly):
            namespaces.store("frozen").save(Entry("Plan"))
        with pytest.raises(ReadOnly):
            namespaces.clear("frozen")


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts descriptors in /proc")
def test_open_stores_are_bounded_even_when_the_caller_keeps_them_all(namespaces, root):
    def open_indexes():
        links = (os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))
        return sum(link.startswith(str(root)) and link.endswith("index.sqlite") for link in links)

    def use(number):
        store = kept[number % len(kept)]
        name = store.save(Entry(f"Refund {number}")).entry.name
        return name in [match.entry.name for match in store.search("refund")]

    kept = [namespaces.store(f"user-{number}") for number in range(10)]
    with ThreadPoolExecutor(5) as pool:
        assert all(pool.map(use, range(30)))
    assert [len(store.list()) for store in kept] == [3] * 10
    assert open_indexes() == 3
    assert all(LayeredStore(store).search("refund") for store in kept)
    assert open_indexes() == 3
    assert namespaces.store("user-0") is kept[0]
    namespaces.close()
    assert open_indexes() == 0


def test_bad_settings_are_refused_at_once(root, tmp_path):
    with pytest.raises(ConfigError, match="max_open"):
        Namespaces(root, max_open=0)
    with pytest.raises(ConfigError, match="not an option"):
        Namespaces(root, 12)
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="is a file"):
        Namespaces(tmp_path / "file")


@pytest.mark.parametrize("options_for", [[with_read_only()], lambda name: with_read_only(), lambda name: None])
def test_options_for_must_be_a_function_that_gives_a_list(root, options_for):
    with pytest.raises(ConfigError, match="options_for"):
        Namespaces(root, options_for=options_for).store("acme")
