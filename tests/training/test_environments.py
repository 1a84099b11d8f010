import numpy as np
import pytest

from auditor.errors import InputError
from auditor.learn.weights import reweighing
from auditor.table.column import Column
from auditor.training import environments

ROWS = 8000
TRAINING = np.arange(0, ROWS, 2)


@pytest.fixture(scope="module")
def zy():
    random = np.random.default_rng(0)
    z = random.random(ROWS) < 0.4
    return z, (random.random(ROWS) < np.where(z, 0.5, 0.2)).astype(int)


def cells(rows, z, y):
    return np.bincount(2 * z[rows] + y[rows], minlength=4).tolist()


@pytest.mark.parametrize("switches", [(0.2, 0.1), (0.3, 0.25, 0.05), (0, 0.5)])
def test_shifted_environments_are_disjoint_equal_and_exact(zy, switches):
    draw = environments.shift(TRAINING, *zy, switches, np.random.default_rng(1))
    half = len(draw.rows) / len(switches) / 2
    for inside, switch, record in zip(draw.weights.T == 1, switches, draw.environments, strict=True):
        expected = pytest.approx(half * np.array([1 - switch, switch, switch, 1 - switch]))
        assert cells(draw.rows[inside], *zy) == expected == list(dict(record.cells).values())
    assert len(set(draw.rows)) == len(draw.rows)
    assert set(draw.rows) <= set(TRAINING)


def test_environments_are_as_large_as_the_scarcest_cell_allows(zy):
    draw = environments.shift(TRAINING, *zy, (0.2, 0.1), np.random.default_rng(1))
    assert len(draw.rows) == 4 * (0.8 * cells(TRAINING, *zy)[3] / 1.7 // 10 * 10)


def test_a_short_cell_is_named_with_a_way_out(zy):
    z, y = zy
    with pytest.raises(InputError, match=r"Z = 0 with a positive label has 0 training rows.*--proxy"):
        environments.shift(TRAINING, z, y * z, (0.2, 0.1), np.random.default_rng(1))


def test_agreement_weights_z_and_the_label_to_halves_and_keeps_their_odds_ratio():
    random = np.random.default_rng(0)
    z = random.random(ROWS) < 0.05
    y = (random.random(ROWS) < np.where(z, 0.4, 0.1)).astype(int)
    agrees, disagrees = environments.by_agreement([z], y).values()
    np.testing.assert_array_equal([agrees > 0, disagrees > 0], [z == y, z != y])
    for weights in (agrees, disagrees):
        assert [np.average(one, weights=weights) for one in (z, y)] == pytest.approx([0.5, 0.5])
    a, b, c, d = cells(np.arange(ROWS), z, y)
    assert (agrees.sum() / disagrees.sum()) ** 2 == pytest.approx(a * d / (b * c))


def test_weights_reverse_the_link_for_the_shifted_test(zy):
    z, y = zy
    assert np.bincount(2 * z + y, environments.reweighted(z, y, 0.9)) == pytest.approx(
        [0.05, 0.45, 0.45, 0.05]
    )


def test_reweighting_makes_z_and_the_label_independent(zy):
    z, y = zy
    weights = reweighing(z, y)
    for side in (z, ~z):
        assert np.average(y[side], weights=weights[side]) == pytest.approx(y.mean())
    assert np.average(z, weights=weights) == pytest.approx(z.mean())


def test_a_partition_by_a_column_never_names_a_rare_value(zy):
    cells = np.where(np.arange(ROWS) % 4 < 2, "a", "b").astype(object)
    cells[:6] = "secret"
    draw = environments.split_by(Column.of("site", "text", cells), TRAINING, *zy, np.random.default_rng(0))
    assert {one.name for one in draw.environments} == {"site = a, and a few other rows", "site = b"}
    assert (draw.weights.sum(axis=1) == 1).all()
    assert len(draw.rows) == pytest.approx(0.8 * len(TRAINING), abs=8)


def test_a_number_partitions_by_its_quartiles():
    labels, names = environments.by_column(Column.of("age", "number", np.arange(100)), np.arange(100))
    assert np.bincount(labels).tolist() == [25] * 4
    assert names[:4] == ["age up to 24", "age above 24, up to 49", "age above 49, up to 74", "age above 74"]
