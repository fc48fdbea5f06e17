"""The checks here drive a real browser. `make test-ui` runs them, and plain pytest collects none."""

import contextlib
from pathlib import Path

import pytest

from tests.agents.conftest import pytest_runtest_makereport  # noqa: F401 - here too, a skip is a failure
from tests.web.browser.chromium import launched

AXE = Path(__file__).parents[3] / "build/ui/node_modules/axe-core/axe.min.js"
_VIOLATIONS = "axe.run().then(r => r.violations.map(v => [v.id, ...v.nodes.slice(0, 3).map(node => node.html)]))"


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with launched(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


class Tab:
    """A browser's tab on the page. `faults` has each script error, breach of the policy and outside request."""

    def __init__(self, context, address, project):
        self.page, self.address, self.base = context.new_page(), address, f"{address}p/{project}/"
        self.faults = faults = []
        context.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        self.page.on("pageerror", lambda error: faults.append(str(error)))
        self.page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        self.page.on("dialog", self._dialog)

    def _dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(dialog.message)
        dialog.accept()

    def go(self, screen=""):
        return self.page.goto(self.base + screen)

    def click(self, name, within=None):
        """Presses a button or follows a link, and waits for the next page."""
        within = within or self.page
        control = within.get_by_role("button", name=name, exact=True)
        with self.page.expect_navigation():
            control.or_(within.get_by_role("link", name=name, exact=True)).first.click()

    def press(self, *keys):
        """Presses keys, of which the last leads to another page."""
        with self.page.expect_navigation():
            for key in keys:
                self.page.keyboard.press(key)

    def fill(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)

    def value(self, label):
        return self.page.get_by_label(label, exact=True).input_value()

    def text(self, selector="main"):
        return self.page.inner_text(selector)

    def names(self):
        return self.page.locator(".rows .name").all_inner_texts()

    def audit(self):
        """Checks the screen as it is now: light in a wide window, and dark in a narrow one."""
        self.page.evaluate(AXE.read_text(encoding="utf-8"))
        for scheme, width in (("dark", 360), ("light", 1280)):
            self.page.emulate_media(color_scheme=scheme)
            self.page.set_viewport_size({"width": width, "height": 800})
            assert self.page.evaluate(_VIOLATIONS) == [], (self.page.url, scheme)
            assert self.page.evaluate("document.documentElement.scrollWidth") <= width, self.page.url


@pytest.fixture
def visit(browser, world):
    """Serves the world as it is by then, and gives a tab on one of its screens."""
    tabs = []
    with contextlib.ExitStack() as stack:

        def visit(screen="", *, project=world, **options):
            address = stack.enter_context(project.served())
            context = stack.enter_context(contextlib.closing(browser.new_context(**options)))
            tabs.append(Tab(context, address, project.listed.id))
            tabs[-1].go(screen)
            return tabs[-1]

        yield visit
    assert [fault for tab in tabs for fault in tab.faults] == []
