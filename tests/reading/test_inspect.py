import pytest

import auditor
from auditor.cli import main

TEXT = "zip,pay,sex,id\n02134,$5,Male,\x1b[31ma\n10001,$7.50, male,[bold]b\n02134,?,Female,c\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "t.csv").write_text(TEXT)
    return tmp_path / "t.csv"


@pytest.mark.parametrize("chunk_rows", [None, 2])
def test_inspect(path, chunk_rows):
    found = auditor.inspect(path, chunk_rows=chunk_rows)
    assert (found.name, found.rows, found.streamed) == ("t.csv", 3, bool(chunk_rows))
    frame = found.to_frame()
    assert frame.loc["pay", ["kind", "distinct", "missing", "examples"]].tolist() == [
        "number",
        2,
        1,
        (5, 7.5),
    ]
    assert frame.loc["sex", "examples"] == ("Male", "Female")
    assert "' male' as 'Male'" in repr(found)


def test_the_command_shows_cells_as_text(path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["inspect", str(path), "--numeric", "ZIP"])
    out, err = capsys.readouterr()
    lines = {line.split()[0]: " ".join(line.split()[1:]) for line in out.splitlines()}
    assert stop.value.code == 0
    assert lines["t.csv:"] == "3 rows, 4 columns"
    assert lines["zip"] == "number 2 0 2134 to 10001"
    assert "never repeat" in lines["id"]
    assert "[bold]b" in out
    assert "\x1b" not in out
    assert "merged" in err


def test_the_command_keeps_emoji_whole_and_spells_out_what_is_unseen(tmp_path, capsys):
    family = "\N{WOMAN}\N{ZERO WIDTH JOINER}\N{GIRL}"
    path = tmp_path / "t.csv"
    path.write_text(f"bio,n\n{family} mum,1\n\N{GIRL}a\N{ZERO WIDTH SPACE}b,2\n", encoding="utf-8")
    with pytest.raises(SystemExit):
        main(["inspect", str(path)])
    said = capsys.readouterr().out
    assert f'"{family} mum"' in said
    assert '"\N{GIRL}a\\u200bb"' in said
