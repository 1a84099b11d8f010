import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "Xyzzy/42?"


@pytest.fixture(scope="session")
def postgres():
    """The URL of a server of the tests' own, which listens on loopback only and asks for a password."""
    sql = pytest.importorskip("sqlalchemy")
    pytest.importorskip("psycopg")
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not folders:
        pytest.skip("Debian's package postgresql is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as home, socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        Path(home, "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, user)

        def run(program, *arguments):
            command = [folders[-1] / program, "--pgdata", "data", *arguments]
            subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "auditor", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {home} -c fsync=off"
        run("pg_ctl", "--options", options, "--log", "log", "--wait", "start")
        try:
            yield sql.URL.create("postgresql+psycopg", "auditor", PASSWORD, "127.0.0.1", port, "postgres")
        finally:
            run("pg_ctl", "--mode", "immediate", "--wait", "stop")
