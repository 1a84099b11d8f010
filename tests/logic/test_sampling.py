import numpy as np
import pandas as pd
import pytest

from auditor.logic.sample import draw
from auditor.pipeline.prepare import prepare
from auditor.runtime import Run
from auditor.settings import Settings


def sample(frame, number=1, **options):
    settings = Settings.build({"protected": "race", **options})
    with prepare(frame, settings, Run()) as prepared:
        table = prepared.dataset.sample(len(frame), 0, prepared.run)
        return draw(table, prepared.roles, prepared.roles.targets[0], settings, number)


def cells(table, name):
    return table[name].values[table[name].codes].tolist()


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 1000, (5000, 3)), columns=["a", "b", "c"])
    return frame.assign(race=["rare"] * 50 + ["x", "y"] * 2475)


def test_the_papers_vote_keeps_a_majority_and_drops_a_tie():
    frame = pd.DataFrame(
        {
            "marital": ["husband", "wife", "husband", "single", "single", "husband"],
            "race": ["black", "white", "white", "black", "white", "black"],
        }
    )
    drawn = sample(frame)
    assert list(zip(cells(drawn.rows, "marital"), cells(drawn.rows, "race"), strict=True)) == [
        ("husband", "black"),
        ("wife", "white"),
    ]
    assert (drawn.seen.rows, drawn.merged, drawn.dropped) == (6, 2, 2)
    assert drawn.weights.tolist() == [2, 1]
    assert sample(frame, vote=False).rows.rows == 6


def test_a_relative_majority_wins_and_weights_are_votes():
    frame = pd.DataFrame({"a": ["x"] * 4 + ["y"], "race": list("abcbc"), "w": [5, 1, 1, 1, 1]})
    assert cells(sample(frame, ignore="w").rows, "race") == ["b", "c"]
    assert cells(sample(frame, weight="w").rows, "race") == ["a", "c"]


def test_the_default_sample_has_3400_cells_and_follows_seed_and_run(people):
    first = cells(sample(people).seen, "a")
    assert len(first) == 3400 // 4
    assert cells(sample(people).seen, "a") == first
    assert cells(sample(people, seed=1).seen, "a") != first
    assert cells(sample(people, number=2).seen, "a") != first
    assert sample(people, sample_rows=0).seen.rows == 5000


def test_a_small_group_can_be_kept_without_changing_its_base_rate(people):
    drawn = sample(people, sample_rows=100, sample_per_group=30)
    assert cells(drawn.seen, "race").count("rare") == 30
    assert drawn.base_rate(0) == pytest.approx(0.01, abs=0.0002)


def test_rows_are_drawn_by_survey_weight(people):
    weights = np.select([people.race == "rare", people.race == "x"], [0, 9], 1)
    drawn = cells(sample(people.assign(w=weights), weight="w", sample_rows=200).seen, "race")
    assert (drawn.count("rare"), drawn.count("x"), drawn.count("y")) == (0, 180, 20)


def test_rows_without_a_protected_value_are_left_out(people):
    people.loc[100:, "race"] = None
    assert sample(people).seen.rows == 100
