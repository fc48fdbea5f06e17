"""Finds the JSON in a model's reply, and asks once more when the reply will not do."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from flyto_memory.core.errors import FlytoMemoryError, InvalidEntry
from flyto_memory.core.escaping import one_line, printable
from flyto_memory.core.model import Model
from flyto_memory.core.secrets.scan import mask

T = TypeVar("T")
Item = dict[str, Any]

_REPLY_CHARS = 500_000
_REASONS_SHOWN = 12
_FAILURES_IN_A_ROW = 3
_REASONING = "think|thinking|thought|reasoning|reflection|analysis|scratchpad"
_CLOSE = re.compile(rf"(?i)</(?:{_REASONING})>")
_LANDMARK = re.compile(
    rf"(?im)(?P<open><(?:{_REASONING})>)|(?P<close></(?:{_REASONING})>)|\{{\s*+[\"']|\[\s*+\{{|^\[\s*+\](?=[ \t\r]*+$)"
)
_NOTHING = ("nothing", "none", "noop", "skip")


@dataclass(frozen=True)
class CheckedReply(Generic[T]):
    """The valid part of a reply, and a reason for each other part. `readable` is False when it held no answer."""

    changes: tuple[T, ...] = ()
    rejected: tuple[str, ...] = ()
    readable: bool = True


def read_items(reply: object) -> list[object]:
    """The proposed changes, unchecked. Prose, code fences and reasoning blocks around the JSON are passed over."""
    if not isinstance(reply, str):
        raise InvalidEntry(f"the reply is {type(reply).__name__}, not text")
    if len(reply) > _REPLY_CHARS:
        raise InvalidEntry(f"the reply is over the limit of {_REPLY_CHARS:,} characters")
    values = [_lowered(value) for value in _json_values(reply.lstrip("\ufeff \t\r\n"))]
    singles: list[object] = [value for value in values if isinstance(value, dict) and "op" in value]
    answers = [value["changes"] for value in values if isinstance(value, dict) and "changes" in value]
    answers += [value for value in values if isinstance(value, list)] + ([singles] if singles else [])
    if not answers:
        raise InvalidEntry('the reply holds no JSON object with the key "changes"')
    if any(answer != answers[0] for answer in answers[1:]):
        raise InvalidEntry("the reply holds several answers that differ")
    if not isinstance(answers[0], list):
        raise InvalidEntry('"changes" must be a list')
    return [_lowered(item) for item in answers[0]]


def _json_values(reply: str) -> list[object]:
    decoder, position = json.JSONDecoder(strict=False), 0
    values: list[object] = []
    while found := _LANDMARK.search(reply, position):
        if found["close"]:
            # Some servers drop the opening tag: all that came before was reasoning.
            values, position = [], found.end()
        elif found["open"]:
            if not (end := _CLOSE.search(reply, found.end())):
                raise InvalidEntry("the reply ends inside its reasoning")
            position = end.end()
        else:
            try:
                # A slice, since an error counts the lines from the start of whatever it is given.
                value, length = decoder.raw_decode(reply[found.start() :])
            except (ValueError, RecursionError) as error:
                # No piece of a broken answer is used: what is missing may have changed its sense.
                if not (end := _CLOSE.search(reply, found.end())):
                    cause = getattr(error, "msg", "too deep or too large").removesuffix(" at")
                    raise InvalidEntry(f"the reply is not valid JSON ({cause})") from None
                position = end.start()
            else:
                values.append(value)
                position = found.start() + length
    return values


def _lowered(value: object) -> object:
    return {key.strip().lower(): item for key, item in value.items()} if isinstance(value, dict) else value


def judge(reply: object, check: Callable[[str, Item], T | None], most: int) -> CheckedReply[T]:
    """Checks a reply. `check(op, item)` returns a change, or None for one with no effect, or raises to reject it."""
    try:
        items = read_items(reply)
    except InvalidEntry as error:
        return CheckedReply(rejected=(str(error),), readable=False)
    changes: list[T] = []
    rejected: list[str] = []
    for number, item in enumerate(items, 1):
        try:
            if not (isinstance(item, dict) and isinstance(item.get("op"), str)):
                raise InvalidEntry('it must be an object with an "op"')
            if (op := item["op"].strip().lower()) in _NOTHING:
                continue
            if len(changes) == most:
                raise InvalidEntry(f"too many memories; the limit is {most}, so keep those that matter most")
            if (change := check(op, item)) is not None:
                changes.append(change)
        except FlytoMemoryError as error:
            rejected.append(one_line(mask(printable(f"change {number}{_label(item)}: {error}")), 500))
    return CheckedReply(tuple(changes), tuple(rejected))


def _label(item: object) -> str:
    name = next(filter(None, map(item.get, ("name", "target", "into"))), None) if isinstance(item, dict) else None
    return f' ("{one_line(mask(printable(name)), 60)}")' if isinstance(name, str) else ""


def ask(
    model: Model, system: str, message: Callable[[], str], parse: Callable[[str], CheckedReply[T]]
) -> CheckedReply[T]:
    """Calls the model, and once more with the reasons if anything was rejected. `message` is built for each call."""
    first = parse(model(system, message()))
    if not first.rejected:
        return first
    reasons = "\n".join(f"- {reason}" for reason in first.rejected[:_REASONS_SHOWN])
    complaint = f"An earlier answer was refused, and none of it was applied:\n{reasons}\nSend the whole answer again."
    second = parse(model(system, f"{message()}\n\n{complaint}"))
    return first if first.changes and second.rejected and not second.changes else second


def is_hopeless(failed: Sequence[bool]) -> bool:
    """Whether so many prompts in a row got no answer that further calls would only burn tokens."""
    return sum(failed[-_FAILURES_IN_A_ROW:]) == _FAILURES_IN_A_ROW
