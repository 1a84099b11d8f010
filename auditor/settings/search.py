"""Settings that say what is audited, what is searched, what counts as a finding and how outcomes compare."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from auditor.errors import InputError
from auditor.settings.option import Options, option

MAX_COLUMNS = 4

Engine = Literal["complete", "clingo", "popper"]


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
    may_have_one_group: ClassVar[bool] = False
    """True where a gate will fail on the signed groups that are gone."""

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


@dataclass(frozen=True, kw_only=True)
class OutcomeSettings(Options):
    """Outcomes"""

    reference: tuple[str, ...] = option(
        (), "Compare with this group; by default the best treated that is large enough.", "COL=GROUP"
    )
    control: tuple[str, ...] = option((), "Also give each gap adjusted for this column.", "COL")
    by: str | None = option(None, "Also compare the groups within each value of this column.", "COL")
    approval_rate: float | None = option(
        None, "Approve this share by score; by default the label's favourable share.", "X", fraction=True
    )
    cutoff: float | None = option(None, "Approve from this score on, in place of a share.", "X")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.approval_rate is not None and self.cutoff is not None:
            raise InputError("--approval-rate and --cutoff both say who is approved. Give one of them.")
        if self.approval_rate in (0, 1):
            raise InputError("--approval-rate must lie above 0 and below 1. For one percent, write 1%.")
        if self.cutoff is not None and not math.isfinite(self.cutoff):
            raise InputError(f"--cutoff must be a finite number, not {self.cutoff}.")


@dataclass(frozen=True, kw_only=True)
class LogicSettings(Options):
    """Logic engines and Prolog"""

    ilp_encoding: Literal["groups", "paper"] = option("groups", "groups (one task a group) or paper.", "NAME")
    runs: int = option(3, "Samples to learn from.", "N", at_least=1)
    sample_rows: int | None = option(
        None, "Rows in a sample; 3400 / columns by default, 0 for all.", "N", at_least=0
    )
    sample_per_group: int = option(0, "Sample at least this many rows of each group.", "N", at_least=0)
    vote: bool = option(True, "Settle sampled rows that are equal in every candidate by majority.")
    operator: tuple[str, ...] = option(("lt",), "Ground this relation on numbers: lt, sum or none.", "NAME")
    popper_python: str | None = option(None, "The Python that has Popper.", "PATH", stored=False)
    task_timeout: float = option(
        300.0, "Limit for one Popper task, background file or Prolog query.", "SECONDS", at_least=0
    )
    verify: bool = option(False, "Recount every finding in SWI-Prolog.")
    background: str | None = option(
        None, "Run this Prolog code; the predicates that it declares become conditions.", "FILE.pl"
    )

    def stored(self) -> dict[str, Any]:
        """The background file goes by its name alone; a notice holds its digest."""
        return {**super().stored(), "background": self.background and Path(self.background).name}
