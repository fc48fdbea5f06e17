"""Starts the system's Chromium, which Playwright drives."""

import contextlib
import os
import shutil

_QUIET = "gpu quic background-networking component-update sync"


@contextlib.contextmanager
def launched(home):
    from playwright.sync_api import sync_playwright

    if (program := shutil.which("chromium")) is None:
        raise RuntimeError("there is no chromium on PATH; .ci/install-browser installs Debian's")
    flags = ["--no-first-run", *(f"--disable-{what}" for what in _QUIET.split())]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags, env={**os.environ, "HOME": str(home)})
        with contextlib.closing(browser):
            yield browser
