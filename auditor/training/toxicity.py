"""The tables of the toxicity experiment of Adragna et al. (2020), from a Civil Comments file."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.table.column import Array, fold
from auditor.table.table import Table
from auditor.wording import series

IDENTITIES = {
    "Black": ("black",),
    "Muslim": ("muslim",),
    "LGBTQ": (
        "homosexual_gay_or_lesbian",
        "bisexual",
        "other_sexual_orientation",
        "other_gender",
        "transgender",
    ),
    "NeuroDiv": ("psychiatric_or_mental_illness", "intellectual_or_learning_disability"),
}
"""Each identity and its Civil Comments columns. A column with the identity's own name serves as well,
and so does one called ``about`` that holds each comment's identity."""
_TEXT = ("comment_text", "comment", "text")
_TOXICITY = ("toxicity", "target", "toxic")


def identity_frames(
    table: Table, text: str | None, label: str | None, max_rows: int, seed: int
) -> dict[str, pd.DataFrame]:
    """For each identity in the file: the comments about it alone, and those about none of the four.

    The columns are ``comment``, ``toxic`` and ``identity``. Above ``max_rows``, the comments about no
    identity are sampled, because the others are the scarce ones.
    """
    by_name = {fold(name): name for name in table.columns}

    def find(given: str | None, usual: Sequence[str], flag: str) -> str:
        name = given or next((by_name[name] for name in usual if name in by_name), None)
        if name is None:
            raise InputError(f"The file has no column {series(usual, 'or')}. Name yours with {flag}.")
        return name

    comments = table[find(text, _TEXT, "--text")]
    toxicity = _scores(table, find(label, _TOXICITY, "--label"))
    scores = {}
    for identity, groups in IDENTITIES.items():
        if names := [by_name[name] for name in (fold(identity), *groups) if name in by_name]:
            scores[identity] = np.max([_scores(table, name) for name in names], axis=0)
        elif "about" in by_name and (about := table[by_name["about"]]).kind == "text":
            named = np.array([fold(value) == fold(identity) for value in about.values], dtype=float)
            scores |= {identity: about.spread(named, np.nan)} if named.any() else {}
    if not scores:
        raise InputError(
            f"The file has no identity column, such as black, muslim or {IDENTITIES['LGBTQ'][0]}. "
            "Use the Civil Comments file with identity annotations."
        )
    # Most of Civil Comments has no identity annotation, which is not the same as having no identity.
    annotated = ~np.isnan([toxicity, *scores.values()]).any(axis=0) & ~comments.missing
    mentions = np.sum([score > 0 for score in scores.values()], axis=0)
    plain = np.random.default_rng(seed).permutation(np.flatnonzero(annotated & (mentions == 0)))
    frames = {}
    for identity, score in scores.items():
        mentioning = np.flatnonzero(annotated & (mentions == 1) & (score > 0))
        rows = np.union1d(mentioning, plain[: max(max_rows - len(mentioning), max_rows // 2)])
        frames[identity] = pd.DataFrame(
            {
                "comment": comments.values[comments.codes[rows]],
                "toxic": (toxicity[rows] >= 0.5).astype(int),
                "identity": np.where(score[rows] > 0, identity, "no identity"),
            }
        )
    return frames


def _scores(table: Table, name: str) -> Array:
    column = table[name]
    if set(column.values[:3]) <= {"False", "True"}:
        return column.spread((column.values == "True").astype(float), np.nan)
    if column.kind != "number" or column.values[0] < 0 or column.values[-1] > 1:
        raise InputError(f"{column.name!r} must hold scores from 0 to 1.")
    return column.numbers
