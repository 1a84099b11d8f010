"""Training under --id, on a table in which each person fills six rows."""

import numpy as np
import pytest

from auditor.errors import InputError
from auditor.reading.read import read_table
from auditor.settings import ReadSettings
from auditor.training.proxy import stand_ins
from auditor.training.trainer import Trainer

CLUB = "club = rugby -> sex = Male"


@pytest.fixture(scope="module")
def visits(make_people):
    once = make_people(800).rename_axis("person").reset_index()
    return once.loc[np.random.default_rng(0).permutation(once.index.repeat(6))].reset_index(drop=True)


@pytest.mark.parametrize("options", [{}, {"explicit": True, "max_rows": 4000, "chunk_rows": 1000}])
def test_no_person_is_both_trained_and_tested_on_and_the_id_is_no_feature(train, visits, plans, options):
    training = train(visits, id="person", seeds=1, **options).training
    (plan,) = plans
    own, held = (set(plan.table["person"].codes[rows]) for rows in (plan.training, plan.test))
    assert not own & held
    assert len(own) == pytest.approx(640, abs=2)
    assert "person" not in training.columns
    assert any("by person" in note for note in training.notes)


def test_rows_without_an_id_are_people_of_their_own(train, visits, plans):
    unknown = visits.person < 100
    train(visits.assign(person=visits.person.mask(unknown)), id="person", seeds=1, proxy=CLUB)
    assert unknown[plans[0].training].sum() == pytest.approx(480, abs=40)


def test_a_search_validates_on_other_people(train, visits, plans, monkeypatch):
    fitted, fit = [], Trainer.fit
    monkeypatch.setattr(
        Trainer, "fit", lambda self, rows, *a, **k: fitted.append(rows) or fit(self, rows, *a, **k)
    )
    train(visits, id="person", seeds=1, proxy=CLUB, search=1, search_steps=300, environments="partition")
    (plan,) = plans
    drawn = plan.draw(plan.random(1, 0)).rows
    validation = np.setdiff1d(drawn, fitted[0])
    assert len(validation) == pytest.approx(len(drawn) / 5, rel=0.1)
    assert not set(visits.person[validation]) & set(visits.person[fitted[0]])


def test_a_column_that_only_tells_people_apart_does_not_give_z_away(visits):
    table = read_table(visits.assign(desk="d" + (visits.person // 2).astype(str)), ReadSettings())[0]
    z, columns = (visits.club == "rugby").to_numpy(), ["desk", "badge"]
    assert stand_ins(table, z, np.arange(len(z)), columns) == columns
    assert stand_ins(table, z, visits.person.to_numpy(), columns) == ["badge"]


def test_copies_of_a_person_do_not_narrow_an_interval(train, visits):
    once, copied = (
        np.ptp(train(frame, id="person", seeds=1, proxy=CLUB).training.leaning.accuracy_interval)
        for frame in (visits.drop_duplicates(), visits)
    )
    assert copied == pytest.approx(once, rel=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": "site"}, "2 of the people in site for training and 1 for testing are too few"),
        (
            {"id": "person", "environments": "partition", "split_by": "person"},
            "--split-by cannot be the --id",
        ),
    ],
)
def test_an_id_that_cannot_serve_is_refused(train, visits, options, message):
    with pytest.raises(InputError, match=message):
        train(visits, proxy=CLUB, **options)


def test_the_id_cannot_be_embedded(train, visits, vectors):
    with pytest.raises(InputError, match="--text cannot be the --id"):
        train(visits, id="person", text="person", embedding=vectors)
