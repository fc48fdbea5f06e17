"""Loads an embedding model with fastembed, and turns text into vectors."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Sequence

import numpy
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub import constants, snapshot_download
from huggingface_hub.utils.tqdm import tqdm

from flyto_memory.recall.plugins.call_context import PartFailed, surroundings

_WEIGHTS = "onnx/model.onnx"
_NEEDED = (_WEIGHTS, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_OTHER_MODEL = "flyto-memory/mean-pooled"
_STORED = "<f2"
_RETRY_SECONDS = 60

_mutex = threading.Lock()
_loaded: dict[str, Embedder] = {}
_failed: dict[str, tuple[float, str]] = {}


class Embedder:
    """A loaded model. `identity` differs whenever its vectors would; `size` is a stored vector's length in bytes."""

    def __init__(self, model: str) -> None:
        listed = {item["model"].lower() for item in TextEmbedding.list_supported_models()}
        if model.lower() in listed:
            # Left to itself, fastembed keeps its downloads in the temporary folder.
            cache = os.environ.get("FASTEMBED_CACHE_PATH") or os.path.join(constants.HF_HOME, "fastembed")
            self._model, self.identity = TextEmbedding(model, cache), model.lower()
        else:
            folder = os.path.realpath(_folder_of(model))
            if _OTHER_MODEL not in listed:
                TextEmbedding.add_custom_model(_OTHER_MODEL, PoolingType.MEAN, True, ModelSource(hf=_OTHER_MODEL), 0)
            self._model = TextEmbedding(_OTHER_MODEL, folder, specific_model_path=folder)
            self.identity = f"{folder} {os.stat(os.path.join(folder, _WEIGHTS)).st_mtime_ns}"
        # To an English model, these two common Chinese words are the same pair of unknown characters.
        one, other = self.vectors(["检查", "结果"])
        self.size = len(one)
        self.is_multilingual = float(_decoded([one]) @ _decoded([other])) < 0.99

    def vectors(self, texts: Sequence[str]) -> list[bytes]:
        # One text at a time: padding a batch is no faster on a CPU, and makes a vector depend on its neighbours.
        rows = self._model.passage_embed(map(_encodable, texts), batch_size=1) if texts else ()
        return [(row / (numpy.linalg.norm(row) or 1)).astype(_STORED).tobytes() for row in rows]

    def similarities(self, query: str, vectors: Sequence[bytes]) -> list[float]:
        """The cosine of the query with each vector, from 0 to 1. An item of `vectors` may be several, joined."""
        if not vectors:
            return []
        (asked,) = self._model.query_embed(_encodable(query))
        cosines = numpy.einsum(
            "ij,j->i", _decoded(vectors).reshape(-1, len(asked)), asked / (numpy.linalg.norm(asked) or 1)
        )
        return list(numpy.nan_to_num(cosines).clip(0, 1).tolist())


def embedder_for(model: str) -> Embedder:
    """Loads a model once in a process. A failure is remembered for a while, so that not every query waits for it."""
    with _mutex:
        if model not in _loaded:
            until, reason = _failed.get(model, (float("-inf"), ""))
            if time.monotonic() < until:
                raise PartFailed(reason)
            try:
                _loaded[model] = Embedder(model)
            except Exception as error:
                reason = f'cannot load the model "{model}" ({type(error).__name__}); check its name and the network'
                _failed[model] = (time.monotonic() + _RETRY_SECONDS, reason)
                raise PartFailed(reason) from error
        return _loaded[model]


def _folder_of(model: str) -> str:
    # A bare name is never looked for in the working directory, which may be somebody else's repository.
    if os.path.isabs(path := os.path.expanduser(model)) or model.startswith("."):
        return path
    try:
        folder = str(snapshot_download(model, allow_patterns=list(_NEEDED), local_files_only=True))
        if all(os.path.exists(os.path.join(folder, name)) for name in _NEEDED):
            return folder
    except OSError:
        pass
    surroundings().report("model.downloading", model=model)
    return str(snapshot_download(model, allow_patterns=list(_NEEDED), tqdm_class=_NoProgressBar))


class _NoProgressBar(tqdm):
    def __init__(self, *arguments: object, **keywords: object) -> None:
        super().__init__(*arguments, **{**keywords, "disable": True})  # type: ignore[no-untyped-call]


def _decoded(vectors: Sequence[bytes]) -> numpy.typing.NDArray[numpy.float32]:
    return numpy.frombuffer(b"".join(vectors), _STORED).astype(numpy.float32)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
