"""Refuses text that a model did not mean as a memory: a placeholder, or a piece of the protocol that it speaks."""

from __future__ import annotations

import re
from collections import Counter

from flyto_memory.core.errors import InvalidEntry

_FILLER = (
    r"(?is)<[^<>]*+>|\[[^\[\]]*+\]|\{+[^{}]*+\}+|lorem ipsum.*|todo|tbd|n/?a|none|null|undefined|unknown|string|text"
    r"|x{3,}|placeholder|unchanged|no changes?|same as (?:above|before)|see above|nothing(?: to \w+)?"
    r"|(?:(?:the|your|memory) )*+(?:name|title|description|content|body|reason|memory)(?:(?: goes)? here)?"
)
_DOTS = r"(?:\.\.\.|…)"
_REST = r"(?:the )?(?:rest|remainder|existing|previous|original)\b"
_OLD = rf"(?:all )?(?:{_REST}|(?:the )?(?:remaining|prior|earlier|other|everything else)\b)"
_PART = r"(?:content|text|rule|line|item|note|section|step|entrie|entry|body|memory|file|list|code)s?\b"
_SAME = r"(?:unchanged|omitted|here|as before|(?:stays?|remains?) the same)"
_SAYS = rf"(?:{_REST}[^\n\[\]()<>]{{0,40}}{_SAME}|insert [^\n\[\]()<>]{{1,40}} here)"
_NAMES = rf"(?:keep )?{_OLD}(?: of)?(?: the)?(?: \w{{1,20}})? {_PART}"
_VERB = r"(?: (?:is|are|stays?|remains?))?"
_ALONE = (
    rf"(?:unchanged|no (?:other )?changes|same as (?:above|before)|truncated|snip|{_NAMES}|{_SAYS}"
    rf"|{_OLD}[^\n\[\]()<>]{{0,40}}(?:unchanged|omitted|as (?:before|above|is)|the same|kept|preserved|retained))"
)
# Words that stand for text left out: in brackets anywhere, or on a line of their own.
_GAP = (
    rf"(?im)[\[(<]{_DOTS}? ?{_SAYS}[. …]{{0,4}}[\])>]"
    rf"|^[-*_#/> \t]{{0,8}}+(?:"
    rf"(?:<!--|[\[(<]|{_DOTS})[ (\[.…]{{0,6}}+{_ALONE}[-. …\])>*_/]{{0,12}}+"
    rf"|(?:{_NAMES}|(?:the )?rest|everything else){_VERB} (?:unchanged|omitted|as before|the same)[. …*_]{{0,6}}+"
    r")\r?$"
)
_CALL = (
    r"(?i)<[|｜][^\s<>]{1,40}[|｜]>|\[/?TOOL_CALLS\]|(?:<|&lt;)/?(?:\w{1,12}:)?(?:tool_(?:call|use|result|response)s?"
    r"|function_(?:call|result)s?|invoke|parameter name|(?:function|parameter)=\w+|arg_(?:key|value))[\s>=]"
)
_CHAT = (
    r"(?i)\[/?INST\]|<</?SYS>>|\"(?:op|changes|tool_calls)\"\s{0,8}:\s{0,8}"
    r"(?:\[|\"(?:add|update|supersede|merge)\"(?!\s{0,8},\s{0,8}\"path\"))"
    r"|(?:<|&lt;)/?(?:\w{1,12}:)?(?:think(?:ing)?|memory-[a-z]+|system-reminder|(?:start|end)_of_turn)[\s>=]"
)
_ARGUMENT = r"<(/?)(?:\w{1,12}:)?(parameter|content|description|name|type|tags|new_str(?:ing)?|file_text)[\s>]"


def check_whole(key: str, text: str, old: str = "") -> None:
    """`check_added`, for a field that must also say something."""
    check_added(key, text, old)
    if not any(map(str.isalnum, text)) or re.fullmatch(_FILLER, text.strip().rstrip(".… ")):
        raise _placeholder(key)


def check_added(key: str, text: str, old: str = "", *, prose: bool = True) -> None:
    """Raises for a fault that `text` adds to `old`. Unless it is `prose`, it may be any file, such as a transcript."""
    # A memory may well be about a tag or a template, and then names it in backticks.
    text, old = (re.sub(r"(?<!`)`[^`\n]++`(?!`)", "code", side) for side in (text, old))

    def adds(pattern: str) -> bool:
        return bool(Counter(re.findall(pattern, text)) - Counter(re.findall(pattern, old)))

    if adds(_CALL) or (prose and adds(_CHAT)) or _unopened(text) - _unopened(old):
        raise InvalidEntry(
            f'"{key}" holds a protocol fragment; write plain prose, with arguments apart and any tag in backticks'
        )
    if adds(_GAP):
        raise _placeholder(key)


def _unopened(text: str) -> set[str]:
    """The arguments that `text` closes without having opened them, so that what follows was meant as the next one."""
    first = {name: closes for closes, name in reversed(re.findall(_ARGUMENT, text))}
    return {name for name, closes in first.items() if closes}


def _placeholder(key: str) -> InvalidEntry:
    return InvalidEntry(f'"{key}" is or holds a placeholder; write the real text in full')
