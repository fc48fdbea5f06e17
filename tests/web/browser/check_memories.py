"""The list, one memory, and the forms that change it."""

from tests.web.world import SECRET, World

MEMORY = "m/project/queue-order.md"


def test_search_and_filters_survive_a_reload(visit):
    tab = visit()
    tab.audit()
    tab.press("/", *"refund", "Enter")
    assert tab.names()[0] == "Queue order"
    tab.audit()
    tab.click("Clear")
    with tab.page.expect_navigation():
        tab.page.get_by_label("Any tag").select_option("git")
    tab.page.reload()
    assert tab.page.url.endswith("/?tag=git") and tab.names() == ["No git stash here", "Small commits"]
    tab.go("?q=zzzzzz")
    assert "No memory fits" in tab.text()


def test_a_selection_is_archived_by_keyboard_undone_and_erased(visit, world):
    tab = visit("?tag=git")
    for key in "jxjx":
        tab.page.keyboard.press(key)
    assert "2 selected" in tab.text()
    tab.audit()
    tab.click("Archive")
    assert world.get("Small commits") is None
    tab.press("z")
    assert len(tab.names()) == 2
    tab.page.get_by_label("Select all on this page").check()
    tab.click("Delete…")
    tab.audit()
    assert world.get("Small commits")
    tab.click("Erase for good")
    assert not (world.folder / "small-commits.md").exists() and world.get("No git stash here") is None


def test_a_memory_shows_its_links_triggers_evidence_authors_and_history(visit, world):
    world.save("Queue order", world.get("Queue order").content.replace("noon", "midday"), agent="codex")
    (world.checkout / "billing" / "schedule.py").unlink()
    tab = visit(MEMORY)
    tab.audit()
    assert tab.text(".prose strong") == "midday UTC"
    assert all(words in tab.text("aside") for words in ("refunds run late", "gone", "codex", "Linked from"))
    tab.click("History", tab.page.locator("article"))
    assert "midday" in tab.page.locator(".diff ins").all_inner_texts()
    tab.audit()
    tab.click("Undo change 2")
    assert "noon" in world.get("Queue order").content
    tab.click("Memory")
    tab.click("Idempotency keys", tab.page.locator(".prose"))
    assert tab.text("h1") == "Idempotency keys"


def test_a_memory_is_created_edited_renamed_pinned_promoted_archived_and_restored(visit, world):
    def choose(action):
        tab.page.get_by_label("More actions").click()
        tab.click(action)

    tab = visit()
    tab.press("n")
    tab.audit()
    tab.fill("Name", "Größe / 大小?")
    tab.fill("Text", "First.")
    tab.press("Control+Enter")
    tab.press("e")
    tab.fill("Text", "Second.\n\nMore.")
    tab.fill("Cues", "how big\nwhat size")
    tab.click("Save")
    choose("Rename…")
    tab.audit()
    tab.fill("New name", "Sizes")
    tab.press("Enter")
    saved = world.get("Sizes")
    assert (saved.content, saved.recall_when) == ("Second.\n\nMore.", ("how big", "what size"))
    tab.click("Pin")
    assert world.get("Sizes").pinned and world.get("Sizes").updated == saved.updated
    choose("Promote to user")
    assert "/m/user/sizes.md" in tab.page.url
    tab.click("Undo")
    assert "/m/project/sizes.md" in tab.page.url
    choose("Archive")
    assert world.get("Sizes") is None and "is archived" in tab.text()
    tab.click("Restore")
    assert world.get("Sizes").content == saved.content


def test_a_refused_save_keeps_the_text(visit, world):
    tab = visit("new")
    for name, text, reason in (("Key", f"\nUse {SECRET}", "secret"), ("Queue order", "</textarea>Mine", "Queue order")):
        tab.fill("Name", name)
        tab.fill("Text", text)
        tab.click("Save")
        assert reason in tab.text("[role=alert]") and (tab.value("Name"), tab.value("Text")) == (name, text)
    tab.audit()
    assert world.get("Key") is None and "Mine" not in world.get("Queue order").content


def test_an_edit_that_meets_a_newer_change_shows_both_and_loses_neither(visit, world):
    tab, text = visit(f"{MEMORY}?view=edit"), world.get("Queue order").content
    tab.fill("Text", text.replace("noon", "mine"))
    world.save("Queue order", text.replace("noon", "theirs") + "\n\nTheir ending.")
    tab.click("Save")
    assert "theirs" in tab.text(".diff") and "mine" in tab.text(".diff")
    assert "mine" not in world.get("Queue order").content
    tab.audit()
    tab.click("Save this version")
    assert world.get("Queue order").content == text.replace("noon", "mine") + "\n\nTheir ending."
    tab.go(f"{MEMORY}?view=history")
    assert "theirs" in tab.text()


def test_a_secret_is_masked_until_asked_for(visit, world):
    world.hold_secret()
    tab = visit("m/project/deploy-token.md")
    assert SECRET not in tab.page.content()
    tab.click("Edit")
    assert SECRET not in tab.page.content()
    tab.audit()
    tab.click("Show it and edit")
    assert SECRET in tab.value("Text")
    tab.go("m/project/deploy-token.md")
    tab.click("Show secrets")
    assert SECRET in tab.text()


def test_every_project_is_listed_and_searched(visit, world, tmp_path):
    World(tmp_path, "storefront").save("Basket totals", "A refund empties the basket.")
    tab = visit()
    tab.press("g", "p")
    assert tab.names() == ["billing-service", "storefront"]
    tab.audit()
    tab.press("/", *"refund", "Enter")
    assert {"Queue order", "Basket totals"} <= set(tab.names())
    tab.click("Basket totals")
    assert "storefront" in tab.text(".project")


def test_empty_and_missing_screens_say_what_to_do(visit, tmp_path, monkeypatch):
    monkeypatch.setenv("FLYTO_HOME", str(tmp_path / "new-home"))
    tab = visit(project=World(tmp_path, "new-project"))
    for screen, words in {
        "": "No memories yet",
        "history": "No changes on record",
        "?state=archived": "Nothing is archived",
        "inbox": "Nothing needs you",
        "activity": "No activity",
        "sync": "only on this machine",
        "m/project/gone.md": "may have been renamed",
    }.items():
        tab.go(screen)
        assert words in tab.text()
    tab.audit()
    tab.page.keyboard.press("?")
    assert tab.page.get_by_role("dialog").is_visible()
    tab.audit()


def test_it_works_with_no_script(visit, world):
    tab = visit(java_script_enabled=False)
    tab.page.get_by_label("Any type").select_option("reference")
    tab.click("Apply")
    tab.page.get_by_label("Select Staging dashboards").check()
    tab.click("Pin")
    assert len(tab.names()) == 2 and world.get("Staging dashboards").pinned


def test_a_fact_in_memory_md_is_written_found_and_read(visit):
    tab = visit()
    tab.click("MEMORY.md")
    tab.audit()
    tab.click("Edit")
    tab.page.fill("textarea", "## House rules\n\n- No deploys on a **Friday**. <img src=x onerror=alert(1)>\n")
    tab.click("Save")
    tab.go("?q=friday")
    tab.audit()
    tab.click("House rules")
    assert tab.text(".prose strong") == "Friday"
    tab.audit()
    tab.go(f"{MEMORY}?view=edit")
    tab.audit()
