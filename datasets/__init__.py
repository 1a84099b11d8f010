"""Example tables, all under CC BY 4.0. README.md has the credit."""

from importlib.resources import as_file, files

import pandas as pd

__all__ = ["load_adult", "load_german", "load_oulad"]


def load_adult() -> pd.DataFrame:
    """Adult: 48,842 people from the 1994 US census. Protected: ``sex``, ``race``. Label: ``income``."""
    return _load("adult.csv.gz")


def load_german() -> pd.DataFrame:
    """German Credit: 1,000 loans. Protected: ``sex``, ``age``, ``foreign_worker``. Label: ``credit_risk``.

    The original has no column for sex. It is derived from ``personal_status``, which still holds it.
    """
    return _load("german.csv.gz")


def load_oulad() -> tuple[pd.DataFrame, pd.DataFrame]:
    """OULAD: 28,785 students of the Open University, and their 32,593 registrations for courses.

    ``id_student`` links the two. Protected: ``gender``, ``age_band``, ``disability``.
    """
    return _load("students.csv.gz"), _load("registrations.csv.gz")


def _load(name: str) -> pd.DataFrame:
    with as_file(files(__name__) / name) as path:
        return pd.read_csv(path, keep_default_na=False, na_values=[""])
