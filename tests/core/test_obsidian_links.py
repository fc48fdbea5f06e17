import pytest

from flyto_memory import Entry, Rename, Supersede
from flyto_memory.core.markdown.links import find_links

LINKS = "| [[billing\\|bills]] | [[billing#Dates\\|when]] |\n![[chart.PNG|300]] [[spec.pdf#page=2]] [[Invoicing]]"


@pytest.fixture
def vault(store):
    store.save(Entry("Map", content=LINKS))
    (store.dir / "billing.md").write_text("---\naliases:\n  - Invoicing\n---\nMonthly.\n")
    return store


def test_the_escaped_bar_of_a_table_is_no_part_of_the_target():
    assert [link.target for link in find_links("[[a\\|b]] ![[c d\\|9]] [[e\\f]]")] == ["a", "c d", "e\\f"]


def test_doctor_calls_only_the_missing_note_dead(vault, run):
    vault.save(Entry("Other", content="[[gone\\|label]] [[v1.2]]"))
    dead = [line for line in run("--dir", vault.dir, "doctor").stdout.splitlines() if "leads nowhere" in line]
    assert [line.split("link to ")[1].split()[0] for line in dead] == ["gone", "v1.2"]


def test_table_links_follow_a_rename_and_an_alias_still_leads_there(vault):
    vault.apply([Rename("billing", "Fees")])
    assert vault.get("Map").content == LINKS.replace("billing", "Fees")
    assert vault.get("Invoicing").name == "Fees"


def test_a_link_to_an_alias_moves_to_the_successor(vault):
    vault.apply([Supersede("billing", Entry("Fees", content="Weekly."))])
    assert vault.get("Map").content.endswith("[[fees]]")
