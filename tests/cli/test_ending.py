"""How a command ends when its surroundings fail: the status, what it says and what it leaves behind."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import auditor
from auditor.api import auditing

GATE = ("audit", "staff.csv", "--protected", "sex", "--no-leakage", "--fail-on-proxy")
COMMANDS = [
    " ".join(GATE),
    "check staff.csv --audit a.json",
    "report a.json",
    "inspect staff.csv",
    "encode staff.csv --protected sex --out Łódź",
]


@pytest.fixture(autouse=True)
def folder(staff, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    staff.replace({"nurse": "Łódź", "miner": "Łódź Kaliska"}).to_csv("staff.csv", index=False)
    auditor.discover("staff.csv", "sex").to_json("a.json")


def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return os.fdopen(writing, "w")


def full_disk():
    if not Path("/dev/full").exists():
        pytest.skip("This system has no /dev/full")
    return Path("/dev/full").open("w")


@pytest.mark.parametrize("line", COMMANDS)
@pytest.mark.parametrize(("encoding", "shown"), [("cp1252", r"\u0141ód\u017a"), ("cp1250", "Łódź")])
def test_text_in_another_code_page(command, monkeypatch, line, encoding, shown):
    out = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", out)
    assert command(*line.split()).status == (1 if "--fail-on-proxy" in line else 0)
    assert shown in out.buffer.getvalue().decode(encoding)


def test_json_is_utf8_in_any_code_page(command, monkeypatch):
    out = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", out)
    command(*GATE, "--json", "-")
    assert "Łódź" in [own["conditions"][0]["value"] for own in json.loads(out.buffer.getvalue())["findings"]]


@pytest.mark.parametrize("line", [*COMMANDS, "report a.json --csv -", "export a.json", "--help", "--version"])
@pytest.mark.parametrize(("broken", "cause"), [(closed_pipe, "Broken pipe"), (full_disk, "No space left")])
def test_a_failing_standard_output_gets_one_line(command, monkeypatch, line, broken, cause):
    with broken() as out:
        monkeypatch.setattr(sys, "stdout", out)
        done = command(*line.split())
    (said,) = [own for own in done.err.splitlines() if not own.startswith("Notice")]
    assert done.status == 2
    assert said.startswith(f"Error: Cannot write to standard output: {cause}")


@pytest.mark.parametrize(("stream", "status"), [("stdout", 2), ("stderr", 1)])
def test_a_closed_pipe_loses_no_file(command, monkeypatch, stream, status):
    with closed_pipe() as pipe:
        monkeypatch.setattr(sys, stream, pipe)
        assert command(*GATE, "--json", "b.json").status == status
    assert auditor.load("b.json").complete


class Panic(BaseException):
    """Like the one that PyO3 raises."""


@pytest.mark.parametrize(
    ("failure", "status"),
    [
        (Panic(), 3),
        (MemoryError(), 3),
        (EOFError(), 3),
        (BrokenPipeError(32, "Broken pipe"), 3),
        (SystemExit(1), 3),
        (SystemExit("A library gave up"), 3),
        (KeyboardInterrupt(), 130),
    ],
)
def test_no_failure_looks_like_a_failed_gate(command, monkeypatch, failure, status):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(auditing, "audit", fail)
    assert command(*GATE).status == status


def reading_from_a_pipe(scratch, hangup):
    """An audit that has begun to copy its standard input into ``scratch``, and waits for the rest."""
    scratch.mkdir()
    code = f"import signal; signal.signal(signal.SIGHUP, signal.{hangup}); import auditor.__main__"
    process = subprocess.Popen(
        [sys.executable, "-c", code, "audit", "-", "--protected", "sex", "--no-leakage"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "TMPDIR": str(scratch)},
    )
    process.stdin.write(Path("staff.csv").read_bytes())
    process.stdin.flush()
    while process.poll() is None and not list(scratch.glob("*/*")):
        time.sleep(0.02)
    return process


@pytest.mark.skipif(os.name != "posix", reason="Signals")
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_leaves_no_copy_of_the_table(tmp_path, name, status):
    with reading_from_a_pipe(tmp_path / "scratch", "SIG_DFL") as process:
        process.send_signal(signal.Signals[name])
    assert (process.returncode, list((tmp_path / "scratch").iterdir())) == (status, [])


@pytest.mark.skipif(os.name != "posix", reason="Signals")
def test_nohup_keeps_an_audit_running(tmp_path):
    with reading_from_a_pipe(tmp_path / "scratch", "SIG_IGN") as process:
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 0
