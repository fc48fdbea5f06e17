from datetime import UTC, datetime

from flyto_memory.folder import usage
from flyto_memory.folder.paths import Folder


def test_compaction_keeps_the_start_and_each_last_use(folder):
    state, names = Folder(folder), [f"{'n' * 200}{number}.md" for number in range(100)]
    state.make_state()
    usage.record(state, ["early.md"], datetime.fromtimestamp(100, UTC))
    usage.record(state, ["once.md"], datetime.fromtimestamp(150, UTC))
    for moment in range(200, 260):
        usage.record(state, names, datetime.fromtimestamp(moment, UTC))
    assert usage.read(state) == (100, {"once.md": 150, **dict.fromkeys(names, 259)})
    assert (folder / ".flyto" / "usage").stat().st_size < 500_000
