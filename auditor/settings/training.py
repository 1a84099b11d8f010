"""Settings of ``train``, beyond those of an audit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from auditor.errors import InputError
from auditor.settings.option import Options, option

DEFAULT_EMBEDDING = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True, kw_only=True)
class ProxySettings(Options):
    """The proxy"""

    proxy: tuple[str, ...] = option((), "Take this rule as Z, in place of the strongest finding.", "RULE")
    findings: int = option(
        1, "Take this many of the strongest findings, on different columns.", "N", at_least=1
    )
    proxy_group: str | None = option(None, "Take this protected group itself as Z.", "[COL=]VALUE")
    proxy_column: tuple[str, ...] = option((), "Drop this column in the baselines without the proxy.", "COL")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.proxy and self.proxy_group is not None:
            raise InputError("--proxy and --proxy-group both name Z. Give one of them.")


@dataclass(frozen=True, kw_only=True)
class EnvironmentSettings(Options):
    """Environments"""

    environments: Literal["shift", "partition"] = option(
        "partition", "partition, of the rows as they are, or shift, a constructed stress test.", "DESIGN"
    )
    split_by: str | None = option(
        None, "Partition by this column, in place of agreement with the proxy.", "COL"
    )
    switch: tuple[float, ...] = option(
        (0.2, 0.1),
        "For shift: share of rows where Z and the label differ, one an environment.",
        "P",
        fraction=True,
    )
    test_switch: float = option(0.9, "The same for the shifted test.", "P", fraction=True)
    test_share: float | None = option(
        None, "Rows held back for testing: 50% for shift, 20% for partition.", "X", fraction=True
    )
    max_rows: int = option(200_000, "Train and test on a sample of a larger table.", "N", at_least=100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.split_by is not None and self.environments != "partition":
            raise InputError("--split-by makes a partition. Leave out --environments shift.")
        if self.switch != EnvironmentSettings.switch and self.environments != "shift":
            raise InputError("--switch shapes the constructed environments. Add --environments shift.")
        if len(set(self.switch)) < 2:
            raise InputError("IRM needs environments that differ. Give --switch twice, as in 0.2 and 0.1.")
        if self.test_share in (0, 1):
            raise InputError("--test-share must lie above 0 and below 1.")


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Options):
    """Models"""

    model: Literal["logistic", "mlp"] = option("logistic", "logistic or mlp.", "NAME")
    explicit: bool = option(False, "Let the models read the protected columns.")
    seeds: int = option(5, "Times to draw the environments and train.", "N", at_least=1)
    steps: int = option(1000, "Steps of full-batch Adam.", "N", at_least=1)
    learning_rate: float = option(0.05, "Adam's step size.", "X", at_least=1e-9)
    l2: float = option(0.01, "Weight of the L2 term.", "X", at_least=0)
    penalty: float = option(300.0, "Weight of IRM's invariance penalty.", "X", at_least=0)
    anneal_steps: int = option(100, "Steps before the penalty takes that weight.", "N", at_least=0)
    search: int = option(0, "Try this many random hyperparameters; the paper tries 50.", "N", at_least=0)
    search_steps: int = option(
        100_000, "Candidates take from a tenth of this many steps to all.", "N", at_least=300
    )
    selection: Literal["training", "oracle"] = option(
        "training", "Choose among them on training rows, or as an oracle that sees the test.", "NAME"
    )
    device: str = option("cpu", "Where torch computes, such as cuda.", "NAME")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.selection == "oracle" and not self.search:
            raise InputError("--selection oracle needs candidates to choose among. Add --search 50.")
        if self.anneal_steps >= self.steps and not self.search:
            raise InputError(
                f"The penalty would never apply in {self.steps} steps. Raise --steps or lower --anneal-steps."
            )


@dataclass(frozen=True, kw_only=True)
class TextSettings(Options):
    """Text"""

    text: str | None = option(None, "Embed this column of free text.", "COL")
    embedding: str = option(
        DEFAULT_EMBEDDING, "A sentence-transformers name or folder, or a .vec file.", "MODEL"
    )
    pooling: Literal["sum", "mean"] = option("sum", "sum or mean of a .vec file's word vectors.", "NAME")
    text_dimensions: int | None = option(
        None, "Principal components of the embedding to keep; by default as the rows allow.", "N", at_least=1
    )
    embedding_cache: bool = option(True, "Keep sentence embeddings on disk.", stored=False)

    def stored(self) -> dict[str, Any]:
        """An embedding on disk is recorded by its name, since its folder belongs to one machine."""
        path = Path(self.embedding).expanduser()
        return {**super().stored(), "embedding": path.resolve().name if path.exists() else self.embedding}


@dataclass(frozen=True, kw_only=True)
class TrainSettings(TextSettings, ModelSettings, EnvironmentSettings, ProxySettings):
    """All settings that ``train`` adds to those of ``audit``."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(len(self.proxy), self.findings) > 1 and (self.environments == "shift" or self.split_by):
            raise InputError("With --split-by or --environments shift, Z is one rule. Give one --proxy.")
