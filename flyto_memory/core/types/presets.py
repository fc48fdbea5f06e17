"""Ready-made types that a folder can adopt. None is registered until somebody adds it."""

from __future__ import annotations

from flyto_memory.core.types.registry import TypeInfo

_PRESETS = (
    TypeInfo(
        "semantic",
        description="A fact about the domain or the system that holds whenever it was learnt.",
        when_to_save="You learn what a term means here, or a rule that the code does not state.",
        how_to_use="Take it as true, and update it when you see evidence against it.",
        body_structure="The fact in one sentence, then where it comes from.",
        examples=("A settled invoice is one that the bank has confirmed, not one that we have sent.",),
        sort_order=50,
    ),
    TypeInfo(
        "episodic",
        description="One thing that happened: what was tried, and how it ended.",
        when_to_save="An incident or an attempt ends with a lesson. Write its date in full.",
        how_to_use="Compare it with the case at hand; things may have changed since.",
        body_structure="The date and the situation, what was done, then the outcome.",
        examples=("On 2026-03-04 a larger pool did not cure the time-outs; an index on orders did.",),
        sort_order=60,
    ),
    TypeInfo(
        "procedural",
        description="How to do a task that comes back.",
        when_to_save="You finish a task whose steps were not obvious and will be needed again.",
        how_to_use="Follow the steps in order, and correct any that no longer work.",
        body_structure="When it applies, the numbered steps, then how to tell that it worked.",
        examples=("To rotate the signing key: add the new one, deploy, wait a day, remove the old one.",),
        sort_order=70,
    ),
)
PRESETS = {info.name: info for info in _PRESETS}
