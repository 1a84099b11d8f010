"""One seed of the experiment: its rows are drawn, and every method is trained on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from sklearn.decomposition import PCA

from auditor.learn.encoding import Encoder
from auditor.learn.splits import Fold
from auditor.learn.weights import balanced, reweighing
from auditor.record.training import Hyperparameters, Method, Tuning
from auditor.stats import approval_cutoff
from auditor.table.column import Array
from auditor.training.descent import HIDDEN_UNITS, Learner, descend
from auditor.training.environments import SMALLEST, thinned
from auditor.training.metrics import Fitted, Repeat
from auditor.training.network import Network, has_collapsed
from auditor.training.plan import Plan
from auditor.training.text import Embedder, embed

ROWS_A_FEATURE = 10
_FEWEST_COMPONENTS = 16
"""With a handful, no method can learn the label."""
_BATCH_CELLS = 2**24
"""Activations of the models that are trained together. It bounds the memory of a search."""


@dataclass(frozen=True, eq=False)
class Features:
    """The features of every row, by an encoder that has seen the training rows alone."""

    encoder: Encoder
    x: Array
    components: Array
    """The principal components of the embedding, whose dimensions come last in ``x``. Empty without one."""
    most: int | None

    @classmethod
    def of(cls, plan: Plan, embedder: Embedder | None) -> "Features":
        vectors, known, components = None, None, np.empty((0, 0))
        if plan.text is not None and embedder is not None:
            vectors = embed(plan.table, plan.text, embedder)
            known = vectors[plan.training]
        encoder = Encoder.fit(plan.table.take(plan.training), plan.columns, plan.text, known)
        if known is not None:
            components = PCA(svd_solver="covariance_eigh").fit(known.astype(float)).components_
        return cls(encoder, encoder.transform(plan.table, vectors), components, plan.settings.text_dimensions)

    def basis(self, rows: int, switches: Sequence[float] = ()) -> Array:
        """What a model of so many rows learns from, by all features. With more, it could fit any noise.

        Constructed environments, with these ``switches``, allow fewer. IRM must tell their real difference
        from that of sampling, whose square grows as the components over the rows.
        """
        allowed = max(_FEWEST_COMPONENTS, round(rows * np.ptp(switches or (0, 1)) ** 2))
        others = np.eye(self.x.shape[1] - self.components.shape[1])
        kept = self.components[: self.most or min(allowed, rows // ROWS_A_FEATURE)]
        return np.asarray(block_diag(others, kept), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Trainer:
    """``number`` is that of the seed. ``tick`` gets shares of each ``fit``, which add up to 1."""

    plan: Plan
    features: Features
    number: int
    tick: Callable[[float], None]

    def repeat(self, selection: Tuning) -> Repeat:
        plan, x, y = self.plan, self.features.x, self.plan.y
        random = plan.random(3, self.number)
        draw, shift = plan.draw(random), plan.settings.environments == "shift"

        def ordinary(rows: Array, whole: Method, dropped: Method) -> dict[Method, Learner]:
            erm = Learner(selection.erm, np.ones(len(rows)))
            without = replace(erm, features=self.features.encoder.outside(plan.proxy.columns))
            return {whole: erm, dropped: without} if plan.proxy.columns else {whole: erm}

        learners = ordinary(draw.rows, "erm", "erm-dropped")
        learners["irm"] = Learner(selection.irm, draw.weights.sum(axis=1))
        learners["erm-reweighted"] = Learner(
            selection.erm, reweighing(plan.patterns[draw.rows], y[draw.rows])
        )
        models = self.fit(draw.rows, list(learners.values()), draw.weights, natural=not shift)
        fitted = dict(zip(learners, models, strict=True))

        rows = thinned(plan.training, 2 * plan.z + y, random)
        learners = ordinary(rows, "erm-natural", "erm-natural-dropped")
        # A partition leaves the rows as they are, so its first models are the ordinary ones.
        fitted |= zip(learners, self.fit(rows, list(learners.values())) if shift else models, strict=False)
        slopes = np.stack([fitted[method].network.slopes(x[draw.rows]) for method in ("erm", "irm")])
        return Repeat(Fold(draw.rows, plan.test), fitted, slopes, self._upper_bound(selection.erm, random))

    def _upper_bound(
        self, hyper: Hyperparameters, random: np.random.Generator
    ) -> tuple[float, int, int] | None:
        """The accuracy on label-balanced rows without the proxy, and how many train and test."""
        plan, parts = self.plan, []
        for rows in (plan.training, plan.test):
            pools = [rows[(plan.z[rows] == plan.proxy.flipped) & (plan.y[rows] == label)] for label in (0, 1)]
            size = min(map(len, pools))
            parts.append(np.concatenate([random.choice(pool, size, replace=False) for pool in pools]))
        trained, held = parts
        if min(len(trained), len(held)) < SMALLEST:
            return None
        (model,) = self.fit(trained, [Learner(hyper, np.ones(len(trained)))], natural=False)
        right = (model.network.logits(self.features.x[held]) > 0) == plan.y[held]
        return float(right.mean()), len(trained), len(held)

    def fit(
        self,
        rows: Array,
        learners: Sequence[Learner],
        environments: Array | None = None,
        natural: bool = True,
    ) -> list[Fitted]:
        """``natural`` rows have the label as often as the table has. Others are half positive.

        On natural rows every model answers positive as often as the first, since approving fewer would narrow
        any gap. A plain fit to a rare label gives all rows one answer, so its classes are weighted equally,
        and each answer is given as often as it is true.
        """
        x, y = self.features.x[rows], self.plan.y[rows]
        rare = natural and self.plan.rare_label
        if rare:
            learners = [replace(one, weights=balanced(y, one.weights)) for one in learners]
        fitted: list[Fitted] = []
        rate = float(y.mean())
        for learner, network in zip(learners, self._networks(x, y, environments, learners), strict=True):
            logits = network.logits(x)
            # Judged before the cut-off moves, which would make even noise give both answers.
            collapsed = has_collapsed(logits, y, learner.weights)
            cutoff = 0.0
            if rare or (natural and (fitted or collapsed)):
                cutoff = threshold(logits, rate)
            elif natural:
                rate = float(np.mean(logits > 0))
            fitted.append(Fitted(network.cut_at(cutoff), collapsed))
        return fitted

    def _networks(
        self, x: Array, y: Array, environments: Array | None, learners: Sequence[Learner]
    ) -> list[Network]:
        """Networks that read all features, though they may have learnt from fewer."""
        settings = self.plan.settings
        basis = self.features.basis(len(x), () if environments is None else self.plan.switches)
        # The embedding comes last and is read whole or not at all, so a mask needs only to be cut short.
        learners = [replace(one, features=np.resize(one.features, len(basis))) for one in learners]
        size = max(1, _BATCH_CELLS // (len(x) * (HIDDEN_UNITS if settings.model == "mlp" else 1)))
        starts = range(0, len(learners), size)
        return [
            network.after(basis)
            for start in starts
            for network in descend(
                x if self.plan.text is None else x @ basis.T,
                y,
                np.ones((len(x), 1)) if environments is None else environments,
                learners[start : start + size],
                model=settings.model,
                seed=int(self.plan.random(2, self.number).integers(2**32)),
                device=settings.device,
                tick=lambda share: self.tick(share / len(starts)),
            )
        ]


def threshold(logits: Array, rate: float) -> float:
    """Midway between the approval cutoff and the next logit, so that rounding moves no row across it."""
    cutoff = approval_cutoff(logits, None, rate)
    if cutoff == logits.min():
        return float(cutoff - np.log(rate / (1 - rate)))  # A model that knows nothing gives the base rate.
    return float(cutoff + logits[logits < cutoff].max()) / 2
