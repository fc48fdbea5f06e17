"""`EmbeddingScorer`: finds memories by meaning as well as by words."""

from __future__ import annotations

import os
import re
import unicodedata
from importlib.util import find_spec
from itertools import islice
from typing import TYPE_CHECKING

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError, missing_extra
from flyto_memory.recall.candidates import Inquiry, Scores
from flyto_memory.recall.plugins.scorers import IndexScorer
from flyto_memory.recall.ranking import Key

if TYPE_CHECKING:
    from flyto_memory.recall.plugins.embedder import Embedder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_FORMAT = 2  # raise it with any change to the text that is embedded, or to how a vector is stored
_CHARS = 1000
_BATCH = 32
_MOST_CUES = 8
_CUE_SHARE = 0.5
_CUE_CHANCE = 0.2  # the best of several short phrases has this much more cosine with any prompt than a whole memory has


class EmbeddingScorer(IndexScorer):
    """The mean of BM25 and the cosine similarity; `weight` is the share of the similarity.

    `model` is one that fastembed lists, another Hugging Face repository, or a folder. The last two hold
    `onnx/model.onnx` and are mean-pooled. Nothing is loaded or downloaded before the first query.
    """

    name = "embedding"

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL, *, weight: float = 0.5) -> None:
        if find_spec("fastembed") is None:
            raise missing_extra("semantic", "semantic search")
        if not isinstance(model, str | os.PathLike) or not os.fspath(model).strip():
            raise ConfigError(f'an embedding model is a name such as "{DEFAULT_MODEL}", or a folder')
        if not isinstance(weight, int | float) or not 0 <= weight <= 1:
            raise ConfigError(f"the weight of the embeddings is a number from 0 to 1, not {weight!r}")
        super().__init__()
        self._model, self._weight = os.fspath(model), weight

    def _scores(self, inquiry: Inquiry) -> Scores:
        by_words = super()._scores(inquiry)
        query = inquiry.query.text.strip()[:_CHARS]
        if not any(map(str.isalnum, query)) or not inquiry.everything():
            return by_words
        from flyto_memory.recall.plugins.embedder import embedder_for

        embedder = embedder_for(self._model)
        if not _can_read(embedder, query):
            return by_words
        vectors = {key: data for key, data in self._vectors(embedder, inquiry).items() if data}
        cosines = iter(embedder.similarities(query, list(vectors.values())))
        similarity = {key: _blended(*islice(cosines, len(data) // embedder.size)) for key, data in vectors.items()}
        values = by_words.values
        for key, cosine in similarity.items():
            values[key] = (1 - self._weight) * values.get(key, 0.0) + self._weight * cosine
        return Scores(values, similarity)

    def _vectors(self, embedder: Embedder, inquiry: Inquiry) -> dict[Key, bytes]:
        """Each memory's vector and its cues', from the index or else made and kept there. Empty if it is unreadable."""
        label = f"{_FORMAT} {embedder.identity}"
        kept = [source.query(lambda index: index.vectors(label)) for source in inquiry.sources]
        vectors, missing = {}, []
        for key, hit in inquiry.everything().items():
            if (data := kept[hit.source].get(hit.candidate.revision)) is not None and len(data) % embedder.size == 0:
                vectors[key] = data
            else:
                missing.append(key)
        # Batch by batch, so that a process which is stopped early has still done part of the work.
        for start in range(0, len(missing), _BATCH):
            entries = inquiry.entries(missing[start : start + _BATCH])
            for key, entry in entries.items():
                texts = (_text_of(entry), *entry.recall_when[:_MOST_CUES])
                vectors[key] = b"".join(embedder.vectors([text for text in texts if _can_read(embedder, text)]))
            for position, source in enumerate(inquiry.sources):
                rows = [(key[1], e.revision or "", vectors[key]) for key, e in entries.items() if key[0] == position]
                if rows:
                    source.query(lambda index, rows=rows: index.set_vectors(label, rows))  # type: ignore[misc]
            done = min(start + _BATCH, len(missing))
            if len(missing) > 4 * _BATCH and (done == len(missing) or done % (4 * _BATCH) == 0):
                inquiry.report("index.progress", done=done, total=len(missing))
        return vectors


def _blended(whole: float, *cues: float) -> float:
    """The cosine with the memory, drawn towards that with its nearest cue. A cue is worded as a prompt is."""
    return max(0.0, whole + _CUE_SHARE * (max(cues) - _CUE_CHANCE - whole)) if cues else whole


def _text_of(entry: Entry) -> str:
    # Ids and numbers in a name only blur the meaning.
    name = " ".join(filter(str.isalpha, re.split(r"[\W_]+", entry.name)))
    return ". ".join(filter(None, (name, f"{entry.description} {entry.content[:_CHARS]}".strip())))[:_CHARS]


def _can_read(embedder: Embedder, text: str) -> bool:
    """Whether the model knows the text's script. An English one gives noise for others, so BM25 decides alone."""
    if embedder.is_multilingual or text.isascii():
        return bool(text)
    letters = [char for char in text if char.isalpha()]
    foreign = sum(not char.isascii() and "LATIN" not in unicodedata.name(char, "") for char in letters)
    return foreign * 10 < len(letters)
