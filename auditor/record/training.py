"""What training adds to an audit. No sentence here quotes a cell, so each can be shown as it is."""

from typing import Literal

from auditor.errors import InputError
from auditor.record.base import Summary
from auditor.record.finding import Findings
from auditor.record.text import GroupLabel, Name, Positive, Rows, Words

Method = Literal["erm", "irm", "erm-dropped", "erm-reweighted", "erm-natural", "erm-natural-dropped"]
Split = Literal["in-distribution", "shifted", "natural"]
ORDINARY: tuple[Method, ...] = ("erm-natural", "erm-natural-dropped")

METHOD_NAMES: dict[Method, str] = {
    "erm": "ERM",
    "irm": "IRM",
    "erm-dropped": "ERM without the proxy's columns",
    "erm-reweighted": "reweighted ERM",
    "erm-natural": "ordinary ERM",
    "erm-natural-dropped": "ordinary ERM without the proxy's columns",
}
"""As sentences and tables call them. Ordinary means trained on the rows as they are."""
SPLIT_NAMES: dict[Split, str] = {
    "natural": "your own test rows",
    "shifted": "the shifted test rows",
    "in-distribution": "test rows like those of training",
}


class Spread(Summary):
    """A fraction over the seeds."""

    mean: float | None
    """None where the figure is undefined for some seed, as equalized odds is when a group lacks a label."""
    sd: float | None
    """The sample standard deviation; None with one seed, or where ``mean`` is None."""
    values: tuple[float | None, ...]
    """One a seed."""


class Result(Summary):
    """One method on one set of test rows."""

    method: Method
    split: Split
    accuracy: Spread
    dp_gap: Spread
    """Demographic-parity distance: the largest gap between groups in the share predicted positive."""
    eo_gap: Spread
    """Equalized-odds distance: the mean of the largest gaps in true- and in false-positive rate."""
    auc: Spread | None = None
    """The area under the ROC curve. None in an audit of format 1."""


class Proxy(Summary):
    """Z, the yes-or-no variable from which the environments are built."""

    source: Literal["discovered", "given", "group"]
    """The strongest confirmed finding on the training rows, the user's rule, or the group itself."""
    protected: Name
    """The column against which all distances are measured."""
    group: GroupLabel
    rules: Findings
    """Counted on every row. Z is the first; others add environments. Empty when Z is the group."""
    flipped: bool
    """Z is 1 where the rule does not fire, so that Z = 1 goes with the positive label as in the data."""
    columns: tuple[Name, ...]
    """The proxy's columns, which the dropped methods go without. If empty, those methods did not run."""
    sentence: Words
    """How Z and its columns were chosen. It does not repeat the rule."""


class Cells(Summary):
    """Rows by Z and label."""

    z0_y0: Rows
    z0_y1: Rows
    z1_y0: Rows
    z1_y1: Rows

    @property
    def rows(self) -> int:
        return self.z0_y0 + self.z0_y1 + self.z1_y0 + self.z1_y1


class Environment(Summary):
    """A set of rows. Each seed draws its own training rows; ``cells`` are the first seed's, unweighted."""

    name: Name
    use: Literal["training"] | Split
    switch: float | None
    """The share of rows where Z differs from the label, if it was set by drawing or weighting the rows."""
    cells: Cells


class Hyperparameters(Summary):
    learning_rate: float
    steps: int
    l2: float
    penalty: float
    """The weight of the invariance penalty; 0 for ERM."""
    anneal_steps: int
    """Steps before the penalty rises from 1 to that weight."""


class Tuning(Summary):
    """How the hyperparameters were chosen."""

    strategy: Literal["fixed", "training", "oracle"]
    """``oracle`` looked at the test rows: ``Training.caveats`` then says so."""
    candidates: int
    """Settings tried for each of ERM and IRM; 0 when they were fixed."""
    overfit: dict[Method, int]
    """Candidates set aside because their training and validation losses differ by more than 0.05."""
    erm: Hyperparameters
    """Shared by all ERM baselines."""
    irm: Hyperparameters
    sentence: Words


class Changes(Summary):
    """Figures of one method on natural rows, less those of ordinary ERM. None where one is undefined."""

    dp_change: float | None = None
    dp_interval: tuple[float, float] | None = None
    """95%, from the standard error on the test rows and the spread over the seeds."""
    accuracy_change: float | None = None
    accuracy_interval: tuple[float, float] | None = None
    auc_change: float | None = None
    auc_interval: tuple[float, float] | None = None
    sentence: Words


class Leaning(Changes):
    """Whether an ordinary model leans on the proxy, by the changes of ``erm-natural-dropped``."""

    leans: bool | None
    """None when it cannot be told: no column to drop, too few test rows, or a collapsed model."""


class Winner(Summary):
    """The best of the methods that were trained on the environments."""

    method: Method
    split: Split
    figure: Literal["accuracy", "dp_gap", "eo_gap"]
    tied: tuple[Method, ...]
    """Methods that the test rows cannot tell from it."""
    sentence: Words
    """Who won, on which split and figure, and what it cost."""


class Collapse(Summary):
    """A method whose model learnt next to nothing, so that its small distances are no merit."""

    method: Method
    seeds: tuple[int, ...]
    """Positions, from 0, in ``Spread.values``."""


class Weight(Summary):
    """Log-odds for a category, or for one standard deviation of a number; the mean over seeds.

    For an MLP it is the mean slope over the training rows.
    """

    feature: Words
    """It names no text value that fewer than 10 rows have."""
    column: Name
    proxy: bool
    """The column is one of the proxy's."""
    erm: float
    irm: float


class UpperBound(Summary):
    """ERM trained and tested on label-balanced rows without the proxy: a rough ceiling for IRM."""

    accuracy: Spread
    training_rows: int
    test_rows: int
    sentence: Words


class Training(Summary):
    """ERM, IRM and their baselines, compared.

    An output shows ``caveats`` in full, ``leaning.sentence`` and ``winner.sentence`` before any table.
    """

    design: Literal["shift", "partition"]
    """Before format 3, a partition went by which rules fire, and now by their agreement with the label."""
    model: Literal["logistic", "mlp"]
    label: Name
    positive: Positive
    proxy: Proxy
    leaning: Leaning
    irm: Changes | None = None
    """What IRM gained and cost. None before format 3."""
    winner: Winner
    caveats: tuple[Words, ...]
    """What the figures must not be read without: the stress test, oracle selection, collapsed models."""
    notes: tuple[Words, ...]
    """Lesser facts: rows left out, sampling, undefined figures."""
    results: tuple[Result, ...]
    """By split, then by method. A partition has no ``in-distribution`` split: it would equal ``natural``."""
    seeds: int
    """The seeds that finished."""
    training_rows: int
    """The rows open to discovery, encoding and training."""
    test_rows: int
    """The rows held back from all of those. Every test is made of them."""
    environments: tuple[Environment, ...]
    columns: tuple[Name, ...]
    """What the models read."""
    explicit: bool
    """The protected columns are among ``columns``."""
    embedding: Name | None
    """What turned the text column into numbers, if there is one."""
    selection: Tuning
    collapsed: tuple[Collapse, ...]
    weights: tuple[Weight, ...]
    """The largest of ERM and of IRM, side by side."""
    upper_bound: UpperBound | None
    """None when too few rows are without the proxy."""

    def result(self, method: Method, split: Split) -> Result:
        for result in self.results:
            if (result.method, result.split) == (method, split):
                return result
        raise InputError(f"This run has no result for {method!r} on {split!r} rows. See its results.")
