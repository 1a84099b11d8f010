from types import SimpleNamespace

from auditor.cli import process


def test_a_second_pass_over_the_rows_is_timed_from_its_own_start(monkeypatch, capsys):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(process, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with process.progress_display() as show:
        for done in [0, 1, 2, 3, 4] * 2:
            show("Counting", done, 4)
            clock.now += 10
    one_pass = [
        "Counting: 25%, about 30 s left",
        "Counting: 50%, about 20 s left",
        "Counting: 75%, about 10 s left",
    ]
    assert capsys.readouterr().err.splitlines() == one_pass * 2
