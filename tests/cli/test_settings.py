"""A setting is declared once, and means the same from Python, a flag and a file."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest
import typer
from typer.testing import CliRunner

from auditor import InputError
from auditor.cli import _MOST_USED
from auditor.cli.options import with_settings
from auditor.settings import Settings, Thresholds
from auditor.settings.option import Options, option


@dataclass(frozen=True, kw_only=True)
class Brewing(Options):
    """Brewing"""

    milk: float = option(0.1, "Share of milk.", "X", fraction=True)
    spice: tuple[str, ...] = option((), "Add this.", "NAME")
    stir: bool = option(True, "Stir it.")
    cups: int | None = option(None, "How many.", "N", at_least=1, stored=False)


def test_a_new_setting_is_a_flag_a_key_and_part_of_the_record(tmp_path):
    app, built = typer.Typer(), []

    @app.command()
    @with_settings(Brewing)
    def brew(**options: Any) -> None:
        built.append(Brewing.build(options))

    (tmp_path / "a.toml").write_text('milk = "20%"\ncups = 2')
    stored = {"milk": 0.2, "spice": ["mint", "clove"], "stir": False}
    flags = [word for name in ("spice", "stir") for word in Brewing.declared()[name].arguments(stored[name])]
    assert flags == ["--spice", "mint", "--spice", "clove", "--no-stir"]
    CliRunner().invoke(app, ["--config", str(tmp_path / "a.toml"), *flags], catch_exceptions=False)
    assert built == [Brewing(milk=0.2, spice=("mint", "clove"), stir=False, cups=2)]
    assert built[0].stored() == stored


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("min_recall", "15%", 0.15),
        ("ignore", "id", ("id",)),
        ("ignore", range(2), ("0", "1")),
        ("ignore", None, ()),
        ("bands", {"age": [25, 40]}, ("age=25,40",)),
        ("background", Path("a.pl"), "a.pl"),
        ("jobs", "2", 2),
    ],
)
def test_loose_values(name, given, value):
    assert Settings.build({name: given}) == replace(Settings(), **{name: value})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"milk": "150%"}, "--milk is a fraction from 0 to 1, not 1.5: write 0.015 or 1.5%."),
        ({"milk": "nan"}, "--milk is a fraction from 0 to 1, not nan."),
        ({"milk": "much%"}, "--milk cannot be 'much%'. Not a number."),
        ({"cups": "0"}, "--cups must be at least 1, not 0."),
        ({"cup": 1}, "Unknown option 'cup'. Did you mean 'cups'?"),
    ],
)
def test_a_bad_value_names_its_flag(given, message):
    with pytest.raises(InputError) as error:
        Brewing.build(given)
    assert str(error.value) == message


def test_a_time_limit_is_finite():
    with pytest.raises(InputError, match="--timeout"):
        Settings.build({"timeout": "inf"})


def test_one_group_is_taken_from_a_saved_audits_settings():
    stored = Settings.build({"protected": "sex", "alpha": 0.01}).stored()
    assert Thresholds.among(stored) == Thresholds(alpha=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "ignore = " + "[" * 5000 + "]" * 5000,
        "cost = " + "{a = " * 5000 + "1" + "}" * 5000,
        "cost" + ".a" * 5000 + " = 1",
        "[cost" + ' . "a"' * 5000 + "]",
        "seed = " + ("{a" + ".a" * 90 + " = ") * 200 + "1" + "}" * 200,
    ],
    ids=lambda text: text[:12],
)
def test_deeply_nested_toml_gets_one_line(command, tmp_path, text):
    (tmp_path / "a.toml").write_text(text)
    done = command("audit", "any.csv", "--config", tmp_path / "a.toml")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert "nested too deeply" in done.err


@pytest.mark.parametrize(
    "name", ["audit", "model", "monitor", "check", "train", "inspect", "encode", "toxicity"]
)
def test_help_begins_with_the_options_that_most_people_need(command, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "200")
    _, _, first, *rest = command(name, "--help").out.split("╭─")
    flags = re.findall(r"^│ [ *]*--(\S+)", first, re.MULTILINE)
    assert first.startswith(" Most used") and flags == _MOST_USED[name].split() and len(flags) <= 12
    assert "--config" in "".join(rest)
