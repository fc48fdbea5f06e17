"""The inbox, activity, history, trying a prompt, and sync."""

import pytest

from flyto_memory import Entry
from tests.web.world import SECRET


def card(tab, words):
    return tab.page.locator("[data-row]").filter(has_text=words).first


def test_an_agents_changes_are_approved_and_rejected(visit, world):
    world.save("Queue order", "Invoices go first now.", agent="codex")
    world.save("Retry budget", "Three tries.", agent="claude-code")
    tab = visit()
    assert "2" in tab.text(".count.alert")
    tab.press("g", "i")
    tab.audit()
    tab.click("Reject", card(tab, "Invoices go first now."))
    assert "noon" in world.get("Queue order").content
    tab.click("Undo")
    assert world.get("Queue order").content == "Invoices go first now."
    tab.click("Approve these 2")
    tab.go("inbox?tab=changes")
    assert "Nothing needs you" in tab.text() and world.get("Retry budget")


def test_proposals_are_accepted_declined_and_made(visit, world):
    world.join_team()
    world.receive_proposal("Good idea")
    world.receive_proposal("Bad idea")
    tab = visit("inbox?tab=proposals")
    tab.click("Check for proposals")
    tab.audit()
    tab.click("Accept", card(tab, "Good idea"))
    tab.fill("The reason to decline", "Not for us")
    tab.press("Enter")
    assert "Declined" in tab.text("[role=status]")
    tab.go("?layer=team")
    assert sorted(tab.names()) == ["Good idea", "Release days"]
    tab.go()
    tab.page.get_by_label("Select Small commits").check()
    tab.click("Propose to team…")
    tab.click("Propose")
    tab.go("inbox?tab=proposals")
    assert "Small commits" in tab.text() and "is open" in tab.text()


@pytest.mark.parametrize("choice, hour", [("Take the other side’s", "11:00"), ("Settle with this text", "12:30")])
def test_a_conflict_is_shown_side_by_side_and_settled(visit, world, choice, hour):
    world.join_remote()
    world.clash()
    tab = visit("inbox?tab=conflicts")
    mine, theirs = tab.page.locator(".pair", has_text="The bank closes").locator(".line").all_inner_texts()
    assert "13:00" in mine and "11:00" in theirs
    tab.page.get_by_text("Write the merged text yourself").click()
    tab.fill("The merged text of queue-order.md", "---\nname: Queue order\n---\nIt closes at 12:30.\n")
    if hour == "11:00":
        tab.audit()
    tab.click(choice)
    assert "Nothing needs you" in tab.text()
    with world.other_machine() as other:
        text = other.get("Queue order").content
    assert text == world.get("Queue order").content and hour in text and "13:00" not in text


@pytest.mark.parametrize("is_secret", [True, False])
def test_a_held_file_is_mended_or_allowed_and_then_synced(visit, world, is_secret):
    world.join_remote()
    world.hold_secret()
    tab = visit("inbox?tab=held")
    assert SECRET not in tab.page.content()
    if is_secret:
        tab.audit()
        tab.click("Edit the file")
        tab.click("Show it and edit")
        tab.audit()
        tab.page.fill("textarea", tab.page.input_value("textarea").replace(SECRET, "the vault"))
        tab.click("Save")
    else:
        tab.click("Not a secret: let it sync")
    tab.press("g", "s")
    assert "1 to send" in tab.text()
    tab.click("Sync now")
    assert "1 went out" in tab.text("[role=status]")


def test_tidys_findings_are_acted_on_or_dismissed(visit, world):
    (world.checkout / "billing" / "schedule.py").write_text("JOBS = ['invoices', 'refunds']\n")
    world.save("small-commits", description="One purpose for each commit", recall_when=["commit"])
    tab = visit("inbox?tab=findings")
    tab.page.get_by_text("Compare with").click()
    assert "hard to revert" in tab.text(".diff")
    tab.click("Archive the other")
    tab.click("Still true", card(tab, "Queue order"))
    assert "Cited code has moved" not in tab.text()
    tab.click("Dismiss", card(tab, "Provider sandbox limits"))
    tab.click("Add cues", card(tab, "Staging dashboards"))
    tab.fill("Cues", "where are the graphs")
    tab.click("Save")
    assert "Nothing needs you" in tab.text() and world.get("Staging dashboards").recall_when


def test_sync_brings_changes_in_and_says_when_it_fails(visit, world):
    world.join_remote()
    with world.other_machine() as other:
        other.save(Entry("From the laptop"))
    tab = visit("sync")
    tab.click("Sync now")
    assert world.get("From the laptop")
    (world.root / "remote.git").rename(world.root / "moved.git")
    tab.click("Sync now")
    assert tab.text("[role=alert]") and "failing" in tab.text()
    tab.audit()


def test_activity_has_charts_and_reasons_and_history_has_diffs(visit, world):
    world.work_for(5)
    tab = visit("activity?days=7")
    assert tab.text(".figures dd") == "45" and tab.page.locator("rect.characters").count() >= 5
    assert 'cue "' in tab.text(".events") and "chars" in tab.text(".events")
    tab.audit()
    world.save("Queue order", "Rewritten.")
    tab.press("g", "h")
    assert "Rewritten." in tab.text(".diff")
    tab.audit()


def test_a_miss_is_mended_with_a_cue(visit, world):
    tab, before = visit("try"), world.get("Staging dashboards")
    tab.press(*"where are the graphs", "Enter")
    assert "The agent gets nothing" in tab.text()
    tab.fill("Find the memory that should have come", "dashboards")
    tab.press("Enter")
    tab.page.get_by_text("Add a cue").first.click()
    tab.click("Add and try again")
    assert "gets 1 memory" in tab.text() and 'cue "where are the graphs"' in tab.text()
    assert world.get("Staging dashboards").updated == before.updated
    tab.audit()
    tab.go("try?kind=command&q=git+stash+pop")
    assert "held once" in tab.text() and "No git stash here" in tab.text()
    tab.go("try?kind=path&q=billing/schedule.py")
    assert "Queue order" in tab.text(".results")
    tab.go("activity?kind=shown")
    assert not tab.page.locator(".events").count()
