"""Settings that say what is audited, what is searched and what counts as a finding."""

from dataclasses import dataclass
from typing import Any, Literal

from auditor.errors import InputError
from auditor.settings.option import Options, option

Engine = Literal["complete", "clingo", "popper"]
MAX_COLUMNS = 4


@dataclass(frozen=True, kw_only=True)
class RoleSettings(Options):
    """Roles of columns"""

    protected: tuple[str, ...] = option((), "A protected column.", "COL")
    probabilities: tuple[str, ...] = option(
        (), "Columns that start this way hold each group's chance, as in race=p_.", "NAME=PREFIX"
    )
    label: str | None = option(None, "The outcome that a model would predict.", "COL")
    prediction: str | None = option(None, "An existing model's decisions or scores.", "COL")
    positive: tuple[str, ...] = option((), "The favourable value; for scores, high or low.", "[COL=]VALUE")
    ignore: tuple[str, ...] = option((), "Leave this column out.", "COL")
    feature: tuple[str, ...] = option((), "Audit only the columns that are named this way.", "COL")
    id: str | None = option(None, "Says whose row it is, where a person fills many.", "COL")
    no_id: bool = option(False, "Take each row for a person, even where people seem to repeat.")
    weight: str | None = option(None, "Survey weights.", "COL")
    bands: tuple[str, ...] = option((), "Cut an ordered protected column, as in age=25,40.", "COL=CUTS")
    pool: tuple[str, ...] = option((), "Audit these groups as one, as in 'age=65-74,>74'.", "COL=A,B")
    intersect: bool = option(False, "Also audit combinations of the protected columns.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.prefixes) < len(self.probabilities) or not all([*self.prefixes, *self.prefixes.values()]):
            raise InputError(
                "--probabilities takes, once for each attribute, its name and the start of its columns' "
                "names, as in race=p_."
            )
        named = {name.casefold() for name in self.protected}
        unnamed = [name for name in self.prefixes if name.casefold() not in named]
        object.__setattr__(self, "protected", (*self.protected, *unnamed))

    @property
    def prefixes(self) -> dict[str, str]:
        """By attribute, how the names of its columns of chances start."""
        return {name.strip(): prefix for name, _, prefix in (x.partition("=") for x in self.probabilities)}

    def stored(self) -> dict[str, Any]:
        """Programs read ``positive`` as None or one text, so only several are stored as a list."""
        positive = list(self.positive) if len(self.positive) > 1 else next(iter(self.positive), None)
        return {**super().stored(), "positive": positive}

    def inherits(self, name: str) -> bool:
        """Whether this setting comes from an audit of other data, and so need not fit in every detail."""
        return False


@dataclass(frozen=True, kw_only=True)
class Thresholds(Options):
    """Thresholds"""

    min_strength: float = option(
        3.0, "How many times as often members must match as others.", "X", at_least=1
    )
    min_recall: float = option(0.15, "Share of the group that a rule must exceed.", "X", fraction=True)
    min_precision: float = option(
        0.85, "Share of a rule's rows in the group, for 'proxy'.", "X", fraction=True
    )
    min_coverage: float = option(0.10, "Share of all rows it gets right, for 'proxy'.", "X", fraction=True)
    min_gain: float = option(
        0.0, "Also ask this share of the way from base rate to 100%.", "X", fraction=True
    )
    min_lift: float = option(
        1.0, "Also ask this precision over base rate of imprecise rules.", "X", at_least=1
    )
    alpha: float = option(0.05, "The accepted chance of any false alarm.", "X", fraction=True)
    paper: bool = option(False, "Judge by recall, precision and coverage alone.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("min_recall", "min_precision", "min_coverage", "min_gain"):
            if getattr(self, name) == 1:
                raise InputError(f"No rule can exceed {self.flag(name)} 1. For one percent, write 1%.")
        if not 0 < self.alpha < 1:
            raise InputError(f"--alpha must lie above 0 and below 1, not {self.alpha:g}.")


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Options):
    """Search"""

    engine: tuple[Engine, ...] = option(("complete",), "complete, clingo or popper.", "NAME")
    max_columns: int = option(2, "The most columns in one rule.", "N", at_least=1)
    plain: bool = option(False, "Leave out value sets, intervals and comparisons of columns.")
    sweep: bool = option(False, "Count findings at four threshold settings.")
    seed: int = option(0, "Seed of every random draw.", "N", at_least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.engine:
            raise InputError("Name at least one --engine: complete, clingo or popper.")
        if self.max_columns > MAX_COLUMNS:
            raise InputError(f"--max-columns can be at most {MAX_COLUMNS}, not {self.max_columns}.")


@dataclass(frozen=True, kw_only=True)
class RemedySettings(Options):
    """Remedy"""

    leakage: bool = option(True, "Measure how well a model recovers each group.")
    keep: tuple[str, ...] = option((), "Never advise dropping this column.", "COL")
    cost: tuple[str, ...] = option((), "The cost of dropping a column; others cost 1.", "COL=X")


@dataclass(frozen=True, kw_only=True)
class ResourceSettings(Options):
    """Time and memory"""

    timeout: float | None = option(None, "Stop and report what was found.", "SECONDS", at_least=0)
    jobs: int | None = option(None, "Cores to use; all by default.", "N", at_least=1, stored=False)
    chunk_rows: int | None = option(
        None, "Stream the file in parts of this many rows, whatever its size.", "N", at_least=1, stored=False
    )
    scheduler: str | None = option(
        None, "Count a Parquet dataset on this Dask cluster.", "ADDRESS", stored=False
    )
