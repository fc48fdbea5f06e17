"""The inbox of a project with too many memories to look through while a person waits."""

import re
import threading

from flyto_memory.workspace.browse import lookout
from tests.web.client import item


def test_it_answers_during_a_look_and_drops_what_was_settled_since(client, world, monkeypatch):
    go, threads, real = threading.Event(), [], lookout.findings

    def findings(workspace, layer):
        threads.append(threading.current_thread())
        assert go.wait(60)
        return real(workspace, layer)

    def finished():
        for thread in [*threading.enumerate()]:
            if thread.name == "lookout":
                thread.join()
        return client.get("inbox").text

    monkeypatch.setattr(lookout, "MOST_AT_ONCE", 3)
    monkeypatch.setattr(lookout, "findings", findings)
    for _ in range(2):
        text = client.get("inbox").text
        assert "Looking through" in text and "Nothing needs you" not in text
    go.set()
    text = finished()
    assert "Staging dashboards" in text and "Provider sandbox limits" in text
    client.post("inbox", do="archive", item=item(world.get("Staging dashboards")))
    text = client.post("inbox", do="dismiss", mark=re.search(r'name="mark" value="([^"]*sandbox.*?)"', text)[1]).text
    assert "Staging dashboards" not in text and "Provider sandbox limits" not in text
    assert len(set(threads)) == 1
    world.save("Has no cues")
    client.post("inbox", do="look-again")
    assert "Has no cues" in finished()
