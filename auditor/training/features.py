"""The names by which a trained model finds its features."""

from auditor.learn.encoding import ColumnEncoding, Encoder
from auditor.training.text import embed

__all__ = ["ColumnEncoding", "Encoder", "embed"]
