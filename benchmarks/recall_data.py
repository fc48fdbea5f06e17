"""Loads the labelled sets that the recall benchmarks use, and computes their figures.

The data folder holds any of these:

    coding/    one memory folder for each project, and prompts.jsonl: {"folder", "prompt", "relevant", "kind"};
               terse-prompts.jsonl has the same and "acceptable"; cues.jsonl: {"folder", "file", "cues"}
    languages.jsonl    a line for each language: {"language", "memories", "prompts": [{"prompt", "relevant"}]}
    locomo/    conversations of LoCoMo (Maharana and others, snap-research/LoCoMo, CC BY-NC 4.0) as JSON
    chinese/   memories.jsonl: {"name", "description", "content", "tags"}; queries.jsonl: {"query", "relevant"}
"""

import json
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from flyto_memory import Add, Conversation, Entry, FileStore


class Question(NamedTuple):
    text: str
    relevant: set[str]  # paths
    kind: str = ""
    acceptable: frozenset[str] = frozenset()  # right for precision, and for nothing else


class Corpus(NamedTuple):
    folder: Path
    questions: list[Question]


def _lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def _saved(folder, entries, questions):
    """`questions` name their answers; the corpus has their paths."""
    with FileStore(folder) as store:
        store.apply([Add(entry) for entry in entries])
        paths = {entry.name: entry.path for entry in store.list()}
    return Corpus(folder, [Question(text, {paths[name] for name in names}) for text, names in questions])


def coding(data, scratch, file="prompts.jsonl", with_cues=False):
    prompts = _lines(data / file)
    corpora = []
    for name in sorted({row["folder"] for row in prompts}):
        shutil.copytree(data / name, scratch / name, copy_function=shutil.copyfile)
        (scratch / name).chmod(0o755)
        rows = [row for row in prompts if row["folder"] == name]
        questions = [
            Question(r["prompt"], set(r["relevant"]), r["kind"], frozenset(r.get("acceptable", ()))) for r in rows
        ]
        corpora.append(Corpus(scratch / name, questions))
    for row in _lines(data / "cues.jsonl") if with_cues else ():
        path, line = scratch / row["folder"] / row["file"], f"recall_when: {json.dumps(row['cues'])}\n"
        text = path.read_text(encoding="utf-8")
        text = f"---\n{line}{text[4:]}" if text.startswith("---\n") else f"---\n{line}---\n{text}"
        path.write_text(text, encoding="utf-8")
    return corpora


def languages(file, scratch, mixed=False):
    """A store for each language, or with `mixed` one store that holds them all."""
    parts = [
        (
            [
                Entry(**{**memory, "name": f"{memory['name']}-{number}" if mixed else memory["name"]})
                for memory in row["memories"]
            ],
            [(p["prompt"], [f"{name}-{number}" if mixed else name for name in p["relevant"]]) for p in row["prompts"]],
            row["language"],
        )
        for number, row in enumerate(_lines(file))
    ]
    if mixed:
        parts = [([e for part in parts for e in part[0]], [q for part in parts for q in part[1]], "mixed")]
    return [_saved(scratch / language, entries, questions) for entries, questions, language in parts]


def chinese(data, scratch):
    questions = [(row["query"], row["relevant"]) for row in _lines(data / "queries.jsonl")]
    return [_saved(scratch / "chinese", [Entry(**row) for row in _lines(data / "memories.jsonl")], questions)]


def locomo(data, scratch, by_turn):
    """One store for each conversation, with a memory for each turn or for each dated dialogue."""
    corpora = []
    for sample in (sample for path in sorted(data.glob("*.json")) for sample in json.loads(path.read_bytes())):
        conversation, holder, entries = sample["conversation"], {}, []
        for key in filter(re.compile(r"session_\d+").fullmatch, conversation):
            day = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for turns in [[turn] for turn in conversation[key]] if by_turn else [conversation[key]]:
                name = f"m{len(entries):05x}x"
                text = "\n".join(f"{t['speaker']}: {t['text']} {t.get('blip_caption', '')}".strip() for t in turns)
                entries.append(Entry(name, content=text, created=day, updated=day))
                holder.update({_turn_ids(turn["dia_id"])[0]: name for turn in turns})
        questions = [
            (row["question"], names)
            for row in sample["qa"]
            if row["category"] <= 4
            and (names := {holder[turn] for turn in _turn_ids(" ".join(row["evidence"])) if turn in holder})
        ]
        corpora.append(_saved(scratch / f"{sample['sample_id']}-{by_turn}", entries, questions))
    return corpora


def _turn_ids(text):
    """Also reads the ids that are misspelt, such as D:11:26 and D30:05."""
    return [(int(dialogue), int(turn)) for dialogue, turn in re.findall(r"D:?(\d+):(\d+)", text)]


def load(data, scratch):
    """Each set that `data` holds, by name, as folders under `scratch`."""
    sets = {}
    if (data / "coding").is_dir():
        sets["coding"] = coding(data / "coding", scratch)
    if (data / "locomo").is_dir():
        sets["locomo by turn"] = locomo(data / "locomo", scratch, by_turn=True)
        sets["locomo by dialogue"] = locomo(data / "locomo", scratch, by_turn=False)
    if (data / "chinese").is_dir():
        sets["chinese"] = chinese(data / "chinese", scratch)
    if not sets:
        raise SystemExit(f"{data} holds no coding, locomo or chinese folder")
    return sets


def load_typed(data, scratch):
    """The sets of prompts as people type them: tersely, or in another language."""
    sets = {}
    if (data / "coding/terse-prompts.jsonl").is_file():
        sets["terse"] = coding(data / "coding", scratch / "terse", "terse-prompts.jsonl")
        sets["terse with cues"] = coding(data / "coding", scratch / "cues", "terse-prompts.jsonl", with_cues=True)
    if (data / "languages.jsonl").is_file():
        sets["languages"] = languages(data / "languages.jsonl", scratch)
        sets["languages in one store"] = languages(data / "languages.jsonl", scratch, mixed=True)
    return sets


def answers(corpora, ask, *options):
    """Each question with the paths that `ask(store, text)` gives for it."""
    results = []
    for corpus in corpora:
        with FileStore(corpus.folder, *options) as store:
            results += [(question, ask(store, question.text)) for question in corpus.questions]
    return results


def search(store, text):
    return [match.entry.path for match in store.search(text, limit=5)]


def find_relevant(store, text):
    return [match.entry.path for match in store.find_relevant(text)]


def context(store, text):
    """The paths that the context of a new conversation shows or points to."""
    block = Conversation(store).context(text)
    shown, _, pointers = block.partition("<memory-pointers>")
    pointed = re.findall(r"(?m)^- (.+?)(?: \((\S+\.md)\))?(?:: |$)", pointers)
    named = re.findall(r"(?m)^- .+? \((\S+\.md)\)(?:: |$)", pointers)
    paths = re.findall(r'(?m)^<memory name="[^"]*" path="([^"]*)"', shown)
    return paths + named + [f"{name}.md" for name, path in pointed if not path]


def hit(results):
    """The share of answerable questions with a relevant memory in the answer."""
    return mean(bool(question.relevant.intersection(found)) for question, found in results if question.relevant)


def recall(results):
    """The mean share of a question's relevant memories that are in the answer."""
    return mean(len(q.relevant.intersection(found)) / len(q.relevant) for q, found in results if q.relevant)


def precision(results):
    """Relevant over returned, across all questions."""
    returned = sum(len(found) for _, found in results)
    return sum(len((question.relevant | question.acceptable).intersection(found)) for question, found in results) / max(
        returned, 1
    )


def silence(results):
    """The share of questions with no relevant memory that get nothing."""
    return mean(not found for question, found in results if not question.relevant)
