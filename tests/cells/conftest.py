import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def made_up(rng):
    """So many different words, whose letters say nothing."""

    def words(count, length=7):
        letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (2 * count, length))
        return np.array(list(dict.fromkeys(map("".join, letters)))[:count], dtype=object)

    return words


@pytest.fixture
def prose(rng, made_up):
    """Texts of a dozen words, the commonest far ahead of the rest."""

    def texts(rows):
        shares = 1 / np.arange(1, 501)
        return np.array(
            list(map(" ".join, rng.choice(made_up(500), (rows, 12), p=shares / shares.sum()))), object
        )

    return texts
