"""`ExternalScorer`: a scorer in any language, run as one long-lived process that speaks JSON Lines."""

from __future__ import annotations

import json
import math
import os
import threading
import time
from collections.abc import Sequence

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError
from flyto_memory.recall.plugins.call_context import PartFailed, surroundings
from flyto_memory.recall.plugins.line_process import Launcher, LineProcess, NoReply, OutOfStep
from flyto_memory.recall.plugins.scorers import bounded
from flyto_memory.recall.query import shortened

# How many failures in a row end a query. A missing reply wastes a whole time-out, so it counts as several.
_PATIENCE, _COST_OF_SILENCE = 6, 3


class ExternalScorer:
    """Sends `{"query", "name", "description", "type"}` for each memory, and reads `{"score"}`.

    Each reply has `timeout` seconds, and all those for one query `deadline`. Whatever goes wrong scores 0 and is
    reported. Replies carry no id, so a process that is late or talks nonsense is replaced before the next request.
    `launcher(argv)` replaces the way that the process is started, `cwd` included.
    """

    def __init__(
        self,
        argv: Sequence[str | os.PathLike[str]],
        *,
        name: str = "external",
        timeout: float = 2.0,
        deadline: float = 10.0,
        cwd: str | os.PathLike[str] | None = None,
        launcher: Launcher | None = None,
    ) -> None:
        if not isinstance(argv, list | tuple) or not argv or not all(isinstance(a, str | os.PathLike) for a in argv):
            raise ConfigError('ExternalScorer takes a command as a list, such as ["python", "scorer.py"]')
        if not all(isinstance(seconds, int | float) and 0 < seconds < math.inf for seconds in (timeout, deadline)):
            raise ConfigError("a scorer's timeout and deadline are numbers of seconds above 0")
        self.name = name
        self._argv, self._cwd = [os.fspath(argument) for argument in argv], os.fspath(cwd) if cwd else None
        self._timeout, self._deadline, self._launcher = timeout, max(deadline, timeout), launcher
        self._mutex = threading.Lock()
        self._process: LineProcess | None = None

    def score(self, query: str, entries: Sequence[Entry]) -> list[float]:
        mask, report, _ = surroundings()
        asked = mask(shortened(query))
        requests = [
            {"query": asked, "name": mask(entry.name), "description": mask(entry.description), "type": entry.type or ""}
            for entry in entries
        ]
        with self._mutex:
            try:
                scores, reasons = self._score_all(requests)
            except BaseException:
                # Interrupted with a request in flight, whose reply would go to the next.
                self._stop()
                raise
        if reasons:
            report("scorer.failed", "warning", scorer=self.name, reason="; ".join(dict.fromkeys(reasons)))
        return scores

    def _score_all(self, requests: Sequence[object]) -> tuple[list[float], list[str]]:
        scores, reasons = [0.0] * len(requests), []
        end, patience, first = time.monotonic() + self._deadline, _PATIENCE, 0
        if self._process and not self._process.is_usable:
            self._stop()
        for position, request in enumerate(requests):
            if patience <= 0 or (left := end - time.monotonic()) <= 0:
                reasons.append(f"{len(requests) - position} of {len(requests)} memories went unscored")
                break
            try:
                self._process = self._process or LineProcess(self._argv, self._cwd, self._launcher)
                score = _score_in(self._process.ask(json.dumps(request).encode(), min(self._timeout, left)))
                if position == len(requests) - 1:
                    self._process.check_silent()
            except PartFailed as failure:
                reasons.append(str(failure))
                patience -= _COST_OF_SILENCE if isinstance(failure, NoReply) else 1
                if isinstance(failure, OutOfStep):
                    scores[first:position] = [0.0] * (position - first)
                self._stop()
                first = position + 1
            else:
                patience = _PATIENCE
                if math.isfinite(score):
                    scores[position] = bounded(score)
                else:
                    reasons.append("a score was not a finite number")
        return scores, reasons

    def _stop(self, *, gently: bool = False) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.stop(gently=gently)

    def close(self) -> None:
        """Ends and reaps the process. The next query starts another."""
        with self._mutex:
            self._stop(gently=True)

    def __enter__(self) -> ExternalScorer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _score_in(reply: bytes) -> float:
    """The score in a reply. One that is no number gives NaN and no error, since the process need not be restarted."""
    try:
        score = json.loads(reply, parse_int=float)["score"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise PartFailed('a reply was not a line of JSON such as {"score": 0.5}') from None
    return score if isinstance(score, float) else math.nan
