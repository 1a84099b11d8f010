"""What a new section gets from being listed, and what a report needs of a saved audit's settings."""

import pytest

from auditor.errors import InputError
from auditor.report import build
from auditor.report.blocks import TextTable, bold, paragraph
from auditor.report.build import build_view
from auditor.report.card import Card, Cards
from auditor.report.html import notebook_html, to_html
from auditor.report.view import Section, answer


def scorecards(context):
    table = TextTable("Points", ["Rule", "Points"], "lr", [[f"rule {n}", str(n)] for n in range(12)])
    card = Card(context.record.findings[0], context)
    blocks = [paragraph(bold("<Eight>"), " rules at most."), table, Cards([card])]
    return Section("cards", "Scorecards", blocks, [answer("cards", "Which rules add up?", ["Just one."])])


def test_a_listed_section_shows_everywhere_and_is_masked_in_the_page(make, monkeypatch):
    monkeypatch.setattr(build, "SECTIONS", [scorecards])
    audit = make.record(make.finding("job = Xyzzy -> sex = Male", rare_values=("Xyzzy",)))
    said, page = make.printed(audit), to_html(audit)
    for text in ("Scorecards", "Which rules add up?", "Just one.", "rules at most.", "rule 9", "300 of the"):
        assert text in said
        assert text in page
    assert "Which rules add up?" in notebook_html(audit)
    assert "rule 11" in said
    assert "rule 11" in page
    assert '<a href="#cards">Scorecards</a>' in page
    assert "<b>&lt;Eight&gt;</b>" in page
    assert "Xyzzy" in said
    assert "Xyzzy" not in page


def test_settings_may_be_absent_or_unknown(make):
    audit = make.record(complete=False).model_copy(update={"settings": {"engine": ["newer"], "depth": 3}})
    page = to_html(audit)
    assert "from samples of the rows (by newer)" in page
    assert "--depth 3" in page
    assert "<dt>Seed" not in page


def test_a_damaged_setting_is_named(make):
    with pytest.raises(InputError, match="setting engine is not valid"):
        make.printed(make.record().model_copy(update={"settings": {"engine": 3}}))


def test_a_group_keeps_its_look_from_one_chart_of_a_trend_to_the_next(make):
    moves = {"leakage": {"Male": 0.9, "Female": 0.7}, "separation": {"Male": 0.55, "Female": 0.8}}
    series = [
        {"kind": kind, "protected": "sex", "group": group, "values": (0.5, now)}
        for kind, own in moves.items()
        for group, now in own.items()
    ]
    audit = make.record(trend={"names": ("jan", "now"), "rows": (1000, 1000), "series": series})
    first, second = build_view(audit).contents["trend"].blocks[1].blocks
    assert first.legend == second.legend == {"first": "sex = Male", "second": "sex = Female"}
