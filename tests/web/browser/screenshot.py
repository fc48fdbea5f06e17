"""Makes the README's picture from invented memories: `python -m tests.web.browser.screenshot`."""

import os
import tempfile
from pathlib import Path

from tests.web.browser.chromium import launched
from tests.web.world import World

PICTURE = Path(__file__).parents[3] / "docs" / "ui.png"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, launched(home) as browser:
        os.environ.update(HOME=home, FLYTO_HOME=os.path.join(home, "flyto"))
        os.environ.pop("FLYTO_MEMORY_DIR", None)
        world = World(home).fill()
        world.save("Idempotency keys", "A key expires after 24 hours.", agent="claude-code")
        with world.served() as address:
            page = browser.new_page(viewport={"width": 1180, "height": 537})
            page.goto(address)
            page.screenshot(path=PICTURE)
    print(f"Wrote {PICTURE}")
