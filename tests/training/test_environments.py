import numpy as np
import pytest

from auditor.errors import InputError
from auditor.learn.weights import reweighing
from auditor.table.column import Column
from auditor.training import environments

ROWS = 8000
TRAINING, TEST = np.arange(0, ROWS, 2), np.arange(1, ROWS, 2)


@pytest.fixture(scope="module")
def zy():
    random = np.random.default_rng(0)
    z = random.random(ROWS) < 0.4
    return z, (random.random(ROWS) < np.where(z, 0.5, 0.2)).astype(int)


def cells(rows, z, y):
    return np.bincount(2 * z[rows] + y[rows], minlength=4).tolist()


@pytest.mark.parametrize(("switches", "last"), [((0.2, 0.1), 0.9), ((0.3, 0.25, 0.05), 0.5), ((0, 0.5), 1)])
def test_shifted_environments_are_disjoint_equal_and_exact(zy, switches, last):
    design = environments.shift(TRAINING, TEST, *zy, switches, last)
    rows, labels, tests = design.draw(np.random.default_rng(1))
    size = len(tests["shifted"])

    def expected(rows, switch):
        return pytest.approx(rows / 2 * np.array([1 - switch, switch, switch, 1 - switch]))

    held = np.split(tests["in-distribution"], len(switches))
    for at, switch in enumerate(switches):
        assert cells(rows[labels == at], *zy) == expected(0.8 * size, switch)
        assert cells(held[at], *zy) == expected(0.2 * size, switch) == design.tests[at].counts
    assert cells(tests["shifted"], *zy) == expected(size, last)
    used = np.concatenate([rows, tests["in-distribution"], tests["shifted"]])
    assert len(set(used)) == len(used) == size * (len(switches) + 1)
    assert set(rows) <= set(TRAINING)
    assert set(used[len(rows) :]) <= set(TEST) == set(tests["natural"])


def test_environments_are_as_large_as_the_scarcest_cell_allows(zy):
    size = environments.shift(TRAINING, TEST, *zy, (0.2, 0.1), 0.9).tests[-1].environment.cells.rows
    assert size == min(cells(TEST, *zy)[1:3]) / 0.48 // 100 * 100


def test_a_short_cell_is_named_with_a_way_out(zy):
    z, y = zy
    with pytest.raises(InputError, match=r"Z = 0 with a positive label has 0 training rows.*--proxy"):
        environments.shift(TRAINING, TEST, z, y * z, (0.2, 0.1), 0.9)


def test_reweighting_makes_z_and_the_label_independent(zy):
    z, y = zy
    weights = reweighing(z, y)
    for side in (z, ~z):
        assert np.average(y[side], weights=weights[side]) == pytest.approx(y.mean())
    assert np.average(z, weights=weights) == pytest.approx(z.mean())


def test_a_partition_keeps_every_row_and_never_names_a_rare_value(zy):
    cells = np.where(np.arange(ROWS) % 4 < 2, "a", "b").astype(object)
    cells[:6] = "secret"
    labels, names = environments.by_column(Column.of("site", "text", cells), TRAINING)
    design = environments.partition(TRAINING, TEST, *zy, labels, names, 0.9)
    assert [quota.environment.name for quota in design.training] == ["site = a, and 3 other rows", "site = b"]
    assert sorted(np.concatenate([pool for quota in design.training for pool in quota.pools])) == [*TRAINING]


def test_a_number_partitions_by_its_quartiles():
    labels, names = environments.by_column(Column.of("age", "number", np.arange(100)), np.arange(100))
    assert np.bincount(labels).tolist() == [25] * 4
    assert names[:4] == ["age up to 24", "age above 24, up to 49", "age above 49, up to 74", "age above 74"]


def test_rules_partition_by_which_of_them_fire():
    labels, names = environments.by_rules([np.array([0, 1, 1, 0], bool), np.array([0, 0, 1, 0], bool)])
    assert [names[at] for at in labels] == [
        "no rule fires",
        "rule 1 fires",
        "rules 1 and 2 fire",
        "no rule fires",
    ]
