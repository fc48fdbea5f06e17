"""Records in `refs` the files and symbols that a memory cites, as they are when it is written."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace

from flyto_memory.core.entry import Entry
from flyto_memory.recall.freshness.evidence import code_of, drifts_of, holds, look, names_a_file
from flyto_memory.recall.freshness.project_files import files_of
from flyto_memory.recall.freshness.refs import Ref, digest_of, parse_ref

MOST_FILES = 16
MOST_SYMBOLS = 16
_MOST_CANDIDATES = 400
_EXTENSION_CHARS = 4  # tells `jobs.json` from `jobs.drain`
_SYMBOL_CHARS = range(3, 81)

_URL = re.compile(r"://\S+")
_CODE = re.compile(r"`([^`\n]{1,300})`")
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+(\((?!s\)))?")
_ANCHOR = re.compile(r"\.\w{1,8}(?:::?|#)([A-Za-z_]\w*)")
_LONE_NAME = re.compile(r"[$@&*]?(?:(?:def|class|fn|func|function) )?(\w+(?:(?:\.|::|->|#)\w+)*+)(?:\(.*\))?")
# The second finds a path that runs on from Chinese or Japanese words with no space.
_PATHS = (re.compile(r"[\w./\\@+~-]++"), re.compile(r"[\w./\\@+~-]++", re.ASCII))


def cite(entry: Entry, old: Entry | None, root: str) -> Entry:
    """`entry` with `refs` for what it cites. Hashes are renewed only if its words differ from those of `old`."""
    text, before = _text_of(entry), _text_of(old) if old else ""
    if old and text.split() == before.split():
        return replace(entry, refs=_with_old_evidence(entry, old, root))
    untouched = "\n".join(set(text.split("\n")) & set(before.split("\n")))
    refs: dict[str, str] = {}
    symbols, cited = cited_symbols(text), cited_files(text, root)
    for written in entry.refs:
        ref, inherited = parse_ref(written), old is not None and written in old.refs
        if ref is None or (ref.digest and not inherited):
            refs.setdefault(ref.path if ref else written, written)
        elif not inherited:
            refs[ref.path] = _recorded(written, ref, symbols, root)
        elif carried := _carried(ref, root, before, text, untouched):
            refs[ref.path] = _recorded(written, carried, symbols, root)
    for path in cited:
        if path not in refs:
            refs[path] = _recorded(path, Ref(path), symbols, root)
    return replace(entry, refs=tuple(refs.values()))


def confirmed_refs(entry: Entry, root: str) -> tuple[str, ...]:
    """The evidence for a memory that somebody has found still true: as it is now, without what is gone."""
    kept = []
    for written in entry.refs:
        ref = parse_ref(written)
        sight = ref and look(root, ref.path)
        if not (ref and sight) or sight.state == "hidden" or (sight.state == "gone" and not names_a_file(ref)):
            kept.append(written)
        elif sight.state != "gone":
            lost = {drift.symbol for drift in drifts_of(ref, sight)}
            kept.append(str(Ref(ref.path, tuple(name for name in ref.symbols if name not in lost))))
    return tuple(cite(replace(entry, refs=kept), None, root).refs)


def _text_of(entry: Entry) -> str:
    return f"{entry.description}\n{entry.content}"


def _with_old_evidence(entry: Entry, old: Entry, root: str) -> list[str]:
    if entry.refs == old.refs:
        return list(old.refs)
    given = {ref.path if (ref := parse_ref(written)) else written: written for written in entry.refs}
    refs = []
    for written in old.refs:
        ref = parse_ref(written)
        wanted = given.pop(ref.path if ref else written, None)
        if ref and wanted and (new := parse_ref(wanted)):
            symbols = tuple(dict.fromkeys(ref.symbols + new.symbols))
            merged = new if new.digest else ref._replace(symbols=symbols)
            refs.append(written if merged == ref else str(merged))
        elif wanted or (ref and _file_name(ref) in _text_of(entry)):
            refs.append(written)
    return refs + [
        _recorded(written, ref, (), root) if (ref := parse_ref(written)) and not ref.digest else written
        for written in given.values()
    ]


def _file_name(ref: Ref) -> str:
    return ref.path.rpartition("/")[2]


def _carried(ref: Ref, root: str, before: str, text: str, untouched: str) -> Ref | None:
    """What a rewrite keeps of an earlier ref.

    What the old text never named was added by hand, and stays. What is gone stays, to be warned of, until the line
    that names it is rewritten.
    """
    lost = {drift.symbol for drift in drifts_of(ref, look(root, ref.path)) if drift.state == "gone"}

    def stays(word: str, gone: bool) -> bool:
        return not holds(before, word) or holds(untouched if gone else text, word)

    if not stays(_file_name(ref), None in lost):
        return None
    return ref._replace(symbols=tuple(name for name in ref.symbols if stays(name, name in lost)))


def _recorded(written: str, ref: Ref, symbols: Iterable[str], root: str) -> str:
    """`ref` with the file's hash and those `symbols` that it holds; `written` when there is no file to read."""
    sight = look(root, ref.path)
    if sight.state != "file":
        return ref.path if sight.state == "large" and ref.digest else written
    text = code_of(ref.path, sight.data)
    found = [name for name in symbols if name not in ref.symbols and holds(text, name)]
    room = max(MOST_SYMBOLS - len(ref.symbols), 0)
    # Recall skips the symbols when the hash matches, so record no hash while one of them is missing.
    whole = all(holds(text, name) for name in ref.symbols)
    return str(Ref(ref.path, (*ref.symbols, *found[:room]), digest_of(sight.data) if whole else ""))


def cited_files(text: str, root: str) -> list[str]:
    """The project's files that `text` names, in order."""
    text = _URL.sub(" ", text).replace(os.path.join(root, ""), " ")
    quoted = _CODE.findall(text)
    patterns = _PATHS[:1] if text.isascii() else _PATHS
    words = [word.lstrip("@").rstrip(".-") for pattern in patterns for word in pattern.findall(text)]
    candidates = [word for word in words if "/" in word or "." in word or "\\" in word or word.endswith("file")]
    files, found = files_of(root), dict[str, None]()
    for written in list(dict.fromkeys(candidates + quoted))[:_MOST_CANDIDATES]:
        ref = parse_ref(written)
        # A plain word, such as `test`, means a file only when that is its whole path.
        if ref is None or not (names_a_file(ref) or os.path.isfile(os.path.join(root, ref.path))):
            continue
        path = files.find(ref.path)
        if path and parse_ref(path) == Ref(path) and look(root, path).state in ("file", "large"):
            found[path] = None
    return list(found)[:MOST_FILES]


def cited_symbols(text: str) -> list[str]:
    """The words of `text` that may name something in code: those in backticks, and those shaped like it."""
    text = _URL.sub(" ", text)
    names = _ANCHOR.findall(text)
    for span in _CODE.findall(text):
        if lone := _LONE_NAME.fullmatch(span.strip()):
            parts = re.findall(r"\w+", lone[1])
            if "." not in lone[1] or span.endswith(")"):
                names += parts
            elif len(parts[-1]) > _EXTENSION_CHARS:
                names.append(parts[-1])
    for word in _WORD.finditer(text):
        name = word[0].removesuffix("(")
        if word[1] or "_" in name.strip("_") or (name[1:] != name[1:].lower() and name != name.upper()):
            names.append(name)
    symbols = [name for name in dict.fromkeys(names) if len(name) in _SYMBOL_CHARS and name.isidentifier()]
    return symbols[:_MOST_CANDIDATES]
