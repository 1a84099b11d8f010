"""Settings of ``model``, beyond those of an audit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.settings import Settings
from auditor.settings.option import Options, option


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    """The model"""

    estimator: str | None = option(
        None, "A fitted model's file. Loading it runs code: give only a file that you trust.", "FILE"
    )
    score: str | None = option(None, "A column of the model's scores, in place of the model.", "COL")
    challenger: tuple[str, ...] = option((), "The file of another model, to be compared with it.", "FILE")
    max_loss: float = option(0.01, "The AUC, or R squared, that an alternative may lose.", "X", fraction=True)
    alternatives: bool = option(True, "Search for a less uneven model.")
    max_rows: int = option(200_000, "Audit the model on a sample of a larger table.", "N", at_least=100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.estimator is not None and self.score is not None:
            raise InputError("--estimator and --score both name the model. Give one of them.")

    def stored(self) -> dict[str, Any]:
        """A file goes by its name alone, since its folder belongs to one machine."""
        files = {"estimator": self.estimator and Path(self.estimator).name}
        return {**super().stored(), **files, "challenger": [Path(file).name for file in self.challenger]}


@dataclass(frozen=True, kw_only=True)
class ModelAuditSettings(ModelOptions, Settings):
    """The settings of an audit and of ``model``."""
