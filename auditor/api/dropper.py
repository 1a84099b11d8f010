"""The remedy as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from auditor.api.auditing import audit
from auditor.errors import EngineError, InputError
from auditor.reading.raw import column_names
from auditor.table.column import Mask


class ProxyDropper(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Drops the cheapest set of columns that ends every confirmed finding in the rows given to ``fit``.

    The protected values come either as ``fit(X, sensitive_features=...)``, which metadata routing
    delivers without being asked, or from the columns of X named in ``protected``, which are dropped too.
    ``keep`` and ``cost`` are as in ``auditor.audit``, and ``options`` holds any of its other keywords.

    After ``fit``, ``drop_`` lists the dropped columns and ``audit_`` is the audit behind them.

    Example::

        features = auditor.ProxyDropper("sex").fit_transform(auditor.datasets.load_german())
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
        protected = [self.protected] if isinstance(self.protected, str) else list(self.protected or ())
        X = self._validated(X, ensure_min_samples=2, ensure_min_features=len(protected) + 1)
        numbered = [f"x{at}" for at in range(self.n_features_in_)]
        features = [str(name) for name in getattr(self, "feature_names_in_", numbered)]
        frame = _as_pandas(X).set_axis(features, axis=1)
        if sensitive_features is not None:
            given = _as_pandas(sensitive_features)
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
        unwanted = {column.reading.name for column in self.audit_.columns if column.role == "protected"}
        self.drop_ = _features_behind(unwanted.union(self.audit_.remedy.drop), features)
        self._support = np.array([name not in self.drop_ for name in features])
        return self

    def transform(self, X: Any) -> Any:
        """X without the dropped columns. A pandas, Polars or Arrow table stays one, with its types."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        kept = self.get_support(indices=True).tolist()
        if isinstance(X, pd.DataFrame):
            return X.iloc[:, kept]
        return X.select(kept) if isinstance(X, pa.Table) else X[:, kept]

    def _validated(self, X: Any, **checks: Any) -> Any:
        """A table is left as it is. Anything else becomes a NumPy array, in which any cell is allowed."""
        if isinstance(X, pa.RecordBatch):
            X = pa.table(X)
        try:
            if not _is_table(X):
                return validate_data(self, X, dtype=None, ensure_all_finite=False, **checks)
            # Not every scikit-learn sees the names of every library's tables, but all see those of pandas.
            names = pd.DataFrame(columns=X.column_names if isinstance(X, pa.Table) else X.columns)
            validate_data(self, names, skip_check_array=True, **checks)
            return X
        except ValueError as error:
            raise InputError(str(error)) from error

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self._support

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars")


def _is_table(data: Any) -> bool:
    return isinstance(data, pd.DataFrame | pa.Table) or (
        _is_polars(data) and type(data).__name__ == "DataFrame"
    )


def _as_pandas(data: Any) -> pd.DataFrame:
    """A table or one column. Arrow's types are kept, since NumPy's would round large integers."""
    if _is_polars(data):
        frame = data if _is_table(data) else data.to_frame(data.name or "sensitive_feature_0")
        # Arrow has no 128-bit integers.
        data = frame.cast(
            {name: str for name, kind in frame.schema.items() if "Int128" in str(kind)}
        ).to_arrow()
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pd.arrays.ArrowExtensionArray(data)
    elif isinstance(data, pa.Table):
        data = data.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return pd.DataFrame(data).reset_index(drop=True)


def _features_behind(columns: set[str], features: list[str]) -> list[str]:
    """The audit tidies a feature's name, and calls a field of a nested feature ``feature.field``."""
    names = column_names(features)[0]
    fields = columns - set(names)
    return [
        feature
        for feature, name in zip(features, names, strict=True)
        if name in columns or any(field.startswith(f"{name}.") for field in fields)
    ]
