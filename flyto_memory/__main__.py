"""The `flyto-memory` command. It hands a hook over before click loads, which alone costs more than the answer."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    position = 2 if arguments[:1] == ["--dir"] else 1 if arguments and arguments[0].startswith("--dir=") else 0
    if arguments[position : position + 1] == ["hook"] and "--help" not in arguments:
        from flyto_memory.integrations.hook import run_hook

        run_hook(arguments)
        return
    from flyto_memory.cli.main import cli

    cli(prog_name="flyto-memory")


if __name__ == "__main__":
    main()
