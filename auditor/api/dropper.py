"""The remedy as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from auditor.api.auditing import audit
from auditor.errors import EngineError, InputError
from auditor.table.column import Mask


class ProxyDropper(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Drops the cheapest set of columns that ends every confirmed finding in the rows given to ``fit``.

    The protected values come either as ``fit(X, sensitive_features=...)``, which metadata routing
    delivers without being asked, or from the columns of X named in ``protected``, which are dropped too.
    ``keep`` and ``cost`` are as in ``auditor.audit``, and ``options`` holds any of its other keywords.

    After ``fit``, ``drop_`` lists the dropped columns and ``audit_`` is the audit behind them.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(
        self,
        protected: str | Sequence[str] | None = None,
        *,
        keep: Sequence[str] = (),
        cost: Mapping[str, float] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.protected = protected
        self.keep = keep
        self.cost = cost
        self.options = options

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        validate_data(self, X, skip_check_array=True)
        frame = pd.DataFrame(X).reset_index(drop=True)
        features = [
            str(name)
            for name in getattr(self, "feature_names_in_", [f"x{at}" for at in range(frame.shape[1])])
        ]
        frame = frame.set_axis(features, axis=1)
        protected = [self.protected] if isinstance(self.protected, str) else list(self.protected or ())
        if sensitive_features is not None:
            given = pd.DataFrame(sensitive_features).reset_index(drop=True)
            if len(given) != len(frame):
                raise InputError(f"sensitive_features has {len(given):,} rows, and X has {len(frame):,}.")
            given = given.rename(
                columns=lambda name: name if isinstance(name, str) else f"sensitive_feature_{name}"
            )
            frame = frame.assign(**{str(name): given[name] for name in given})
            protected += list(given.columns)
        if not protected:
            raise InputError(
                "ProxyDropper needs the protected values: pass sensitive_features to fit (in a Pipeline, "
                "with sklearn.set_config(enable_metadata_routing=True)), or name columns of X in protected."
            )
        options = {"leakage": False, **(self.options or {})}
        self.audit_ = audit(frame, protected, keep=self.keep, cost=self.cost, **options)
        if self.audit_.problems or self.audit_.remedy is None:
            raise EngineError(" ".join(self.audit_.problems))
        # The audit tidies names, but keeps the columns in their order.
        columns = zip(features, self.audit_.columns, strict=False)
        drop = self.audit_.remedy.drop
        self.drop_ = [name for name, own in columns if own.role == "protected" or own.reading.name in drop]
        self._support = np.array([name not in self.drop_ for name in features])
        return self

    def transform(self, X: Any) -> Any:
        """X without the dropped columns. A DataFrame stays one, with its types and index."""
        check_is_fitted(self)
        validate_data(self, X, reset=False, skip_check_array=True)
        return X.loc[:, self._support] if isinstance(X, pd.DataFrame) else np.asarray(X)[:, self._support]

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self._support

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
