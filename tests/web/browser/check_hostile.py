"""Memory text that tries to run, load or take over the page."""

import json
import socket

import pytest

BREAKOUT = "\"'></title></textarea></option></a><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}\u202e"
BODY = """{breakout}

<iframe src="{bait}"></iframe><link rel=stylesheet href="{bait}"><meta http-equiv=refresh content="0;url={bait}">
<form action="{bait}"><button id=theirs>Go</button></form><style>body {{ display: none }}</style><svg onload=alert(1)>

![image]({bait}/a.png) ![inline](data:image/png;base64,AAAA) [a](javascript:alert(1)) [b](JaVa&#x53;cript:alert(1))
[c](data:text/html,x) [d](vbscript:x) [e](?reveal=1) [f](../../sync) <javascript:alert(1)> [g][ref] [[{breakout}]]
[outside]({bait}/page "\\" onmouseover=alert(1)")

[ref]: javascript:alert(1)

```"><script>alert(1)</script>
code
```

| a | b |
|:-:|--:|
| <script>alert(1)</script> | {long} |
"""
FOREIGN = """[...document.querySelectorAll('body *')].filter(node =>
    node.matches('script, iframe, link, meta, style, object, main img, #theirs, [style]')
    || [...node.attributes].some(attribute => attribute.name.startsWith('on'))
).map(node => node.outerHTML)"""


def test_nothing_in_a_memory_runs_or_loads_on_any_screen(visit, world):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bait = f"http://127.0.0.1:{listener.getsockname()[1]}"
        body, quoted = BODY.format(breakout=BREAKOUT, bait=bait, long="x" * 500), json.dumps(BREAKOUT)
        header = [
            f"name: {json.dumps('Hostile ' + BREAKOUT)}",
            *(f"{key}: {quoted}" for key in ("description", "source")),
        ]
        header += [f"{key}: [{quoted}]" for key in ("tags", "recall_when", "paths", "commands", "errors", "refs")]
        text = "\n".join(["---", *header, f"metadata: {{k: {quoted}}}", "---", body])
        (world.folder / "hostile & 'odd' #%.md").write_text(text, encoding="utf-8")
        world.save("Queue order", body, agent=BREAKOUT)
        tab = visit("?q=hostile")
        tab.press("j", "Enter")
        assert "<script>alert(1)</script>{{7*7}}‹U+202E›" in tab.text(".prose")
        assert tab.page.locator(".prose a").evaluate_all("links => links.map(a => a.href)") == [f"{bait}/page"]
        tab.audit()
        memory = tab.page.url.removeprefix(tab.base)
        screens = ["", "?q=hostile", "inbox", "history", "activity", "try?q=hostile+script+alert"]
        screens += ["../../projects?q=hostile", *(f"{memory}?view={view}" for view in ("", "edit", "rename", "file"))]
        for screen in screens:
            assert tab.go(screen).status == 200
            assert "alert(1)" in tab.page.content() or screen == "activity", screen
            assert tab.page.evaluate(FOREIGN) == [], screen
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_policy_would_stop_a_script_that_got_in(visit):
    tab = visit()
    with tab.page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        tab.page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
    assert tab.page.evaluate("window.ran") is None
    tab.faults.clear()
