"""Generates large memory folders and queries for them. The same seed gives the same bytes."""

from __future__ import annotations

import itertools
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

WORDS_IN_A_MEMORY = 150
_VOCABULARY = 50_000
_COMMONEST = (
    "the of and to a in is that it for was on are as with his they at be this from i have or by had not but what all "
    "were when we there can an your which their if do will each about how up out them then she some so these would "
    "other into has more her him could no than been its who now my over did down only very after just where most "
    "through before any same our me too does here why again off under while both those should because between own such"
    " few once"
)


class Language:
    """Words with Zipf frequencies. In English the 100 commonest are stop words and the rest are invented."""

    def __init__(self, chinese: bool = False, seed: int = 1) -> None:
        self._random = chance = random.Random(seed)
        self._space = "" if chinese else " "
        words = dict.fromkeys([] if chinese else _COMMONEST.split())
        characters = [chr(0x4E00 + 6 * number) for number in range(3000)]
        syllables = [a + b for a in "bcdfghjklmnprstvz" for b in "aeiou"]
        weights = _zipf(len(characters))
        while len(words) < _VOCABULARY:
            if chinese:
                words["".join(chance.choices(characters, cum_weights=weights, k=chance.choice((1, 2, 2, 2, 3))))] = None
            else:
                words["".join(chance.choices(syllables, k=chance.randint(2, 4))) + chance.choice("kmnprt")] = None
        self._words, self._weights = list(words), _zipf(_VOCABULARY)

    def text(self, count: int) -> str:
        return self._space.join(self._random.choices(self._words, cum_weights=self._weights, k=count))

    def write_folder(self, folder: Path, count: int) -> None:
        folder.mkdir(parents=True)
        start = datetime(2025, 1, 1, tzinfo=UTC)
        for number in range(count):
            date = f"{start + timedelta(minutes=5 * number):%Y-%m-%dT%H:%M:%SZ}"
            body = ". ".join(self.text(15) for _ in range(WORDS_IN_A_MEMORY // 15))
            header = f"name: {self.text(3)} {number}\ndescription: {self.text(10)}\ntype: project\nversion: 1"
            text = f"---\n{header}\ncreated: {date}\nupdated: {date}\n---\n{body}.\n"
            (folder / f"note-{number}.md").write_text(text, encoding="utf-8")

    def prompts(self, folder: Path, count: int) -> list[str]:
        """Each has the first words of one memory's description, among other words."""
        paths = self._random.sample(sorted(folder.glob("note-*.md")), count)
        lines = (path.read_text(encoding="utf-8").split("\n")[2].removeprefix("description: ") for path in paths)
        starts = (" ".join(line.split()[:7]) if self._space else line[:14] for line in lines)
        return [f"{self.text(2)} {start} {self.text(2)}" for start in starts]


def _zipf(count: int) -> list[float]:
    return list(itertools.accumulate(1 / rank for rank in range(1, count + 1)))
