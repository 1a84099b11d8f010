"""Fewer dimensions for an embedding. With about as many features as rows, a model can fit any noise."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from sklearn.decomposition import PCA

from auditor.table.column import Array

ROWS_A_FEATURE = 10


@dataclass(frozen=True, eq=False)
class Reduction:
    """The principal components of an embedding, whose dimensions are the last of the features."""

    components: Array
    """Components by dimensions, those of the largest variance first."""
    other_features: int
    most: int | None
    """The components to keep, if the user has said."""

    @classmethod
    def fit(cls, x: Array, dimensions: int, most: int | None) -> "Reduction":
        """``x`` holds the features of the training rows."""
        components = PCA(svd_solver="covariance_eigh").fit(x[:, -dimensions:].astype(float)).components_
        return cls(components.astype(np.float32), x.shape[1] - dimensions, most)

    @property
    def dimensions(self) -> int:
        return int(self.components.shape[1])

    def kept(self, rows: int) -> int:
        """The components for a model that is trained on so many rows."""
        return min(self.most or rows // ROWS_A_FEATURE, len(self.components))

    def basis(self, rows: int) -> Array | None:
        """The features that such a model learns from, by all features. None if it can have them all."""
        kept = self.kept(rows)
        if kept == self.dimensions:
            return None
        return np.asarray(block_diag(np.eye(self.other_features, dtype=np.float32), self.components[:kept]))
