"""Judges whether a command is the one that a memory is about, from the commands that the memory cites."""

from __future__ import annotations

from flyto_memory.recall.actions.shell import commands_in
from flyto_memory.recall.actions.words import stems_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

    from flyto_memory.recall.actions.shell import Command

COMMAND, OPTION, TOPIC = "c", "o", "w"
_LOOKERS = """
    [ [[ ack ag awk basename bat cat cd cmp column cut date df diff dirname du echo egrep false fd file find for grep
    head hexdump id jq less ls man more nl od popd printenv printf ps pushd pwd read readlink realpath rg sed set sleep
    sort stat tac tail tee test tr tree true type uname uniq wc which whoami xxd yq get-content get-childitem
    select-string
"""
_LOOKING = """
    --help --version -h blame describe diff doc env grep help history images info inspect list log logs ls ls-files ps
    rev-parse search shortlog show status tree version view
"""
# Programs whose first word picks a command, and the words after which a second one does.
_SUITES = """
    apk apt apt-get aws az brew bun bundle cargo composer conda deno docker dotnet flutter gcloud gem gh git glab go
    gradle gradlew helm just kubectl make mise mix mvn npm pip pnpm podman poetry rails rake rustup swift systemctl task
    terraform uv yarn
"""
_NESTED = "aws az buildx compose gcloud gh glab mod pip remote run stash submodule tool worktree"
_RUN_A_THING = ("docker", "podman", "go", "cargo")
LOOKERS, LOOKING = frozenset(_LOOKERS.split()), frozenset(_LOOKING.split())
SUITES, NESTED = frozenset(_SUITES.split()), frozenset(_NESTED.split())


def verbs_of(command: Command) -> list[str]:
    """The words that say what a program such as git is to do."""
    if command.program not in SUITES or not command.operands:
        return []
    first = command.operands[0]
    nested = command.program in NESTED or (first in NESTED and (first != "run" or command.program not in _RUN_A_THING))
    return [word for word in command.operands[: 1 + nested] if word[:1].isalpha() and " " not in word]


def only_looks(command: Command) -> bool:
    """Whether a command changes nothing, as far as its words show."""
    if command.program in LOOKERS:
        return not (command.program == "sed" and command.has("-i"))
    return not LOOKING.isdisjoint([*verbs_of(command), *command.options])


def keys_of_command(command: Command) -> Iterator[str]:
    verbs = verbs_of(command)
    if verbs or command.program not in SUITES:
        yield COMMAND + " ".join([command.program, *verbs[:1]])


def keys_of_cited(line: str) -> Iterator[str]:
    for command in commands_in(line):
        yield from keys_of_command(command)
    yield from (OPTION + name for name in _switches(line.split()))


def keys_of_action(command: Command) -> Iterator[str]:
    yield from keys_of_command(command)
    yield from (OPTION + name for name in _switches([*command.options, *command.settings]))
    if not only_looks(command):
        yield from (TOPIC + stem for stem in _subject(command) | _details(command))


def _switches(words: list[str]) -> set[str]:
    """The names of the long options and variable settings among `words`."""
    named = (word.partition("=")[0] for word in words if word.startswith("--") or ("=" in word and word[0].isupper()))
    return {name for name in named if len(name) > 3}


def _subject(command: Command) -> set[str]:
    return set(stems_of(" ".join(verbs_of(command)) or command.program.removesuffix(".sh").removesuffix(".py")))


def _details(command: Command) -> set[str]:
    """The stems of a command's other words. A quoted message or script is left out."""
    words = [word for word in (command.program, *command.arguments, *command.settings) if " " not in word]
    return set(stems_of(" ".join(words[:30]))) - _subject(command)


def judge(cited: Mapping[str, Any], command: Command, rarity: Callable[[str], float]) -> tuple[float, str]:
    """How strong the evidence is, where 1 is enough, and the words of the memory that give it."""
    looks, head = only_looks(command), set(cited["head"])
    best, words, mentions = 0.0, "", 0
    switches, shared = _switches([*command.options, *command.settings]), set[str]()
    for line, weight in cited["commands"].items():
        if command.program in line.lower():
            likeness = max((_likeness(command, other, looks) for other in commands_in(line)), default=0.0)
            mentions += likeness > 0
            if likeness * weight > best:
                best, words = likeness * weight, line
        shared |= switches & _switches(line.split())
    if looks:
        return best * 1.25, words
    subject = _subject(command)
    about = bool(subject) and subject <= head
    details = sorted((rarity(TOPIC + stem) for stem in _details(command) & head), reverse=True)
    options = sorted((rarity(OPTION + name) for name in shared), reverse=True)
    score = best + 0.1 * min(max(mentions - 1, 0), 2) + 0.45 * about + 0.15 * (about and subject <= set(cited["name"]))
    score += 0.25 * sum(details[:3]) + 0.3 * sum(options[:2])
    return score, words or " ".join(sorted(shared) or sorted((subject | _details(command)) & head))


def _likeness(command: Command, other: Command, looks: bool) -> float:
    """From 0 to 1, how far `command` is the `other` one, which a memory cites."""
    verbs, its = verbs_of(command), verbs_of(other)
    if command.program != other.program or verbs[: len(its)] != its or bool(verbs) != bool(its):
        return 0.0
    marks = [*other.options, *other.settings]
    had = [mark for mark in marks if command.has(mark.partition("=")[0])]
    if looks:
        # Looking is routine, unless it is done in just the way that the memory warns of.
        return float(bool(marks) and had == marks)
    likeness = 1.0 if len(its) == len(verbs) else 0.6
    return likeness * (1.0 if had == marks else 0.85 if had else 0.55)
