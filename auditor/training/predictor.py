"""A trained model with all that it needs to read a raw frame, and its file."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.files import PathLike, write_file
from auditor.language.formulas.aggregates import aggregates_among
from auditor.learn.encoding import Encoder
from auditor.pickles import Pickled
from auditor.reading.cells import ALWAYS_MISSING
from auditor.reading.column_types.options import missing_words
from auditor.reading.read import read_table
from auditor.record.base import Record
from auditor.settings import ReadSettings
from auditor.table.column import Array
from auditor.table.table import TableInfo, resolve
from auditor.training import require
from auditor.training.network import Network
from auditor.training.text import Embedder, embed

MODEL_FORMAT = 1
_KEY = "proxy-auditor"


class _Version(Record):
    """Read first, since a later format may hold anything else."""

    format: int


class Recipe(Pickled, Record):
    """All of a model but its weights."""

    format: int = MODEL_FORMAT
    estimator: Literal["erm", "irm"]
    parameters: dict[str, Any]
    classes: tuple[bool | int | float | str, bool | int | float | str]
    """Sorted. Positive log-odds speak for the second."""
    collapsed: bool
    encoder: Encoder
    reading: dict[str, Any] = {}  # noqa: RUF012
    """The options by which the training table's cells were read."""
    embedding: str | None = None
    pooling: Literal["sum", "mean"] = "sum"


def cell_options(settings: ReadSettings, info: TableInfo, columns: Collection[str]) -> dict[str, Any]:
    """Options under which these columns read as they did in training, even in a frame of one row."""
    names = [column.name for column in info.all_columns]
    notations = {column.notation for column in info.columns if column.name in columns}

    def applies(entry: str) -> bool:
        missing = missing_words(names, [entry])
        return any(missing[name] != ALWAYS_MISSING for name in columns if name in missing)

    orders = [order for order in ("day-first", "month-first") if order in notations]
    return {
        "missing": list(filter(applies, settings.missing)),
        "keep_case": settings.keep_case,
        "decimal": settings.decimal or ("comma" if "comma" in notations else "point"),
        "date_order": settings.date_order or (orders[0] if len(orders) == 1 else None),
    }


def damaged_file(path: PathLike) -> InputError:
    return InputError(f"{path} is damaged, or is not a model that the auditor saved.")


@dataclass(frozen=True, eq=False)
class Predictor(Pickled):
    recipe: Recipe
    network: Network

    def logits(self, frame: pd.DataFrame) -> Array:
        """Columns are found by name. Others may be there too."""
        encoder = self.recipe.encoder
        if not encoder.encodings or not len(frame):
            return self.network.logits(np.zeros((len(frame), len(encoder.features))))
        names = [str(name) for name in frame.columns]
        if lacking := [asked for asked in aggregates_among(encoder.columns) if asked.name not in names]:
            raise InputError(
                f"The model needs {lacking[0].name} from the related tables. Add its columns with "
                "auditor.flatten(frame, model.feature_names_in_, related=..., link=...)."
            )
        cells = frame.iloc[:, [names.index(resolve(name, names)) for name in encoder.columns]]
        kinds = {
            "categorical": [one.column for one in encoder.encodings if one.kind in ("text", "embedding")],
            "numeric": [one.column for one in encoder.encodings if one.kind == "number"],
        }
        reading = ReadSettings.build({**self.recipe.reading, **kinds})
        table = read_table(cells.set_axis(list(encoder.columns), axis="columns"), reading)[0]
        vectors = None if encoder.text is None else embed(table, encoder.text, self._embedder)
        # In single precision, a row's last digits would depend on where in the frame it stands.
        return self.network.logits(encoder.transform(table, vectors).astype(float))

    @cached_property
    def _embedder(self) -> Embedder:
        assert self.recipe.embedding is not None
        return Embedder(self.recipe.embedding, self.recipe.pooling)

    def save(self, path: PathLike) -> None:
        require("safetensors")
        from safetensors.numpy import save

        tensors = {
            f"{at}.{name}": np.ascontiguousarray(part)
            for at, layer in enumerate(self.network.layers)
            for name, part in zip(("weight", "bias"), layer, strict=True)
        }
        write_file(path, save(tensors, {_KEY: self.recipe.model_dump_json(by_alias=True)}))

    @classmethod
    def load(cls, path: PathLike) -> "Predictor":
        require("safetensors")
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(Path(path).expanduser(), "numpy") as file:
                saved = (file.metadata() or {})[_KEY]
                version = _Version.model_validate_json(saved).format
                predictor = cls._of_file(saved, file) if version <= MODEL_FORMAT else None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
        # NumPy lacks some of safetensors' number types, which then raise TypeError or AttributeError.
        except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise damaged_file(path) from error
        if predictor is None:
            raise InputError(
                f"{path} has model format {version}, and this version reads up to {MODEL_FORMAT}. "
                "Run: pip install --upgrade proxy-auditor"
            )
        if not predictor._is_sound():
            raise damaged_file(path)
        return predictor

    @classmethod
    def _of_file(cls, saved: str, file: Any) -> "Predictor":
        recipe = Recipe.model_validate_json(saved)
        ReadSettings.build(recipe.reading)  # or a damaged option would show only when predicting
        count = math.ceil(len(file.keys()) / 2)
        layers = tuple(
            (file.get_tensor(f"{at}.weight"), file.get_tensor(f"{at}.bias")) for at in range(count)
        )
        return cls(recipe, Network(layers))

    def _is_sound(self) -> bool:
        """Whether the parts fit each other, as they do in every file that ``save`` wrote."""
        recipe, encoder = self.recipe, self.recipe.encoder
        return (
            all(encoding.is_sound() for encoding in encoder.encodings)
            and len(set(encoder.columns)) == len(encoder.columns)
            and (encoder.text is None or recipe.embedding is not None)
            and self.network.is_sound(len(encoder.features))
        )
