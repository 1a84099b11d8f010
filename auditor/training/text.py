"""Free text to vectors: a sentence-transformers model, or the sum or mean of word vectors."""

import hashlib
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from auditor.errors import InputError
from auditor.language.literal import as_text
from auditor.runtime import Run
from auditor.settings.training import TrainSettings
from auditor.table.column import Array, to_value
from auditor.table.dataset import compact
from auditor.table.table import Table
from auditor.training import require

_WORD = re.compile(r"\w+(?:'\w+)?")
_BATCH = 256


@dataclass
class Embedder:
    """``source`` is a model's name, its folder or a .vec file. Nothing here is fitted to the table."""

    source: str
    pooling: Literal["sum", "mean"] = "sum"
    cache: bool = False
    device: str = "cpu"
    run: Run = field(default_factory=Run)

    @classmethod
    def of(cls, settings: TrainSettings, run: Run) -> "Embedder":
        path = Path(settings.embedding).expanduser()
        source = str(path.absolute()) if path.exists() else settings.embedding
        embedder = cls(source, settings.pooling, settings.embedding_cache, settings.device, run)
        if not embedder.by_word:
            require("sentence_transformers", extra="text")
        elif not path.is_file():
            raise InputError(f"There is no file {settings.embedding}. Check --embedding.")
        return embedder

    @property
    def by_word(self) -> bool:
        return self.source.lower().endswith(".vec")

    @property
    def name(self) -> str:
        """Without the folders of this machine."""
        path = Path(self.source)
        if self.by_word:
            return f"the {self.pooling} of word vectors from {path.name}"
        return path.name if path.is_absolute() else self.source

    def __call__(self, texts: Sequence[str]) -> Array:
        """One row a text."""
        return self._pool_words(texts) if self.by_word else self._embed_sentences(texts)

    def _pool_words(self, texts: Sequence[str]) -> Array:
        tokens = [_WORD.findall(text) for text in texts]
        wanted = {form for words in tokens for word in words for form in (word, word.lower())}
        vectors, width = _read_vectors(self.source, wanted)
        pooled = np.zeros((len(texts), width), dtype=np.float32)
        for row, words in enumerate(tokens):
            known = [v for word in words if (v := vectors.get(word, vectors.get(word.lower()))) is not None]
            if known:
                pooled[row] = np.sum(known, axis=0) / (len(known) if self.pooling == "mean" else 1)
        return pooled

    def _embed_sentences(self, texts: Sequence[str]) -> Array:
        identity = self._identity()
        keys = [hashlib.sha256(f"{identity}\0{text}".encode(errors="replace")).digest() for text in texts]
        with _vector_store(self.cache) as store:
            query = "SELECT vector FROM vectors WHERE key = ?"
            found = {key: row[0] for key in keys if (row := store.execute(query, (key,)).fetchone())}
            # Texts of like length share a batch, which then needs little padding.
            new = sorted(
                (at for at, key in enumerate(keys) if key not in found), key=lambda at: len(texts[at])
            )
            for start in range(0, len(new), _BATCH):
                self.run.check()
                self.run.report("Embedding text", start, len(new))
                batch = new[start : start + _BATCH]
                vectors = self._model.encode([texts[at] for at in batch], show_progress_bar=False)
                fresh = {keys[at]: v.astype("<f4").tobytes() for at, v in zip(batch, vectors, strict=True)}
                store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", fresh.items())
                store.commit()
                found |= fresh
        self.run.report("Embedding text", 1, 1)
        return np.stack([np.frombuffer(found[key], "<f4") for key in keys])

    def _identity(self) -> str:
        """A folder whose model was trained further must not get the old model's vectors."""
        folder = Path(self.source)
        files = sorted(path for path in folder.rglob("*") if path.is_file()) if folder.is_absolute() else []
        return repr([self.source, *((path.stat().st_size, path.stat().st_mtime_ns) for path in files)])

    @cached_property
    def _model(self) -> Any:
        require("sentence_transformers", extra="text")
        from sentence_transformers import SentenceTransformer

        try:
            return SentenceTransformer(self.source, device=self.device)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load the embedding model {self.source!r}: {str(error).splitlines()[0].rstrip('.')}. "
                "Give --embedding a sentence-transformers name, its folder, or a .vec file."
            ) from error


@contextmanager
def _vector_store(on_disk: bool) -> Iterator[sqlite3.Connection]:
    """Vectors by a hash of model and text. The text itself is never stored."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "proxy-auditor"
    try:
        if on_disk:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "embeddings.sqlite" if on_disk else ":memory:")) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            yield store
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the embedding cache in {folder}: {error}. Delete it, or add --no-embedding-cache."
        ) from error


def _read_vectors(path: str, wanted: set[str]) -> tuple[dict[str, Array], int]:
    """The wanted words of a file with a word and its numbers on each line, and the numbers a word."""
    vectors: dict[str, Array] = {}
    try:
        with Path(path).open(encoding="utf-8", newline="\n") as file:
            first = file.readline().split()
            if len(first) == 2 and all(part.isdigit() for part in first):
                width = int(first[1])
            else:
                width = len(first) - 1
                file.seek(0)
            if width < 1:
                raise ValueError("the first line holds no vector")
            for line in file:
                word, _, numbers = line.partition(" ")
                if word in wanted and word not in vectors:
                    vectors[word] = vector = np.array(numbers.split(), dtype=np.float32)
                    if len(vector) != width or not np.isfinite(vector).all():
                        raise ValueError(f"a word does not have {width} finite numbers")
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path}: {error}. A .vec file has a word and its numbers on each line, in UTF-8."
        ) from error
    return vectors, width


def embed(table: Table, text: str, embedder: Embedder) -> Array:
    """One vector a row. Each distinct text is embedded once, and a missing one is the empty text."""
    column = compact(table.select([text]))[text]
    return np.asarray(embedder([*(as_text(to_value(value)) for value in column.values), ""])[column.codes])
