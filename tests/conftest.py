import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.cli import main


@pytest.fixture(scope="session")
def reference():
    """The folder of reference tables, which are not part of the project."""
    folder = os.environ.get("AUDITOR_REFERENCE_DATA")
    if not folder:
        pytest.skip("AUDITOR_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def adult():
    return auditor.datasets.load_adult().drop(columns="fnlwgt")


@pytest.fixture
def staff():
    """600 people. ``job`` gives sex away, ``shift`` does so less well, and pay follows ``shift`` alone."""
    rng = np.random.default_rng(7)
    female = rng.random(600) < 0.5
    job = np.where(rng.random(600) < 0.7, np.where(female, "nurse", "miner"), "clerk")
    shift = np.where(female & (rng.random(600) < 0.5), "early", "late")
    return pd.DataFrame(
        {
            "job": job,
            "shift": shift,
            "age": rng.integers(20, 65, 600),
            "town": rng.choice(["north", "south", "east"], 600),
            "sex": np.where(female, "Female", "Male"),
            "paid": np.where(rng.random(600) < np.where(shift == "early", 0.1, 0.7), "yes", "no"),
        }
    )


@pytest.fixture
def command(capsys):
    """Run ``auditor`` in this process: its exit status, standard output and standard error."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def bank():
    """800 clients with accounts and transactions, as the keywords of an audit of ``age``.

    Everyone has a pension payment and a large payment, but only for the old are they one and the same.
    Half of the women, and no man, hold a rose card.
    """
    rng = np.random.default_rng(3)
    ids, old, female = np.arange(800), rng.random(800) < 0.4, rng.random(800) < 0.5
    clients = pd.DataFrame(
        {"id": ids, "age": np.where(old, "old", "young"), "sex": np.where(female, "F", "M")}
    ).assign(floor=rng.integers(0, 4, 800))
    accounts = pd.DataFrame({"account_id": ids + 5000, "client": ids, "plan": rng.choice(["a", "b"], 800)})
    large, small = rng.integers(3001, 6000, 800), rng.integers(100, 3000, 800)
    other = rng.choice(["rent", "fee", "food", "fuel"], 800)
    parts = [("pension", np.where(old, large, small)), (other, np.where(old, small, large))]
    trans = pd.concat(pd.DataFrame({"account": ids + 5000, "kind": k, "amount": a}) for k, a in parts)
    trans = trans.assign(till=rng.choice(list("xyz"), len(trans))).reset_index(drop=True)
    colour = np.where(female & (rng.random(800) < 0.5), "rose", "grey")
    return {
        "table": clients,
        "related": {
            "account": accounts,
            "trans": trans,
            "card": pd.DataFrame({"holder": ids, "colour": colour}),
        },
        "link": ["id=account.client", "account.account_id=trans.account", "id=card.holder"],
    }


@pytest.fixture(scope="session")
def postgres():
    """The URL of a server of the tests' own, which listens on loopback only and asks for a password."""
    sql = pytest.importorskip("sqlalchemy")
    pytest.importorskip("psycopg")
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not folders:
        pytest.skip("Debian's package postgresql is not installed")
    password = "Xyzzy/42?"
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as home, socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        Path(home, "password").write_text(password)
        if user:
            shutil.chown(home, user)

        def run(program, *arguments):
            command = [folders[-1] / program, "--pgdata", "data", *arguments]
            subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "auditor", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {home} -c fsync=off"
        run("pg_ctl", "--options", options, "--log", "log", "--wait", "start")
        try:
            yield sql.URL.create("postgresql+psycopg", "auditor", password, "127.0.0.1", port, "postgres")
        finally:
            run("pg_ctl", "--mode", "immediate", "--wait", "stop")
