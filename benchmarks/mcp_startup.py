"""How much CPU time the MCP server takes to list its tools, as a ratio to importing the SDK and nothing else.

Usage: python -m benchmarks.mcp_startup [OTHER_FLYTO_MEMORY_COMMAND]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile

ROUNDS = 7
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
MESSAGES = [
    {"id": 1, "method": "initialize", "params": HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]


def seconds_until(command, home, awaited):
    """The process's CPU time when it has printed `awaited`."""
    env = {"HOME": home, "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=home, env=env
    ) as process:
        process.stdin.writelines(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in MESSAGES)
        process.stdin.flush()
        if not any(awaited in line for line in process.stdout):
            raise SystemExit(f"{command[0]} never printed {awaited}")
        process.kill()
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def main():
    bare = "import mcp.server.stdio, time; print('ready', flush=True); time.sleep(60)"
    runs = {"import mcp": ([sys.executable, "-c", bare], "ready")}
    runs["this checkout"] = [sys.executable, "-m", "flyto_memory", "mcp"], "memory_search"
    runs |= {other: ([other, "mcp"], "memory_search") for other in sys.argv[1:]}
    with tempfile.TemporaryDirectory() as home:
        rounds = [[seconds_until(command, home, awaited) for command, awaited in runs.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    for name, median in zip(runs, medians, strict=True):
        print(f"{name}: {median:.2f} s, {median / medians[0]:.2f} times the import")


if __name__ == "__main__":
    main()
