"""Installs each platform in `build/platforms`. One is installed again only when what it should hold has changed.

None holds flyto_memory itself: the checks import it from the checkout.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = (ROOT / "build" / "platforms").resolve()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
OLDEST_PYTHON = PROJECT["requires-python"].removeprefix(">=")
NEWEST_PYTHON = "3.14"
SQLITE = "3.34"
_CHECKED = [*PROJECT["dependencies"], "hypothesis", "pytest"]
_PIP = ["-m", "pip", "install", "-q", "--disable-pip-version-check", "--only-binary", ":all:"]


def floors():
    """The lowest version that pyproject.toml allows of each requirement, but for `dev` and `langgraph`."""
    optional = PROJECT["optional-dependencies"]
    extras = [line for name in optional if name not in ("dev", "langgraph") for line in optional[name]]
    found = {}
    for line in [*PROJECT["dependencies"], *extras]:
        if not line.startswith(PROJECT["name"] + "["):
            match = re.fullmatch(r"([\w.-]+) *>= *([\d.]+)(,.*)?", line)
            if not match or found.setdefault(match[1], match[2]) != match[2]:
                sys.exit(f"pyproject.toml gives {line!r} no single floor; write it as NAME>=VERSION")
    return found


def _call(*command, **options):
    subprocess.run([*map(str, command)], check=True, stdin=subprocess.DEVNULL, **options)


def _installed(name, wanted, install):
    folder, stamp = BUILD / name, BUILD / f"{name}.json"
    if not (folder.is_dir() and stamp.exists() and stamp.read_text() == json.dumps(wanted)):
        print(f"Installing {name}", flush=True)
        stamp.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        BUILD.mkdir(parents=True, exist_ok=True)
        install(folder)
        stamp.write_text(json.dumps(wanted))
    return folder


def _from_conda(name, *arguments):
    def install(folder):
        if not shutil.which("micromamba"):
            sys.exit("test-platforms needs micromamba; install it, and put it on the PATH")
        _call("micromamba", "create", "-q", "-y", "-p", folder, "--override-channels", "-c", "conda-forge", *arguments)

    return _installed(name, arguments, install)


def _virtual(name, python, requirements):
    def install(folder):
        _call(python, "-m", "venv", "--without-pip", folder)
        # Compiling is left to the imports, which need few of the files.
        _call(sys.executable, "-m", "pip", "--python", folder / "bin/python", *_PIP[2:], "--no-compile", *requirements)

    return _installed(name, [str(python), *requirements], install) / "bin/python"


def _conda_python(version):
    return _from_conda(f"python-{version}", f"python={version}") / "bin/python"


def conda():
    return [_virtual("conda", _conda_python(OLDEST_PYTHON), _CHECKED)], {}


def newest():
    return [_virtual("newest", _conda_python(NEWEST_PYTHON), _CHECKED)], {}


def lowest():
    pins = [f"{name}=={version}" for name, version in floors().items()]
    return [_virtual("lowest", _conda_python(OLDEST_PYTHON), pins)], {}


def sqlite():
    library = _from_conda("sqlite-library", f"sqlite={SQLITE}.0") / "lib/libsqlite3.so.0"
    python = _virtual("sqlite", os.path.realpath(sys.executable), _CHECKED)
    # Python was linked against a newer SQLite, whose added functions it must not look up until they are called.
    (packages,) = python.parents[1].glob("lib/python*/site-packages")
    (packages / "lazy.pth").write_text("import os, sys; sys.setdlopenflags(os.RTLD_LAZY)\n")
    alone = python.parents[1] / "libraries"
    alone.mkdir(exist_ok=True)
    shutil.copy(library, alone)
    return [python], {"LD_LIBRARY_PATH": str(alone)}


def gits():
    old, new = _from_conda("git-old", "git=2.30.2"), _from_conda("git-new", "git>=2.45")
    return conda()[0], {"FLYTO_TEST_OLD_GIT": str(old / "bin/git"), "FLYTO_TEST_NEW_GIT": str(new / "bin/git")}


def windows():
    if not shutil.which("wine"):
        as_root = [] if os.geteuid() == 0 else ["sudo"]
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        _call(*apt, "update")
        _call(*apt, "install", "-y", "--no-install-recommends", "wine", "wine64", stdout=subprocess.DEVNULL)
    home = _from_conda("python-windows", "--platform", "win-64", f"python={OLDEST_PYTHON}")
    # pip reads markers for the machine that it runs on, so it misses what click and pytest need on Windows.
    requirements = [*_CHECKED, "colorama"]
    target = ["--platform", "win_amd64", "--python-version", OLDEST_PYTHON, "--no-compile", "--target"]
    packages = _installed(
        "windows-packages", requirements, lambda folder: _call(sys.executable, *_PIP, *target, folder, *requirements)
    )
    variables = {
        "WINEPREFIX": str(BUILD / "wine"),
        "WINEDEBUG": "-all",
        # No offer to download .NET or a browser, and no entries in the user's desktop menus.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        "WINEPATH": f"Z:{home}/Library/bin".replace("/", "\\"),
        "PYTHONPATH": f"Z:{ROOT};Z:{packages}".replace("/", "\\"),
    }

    def boot(folder):
        # Wine's services outlive the call, and would hold a pipe open.
        quiet = {"env": {**os.environ, **variables}, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _call("wineboot", "-i", **quiet)
        _call("wine", "winecfg", "-v", "win10", **quiet)

    _installed("wine", ["win10"], boot)
    return ["wine", home / "python.exe"], variables
