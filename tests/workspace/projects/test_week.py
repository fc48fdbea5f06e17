"""Two machines with six projects at different paths, through a week, with one `setup` each."""

from tests.sync.machines import bare, git
from tests.workspace.projects.people import computer  # noqa: F401 - a fixture

# name: (the laptop's path and remote, the desktop's)
PROJECTS = {
    "shop": (("code/shop", "git@forge.invalid:acme/shop.git"), ("work/store", "https://forge.invalid/Acme/shop")),
    "ours": (("code/api", "https://forge.invalid/acme/api.git"), ("b/api", "ssh://git@forge.invalid:22/acme/api")),
    "theirs": (("other/api", "git@forge.invalid:other/api"), ("code/api", "https://me@forge.invalid/other/api/")),
    "blog": (("code/blog", "git@forge.invalid:me/blog"), ("code/shop", "git@forge.invalid:me/blog.git")),
    "notes": (("notes", None), ("deep/down/Notes", None)),
    "late": (("code/late", "git@forge.invalid:me/late"), ("new", "https://forge.invalid/me/late.git")),
}


def test_no_memory_lands_in_the_wrong_project(computer, tmp_path):  # noqa: F811
    remote, laptop, desktop = bare(tmp_path / "memory.git"), computer("laptop"), computer("desktop")
    here = {name: laptop.project(*places[0]) for name, places in PROJECTS.items() if name != "late"}
    expected = {name: {"My editor"} for name in PROJECTS}

    def learn(machine, root, name, what):
        machine.run(root, "save", f"{name} {what}", f"A fact about {name}.")
        expected[name].add(f"{name} {what}")

    # Monday: the laptop has memories of ours and of Claude Code's from before.
    for name in ("shop", "ours", "theirs", "notes"):
        learn(laptop, here[name], name, "monday")
    laptop.run(here["shop"], "save", "My editor", "--type", "user", "I use vim.")
    laptop.claude_writes(here["blog"], "blog before")
    expected["blog"].add("blog before")
    laptop.run(None, "setup", remote, "--yes")

    # Tuesday: the desktop has no checkout yet, and knows every project all the same.
    desktop.run(None, "setup", remote, "--yes")
    listed = [(one["name"], one["root"], one["memories"]) for one in desktop.json(None, "projects")]
    assert listed == [(name, None, 1) for name in ("api", "api", "blog", "notes", "shop")]
    assert desktop.json(None, "search", "--all", "fact about notes")[0]["project"] == "notes"
    there = {name: desktop.project(*places[1]) for name, places in PROJECTS.items()}
    assert "blog before" in desktop.hook(there["blog"], "SessionStart", source="startup")

    # Wednesday: Claude Code writes with its own tools, and the laptop starts a project.
    desktop.claude_writes(there["theirs"], "theirs after")
    expected["theirs"].add("theirs after")
    desktop.hook(there["theirs"], "Stop")
    learn(desktop, there["notes"], "notes", "wednesday")
    desktop.work()
    here["late"] = laptop.project(*PROJECTS["late"][0])
    learn(laptop, here["late"], "late", "wednesday")
    laptop.work()

    # Thursday: first sessions, with no sync run by hand.
    assert "late wednesday" in desktop.hook(there["late"], "SessionStart", source="startup")
    assert "theirs after" in laptop.hook(here["theirs"], "SessionStart", source="startup")

    # Friday: both work on one project while the repository is out of reach.
    remote.rename(away := tmp_path / "away")
    learn(laptop, here["ours"], "ours", "friday laptop")
    learn(desktop, there["ours"], "ours", "friday desktop")
    assert laptop.run(None, "sync", "--all", code=1).stderr.count("error:") == 1
    away.rename(remote)

    # Saturday: a checkout moves, and a memory is erased.
    here["shop"] = here["shop"].rename(laptop.home / "moved")
    learn(laptop, here["shop"], "shop", "saturday")
    desktop.run(there["shop"], "delete", "shop monday", "--yes")
    expected["shop"].remove("shop monday")

    # Sunday.
    for machine in (laptop, desktop, laptop):
        machine.run(None, "sync", "--all")
    for name in PROJECTS:
        assert laptop.names(here[name]) == desktop.names(there[name]) == sorted(expected[name]), name
    branches = git(remote, "for-each-ref", "--format=%(refname:short)").split()
    assert len(branches) == len(PROJECTS) + 1
    for branch in (branch for branch in branches if branch != "user"):
        ever = git(remote, "log", "--format=", "--name-only", branch).split()
        assert len({path.partition("-")[0] for path in ever if path.endswith(".md")}) == 1, branch
    assert [one["sync"] for one in desktop.json(None, "projects")] == ["synced"] * len(PROJECTS)
