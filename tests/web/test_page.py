"""The routes and their guards, with no browser. `make test-ui` drives the screens themselves."""

import contextlib
import html
import http.client
import re
import signal
import socket
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

import pytest

from flyto_memory import Entry
from flyto_memory.web.markdown import to_html
from flyto_memory.workspace.browse.drafts import FIELDS, carry_over, draft_of
from tests.web.client import TOKEN, item, names
from tests.web.world import SECRET

MEMORY = "m/project/queue-order.md"
SCREENS = ["", "?q=refund", "?state=archived&sort=used", "new", "inbox", "activity", "history", "sync"]
SCREENS += ["m/project/MEMORY.md", "m/user/MEMORY.md?view=file"]
SCREENS += ["try?q=refunds+run+late", "try?kind=command&q=git+stash", "/the-token/projects?q=refund"]
SCREENS += [f"{MEMORY}?view={view}" for view in ("", "history", "edit", "rename", "file")]


def test_a_request_needs_the_token_our_host_and_our_origin(client, world):
    archive = {"do": "archive", "item": item(world.get("Queue order"))}
    others = (None, "null", "http://127.0.0.1:8401", "https://127.0.0.1:8400", "http://localhost:8400")
    refused = [
        *(client.get(path) for path in ("/", "/static/page.css", "/the-toke/", "/the-token2/", "/%C3%A9/")),
        *(client.get("", host=host) for host in (None, "other.invalid:8400", "127.0.0.1", "127.0.0.1:8400.invalid")),
        client.get("", origin="http://other.invalid"),
        *(client.post("", origin=origin, **archive) for origin in others),
    ]
    assert {reply.status for reply in refused} == {403}
    assert not any(TOKEN in reply.text or "Queue" in reply.text for reply in refused)
    assert world.get("Queue order")
    assert client.get("", host="localhost:8400").status == 200
    assert "Archived" in client.post("", **archive).text
    assert world.get("Queue order") is None


def test_the_address_for_the_browser_works_once(client):
    address = f"/{client.app.ticket}/"
    assert client.get(address).headers["location"] == f"/{TOKEN}/"
    assert client.get(address).status == 403


def test_every_reply_has_the_content_policy(client):
    for reply in map(client.get, ("", "nowhere", "/", f"/{TOKEN}/static/page.js")):
        assert reply.headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in reply.headers["content-security-policy"]


def test_a_get_changes_nothing_and_shows_no_secret(client, world, home, jobs):
    def files():
        found = (path for path in home.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in found if not re.search(r"index|lock", path.name)}

    world.join_remote()
    world.configure("sync", pull="always")
    text = (world.folder / "queue-order.md").read_text().replace("before invoices", f"with {SECRET}")
    (world.folder / "queue-order.md").write_text(f"{text}\n{SECRET}\n")
    (world.folder / f"{SECRET}.md").write_text("A refund note whose file has a secret for a name.")
    asking = urlencode({"do": "delete", "sure": "yes", "item": item(world.get("Queue order"))})
    jobs.clear()
    before = files()
    for address in (*SCREENS, f"?{asking}"):
        reply = client.get(address)
        assert (reply.status, SECRET[4:20] in reply.text) == (200, False), address
    assert (files(), jobs) == (before, [])
    assert SECRET in client.get(f"{MEMORY}?reveal=1").text
    assert "secret for a name" in client.get(re.search(r'href="([^"]*\.key/\w+)"', client.get("").text)[1]).text


@pytest.mark.parametrize("path", ["project/../../config.toml", "project/.flyto/lock", "project/%00.md", "no/a.md"])
def test_only_stored_files_can_be_read(client, path):
    assert {client.get(f"m/{path}{query}").status for query in ("", "?view=file")} <= {404, 422}


def test_bad_input_gets_a_page_that_says_so(client):
    assert {client.get(a).status for a in ("nowhere", "m/project/gone.md", f"/{TOKEN}/p/no/", "?layer=no")} == {404}
    odd = ("?page=-1&days=x&sort=no&q=%22%00%ff", "?page=9999&days=-99999", "activity?days=99999", "try?kind=no&q=%00")
    assert {client.get(address).status for address in (*odd, "inbox?tab=no&page=7", "history?page=7")} == {200}
    for action in ("", "archive", "undo", "save", "save-file", "approve", "settle-local", "allow", "dismiss", "sync"):
        reply = client.post("", do=action)
        assert reply.status in (409, 422) and 'role="alert"' in reply.text, action


def test_broken_settings_are_told_and_mended_ones_are_used(client, home):
    (config := home / ".flyto" / "config.toml").write_text("[store\n")
    assert "config.toml" in client.get("").text
    config.write_text("[store]\nread_only = true\n")
    assert "read-only" in client.post("new", do="create", name="New").text


def test_the_list_follows_its_filters_and_the_files(client, world):
    assert names(client.get(""))[:2] == ["Money is integer cents", "Queue order"]
    assert names(client.get("?tag=git&days=7")) == names(client.get("?tag=git&q=commit+stash&days=7")) != []
    assert names(client.get("?layer=user")) == ["Prefers short answers"]
    assert names(client.get("?source=import&days=-30")) == ["Provider sandbox limits"]
    (world.folder / "by-hand.md").write_text("---\nname: By hand\nexpires: 2001-01-01\n---\nOld.\n")
    assert names(client.get("?state=expired")) == ["By hand"]
    assert "By hand" not in names(client.get(""))


def test_a_selection_spans_layers_and_is_refused_whole_if_one_has_changed(client, world):
    items = [item(world.get("Queue order")), item(world.get("Prefers short answers"), "user")]
    done = client.post("", do="archive", item=items)
    assert sorted(names(client.get("?state=archived"))) == ["Prefers short answers", "Queue order"]
    client.post("", do="undo", batch=re.findall(r'name="batch" value="(.*?)"', done.text))
    world.save("Prefers short answers", "Changed since")
    assert client.post("", do="delete", sure="yes", item=items).status == 409
    assert world.get("Queue order") and world.get("Prefers short answers")


def test_an_edit_changes_only_the_lines_that_it_must(client, world):
    path = world.folder / "odd.md"
    path.write_bytes(b'---\r\nname: odd\r\ntags: ["a, b"]\r\nmine: kept\r\n---\r\n\r\nText.\r\n')
    before, entry = path.read_bytes(), world.get("odd")
    form = {key: text.replace("\n", "\r\n") for key, text in draft_of(entry).items()}
    client.post("m/project/odd.md?view=edit", do="save", revision=entry.revision, **form)
    assert path.read_bytes() == before
    client.post("m/project/odd.md?view=edit", do="save", revision=entry.revision, **{**form, "commands": "make"})
    assert set(before.splitlines(True)) < set(path.read_bytes().splitlines(True))
    assert world.get("odd").commands == ("make",)


def test_an_edit_of_a_memory_that_has_gone_keeps_the_text(client, world):
    entry = world.get("Queue order")
    (world.folder / entry.path).unlink()
    form = {**draft_of(entry), "content": "My <words>"}
    reply = client.post(f"{MEMORY}?view=edit", do="save", revision=entry.revision, **form)
    assert reply.status == 422 and html.escape("My <words>") in reply.text
    client.post(f"{MEMORY}?view=edit", do="create", **form)
    assert world.get("Queue order").content == "My <words>"


def test_a_draft_takes_in_a_newer_change_and_keeps_its_own_words_in_a_clash():
    base = draft_of(Entry("n", description="old", content="one\ntwo\nthree"))
    mine = {**base, "description": "mine", "content": "ONE\ntwo\nthree"}
    newer = {**base, "description": "theirs", "content": "one\ntwo\nTHREE", "tags": "new"}
    merged, clashes = carry_over(base, mine, newer)
    assert (merged, clashes) == ({**mine, "content": "ONE\ntwo\nTHREE", "tags": "new"}, ["description"])
    assert tuple(merged) == FIELDS


def test_an_approval_covers_only_the_text_that_was_shown(client, world):
    world.save("Queue order", "First", agent="codex")
    (shown,) = re.findall(r'name="id" value="(\w+)"', client.get("inbox?tab=changes").text)
    world.save("Queue order", "Second\u2060", agent="codex")
    reply = client.post("inbox?tab=changes", do="approve", id=shown)
    assert reply.status == 409 and "Second‹U+2060›" in reply.text


def test_markdown_links_only_to_memories_and_outside_pages():
    text = "[a](javascript:x) [b](../sync) [c](//h.invalid) ![d](https://h.invalid/i.png) <b>e</b> [f](data:image/png,)"
    assert not re.search("<a|<img|<b", to_html(text, "a.md", lambda link: None))
    linked = to_html("[[One|words]] [x](../two%20b.md#part) `[[code]]`", "in/a.md", lambda link: f"/{link.target}")
    assert re.findall('href="(.*?)">(.*?)<', linked) == [("/One", "words"), ("/two b.md", "x")]


def test_the_command_serves_on_loopback_until_it_is_interrupted(world, run):
    command = [sys.executable, "-m", "flyto_memory", "ui", "--no-browser"]
    with subprocess.Popen(command, cwd=world.checkout, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = urlsplit(process.stdout.readline().strip())
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", address.port)) as connection:
                connection.request("GET", f"{address.path}p/{world.listed.id}/")
                assert address.hostname == "127.0.0.1" and b"Queue order" in connection.getresponse().read()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in run("ui", "--no-browser", "--port", taken.getsockname()[1], code=1).stderr


def test_a_description_stays_one_line(client, world):
    client.post("new", do="create", name="Wrapped", description="First half\r\n\r\nsecond half\r\n")
    assert world.get("Wrapped").description == "First half second half"
