from pathlib import Path

from flyto_memory.integrations.install import packages

ROOT = Path(__file__).resolve().parents[3]


def test_the_plugin_packages_are_what_the_installers_tables_make():
    made = packages.files()
    kept = {name: (ROOT / name).read_text(encoding="utf-8") for name in made if (ROOT / name).exists()}
    assert kept == made, "run python -m flyto_memory.integrations.install.packages"
    assert {path.relative_to(ROOT).as_posix() for path in ROOT.glob("plugins/**/*") if path.is_file()} <= made.keys()
