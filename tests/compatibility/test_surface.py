import flyto_memory
from tests.compatibility.surface import PINNED, surface


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def test_nothing_that_was_released_has_gone_or_changed():
    assert sorted(pinned() - surface()) == []


def test_nothing_became_public_unnoticed():
    assert sorted(surface() - pinned()) == [], "if this is to stay for ever, run python -m tests.compatibility.surface"


def test_the_lazy_names_are_the_declared_ones():
    assert sorted(" ".join(flyto_memory._MODULES.values()).split()) == sorted(flyto_memory.__all__)
