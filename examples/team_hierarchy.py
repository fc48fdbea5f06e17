"""An organisation, a team and one site, on two machines: python examples/team_hierarchy.py

Everything is in a temporary folder: two bare git repositories stand for the remotes, and each machine is a FLYTO_HOME.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path


def machine(root, name):
    """A function that runs `flyto-memory` in a project on that machine."""
    project = root / name / "shop"
    project.mkdir(parents=True)
    environment = {**os.environ, "FLYTO_HOME": str(root / name / "home"), "FLYTO_MEMORY_DIR": ""}

    def run(*arguments):
        arguments = [str(argument) for argument in arguments]
        print(f"\n{name}$ flyto-memory {shlex.join(arguments)}", flush=True)
        subprocess.run([sys.executable, "-m", "flyto_memory", *arguments], cwd=project, env=environment, check=True)

    return run


def main(root):
    org, team = root / "org.git", root / "team.git"
    for remote in (org, team):
        subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)

    first = machine(root, "first")
    first("layers", "add", "org", org)
    first("layers", "add", "team", team)

    # The organisation defines a type. The team inherits it and adds its own, and this site adds one that stays here.
    first("types", "add", "sla_rule", "--layer", "org", "--scope", "org", "-d", "A deadline promised to customers.")
    first("types", "add", "runbook", "--layer", "team", "-d", "What to do when an alert fires.")
    first("types", "add", "desk_note", "--layer", "team", "--scope", "local", "-d", "True of this machine alone.")

    first("save", "Refund deadline", "-t", "sla_rule", "-d", "Refunds settle within two days", "Counted from approval.")
    first("promote", "Refund deadline", "--to", "org")
    first("save", "Queue alert", "-t", "runbook", "-d", "When the refund queue stalls", "Restart the worker first.")
    first("promote", "Queue alert", "--to", "team")
    first(
        "save", "Spare port", "-t", "desk_note", "--layer", "team", "-d", "The test proxy is on 8099", "8080 is taken."
    )

    # Changes are sent in the background. This waits until they are there.
    first("sync")

    # A new teammate types one line for each layer, and then overrides a type for their own site.
    second = machine(root, "second")
    second("layers", "add", "team", team)
    second("layers", "add", "org", org, "--read-only")
    second("types", "add", "sla_rule", "--how-to-use", "Count business days in this region.")
    second("types")
    second("list")
    second("recall", "how fast must refunds settle?")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch))
