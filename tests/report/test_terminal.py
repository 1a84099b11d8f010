import csv
import io

import pytest

from auditor.report.spreadsheet import to_csv
from auditor.wording import plain


def test_the_summary_fits_80_columns_and_a_pipe(make):
    lines = make.printed(make.everything("a very long value " * 9)).splitlines()
    assert max(map(len, lines)) <= 80
    assert all(line == line.rstrip() and "\x1b" not in line and "…" not in line for line in lines)


def test_many_findings_stay_short_and_say_where_the_rest_is(make):
    said = make.screen(make.crowded())
    assert len(said.splitlines()) <= 40
    assert "more groups" in said
    assert "--full prints" in said


def test_check_shows_counts_intervals_and_each_missed_threshold(make):
    weak = make.finding("job = nurse -> sex = Male", (85, 15, 515, 385), None, p_value=0.2)
    said = " ".join(
        make.printed(make.record(weak, make.finding("a > 1 -> sex = Male"), command="check")).split()
    )
    assert "1 of 2 rules is confirmed." in said
    assert "TP 85 FP 15 FN 515 TN 385" in said
    assert "precision 85% (77% to 91%)" in said
    missed = said.partition("Verdict: none.")[2].partition("2. a > 1")[0]
    assert all(name in missed for name in ("recall 14.2%", "p-value 0.2"))
    assert not any(name in missed for name in ("gain", "precision", "coverage"))
    assert "Verdict: proxy. Meets every threshold." in said


def test_every_part_of_an_audit_has_its_table(make):
    audit = make.everything()
    miss = make.finding("job = nurse -> race = Other", (100, 50, 500, 350), None)
    groups = (*audit.groups, make.group("Other", 600, "race", nearest_miss=miss))
    said = make.printed(audit.model_copy(update={"groups": groups}), 110)
    for part in (
        "Nearest misses",
        "15/85/10",
        "0.92 to 0.96",
        "30% (25% to 35%)",
        "309",
        "(collapsed)",
        "undefined",
    ):
        assert part in said


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J", r"\x1b[2J"),
        ("a\r\nb", r"a\r\nb"),
        ("\x9b1m\x07", r"\x9b1m\x07"),
        ("\u202eab", r"\u202eab"),
        ("Zoë 東京", "Zoë 東京"),
    ],
)
def test_plain_spells_out_what_a_terminal_would_obey(text, shown):
    assert plain(text) == shown


def test_markup_and_escapes_stay_text(make):
    word = "[red]x[/blue] :smile: \x1b]0;title\x07"
    said = make.printed(make.everything(word, "[bold]" + word, word), 110, force_terminal=True)
    assert r"[red]x[/blue] :smile: \x1b]0;title\x07" in said
    assert "\x1b]" not in said
    assert "\x07" not in said


def test_the_csv_has_one_row_a_finding(make):
    rows = list(csv.DictReader(io.StringIO(to_csv(make.everything('a, "b"; c')))))
    assert [row["verdict"] for row in rows] == ["proxy", "proxy", "proxy", "narrow", "unconfirmed"]
    assert rows[0]["rule"] == r'job = "a, \"b\"; c" -> sex = Male'
    assert (rows[0]["tp"], float(rows[0]["precision"]), rows[0]["drives_outcome"]) == (
        "300",
        300 / 310,
        "hired",
    )
    assert (rows[1]["same_rows_as"], rows[1]["held_out_tp"], rows[2]["held_out_tp"]) == ("1", "", "71")
    assert to_csv(make.record()).count("\n") == 1


@pytest.mark.parametrize("word", ["=cmd()", "+1+1", "-2+3", "@SUM(A1)", "  =cmd()", "\t=cmd()", "\r=cmd()"])
def test_no_csv_cell_is_a_formula(make, word):
    rows = list(csv.reader(io.StringIO(to_csv(make.everything(word, word, word)))))
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert word.strip() in rows[1][2]


def test_a_negative_number_stays_a_number_in_the_csv(make):
    assert ',"sex",-1,' in to_csv(make.record(make.finding("a > 1 -> sex = -1")))
