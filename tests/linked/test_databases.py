import hashlib
import sqlite3
import traceback
import uuid
from contextlib import closing

import pytest

import auditor
from auditor import InputError
from auditor.reading.formats.database import Database, connect
from auditor.settings.links import without_secrets

sql = pytest.importorskip("sqlalchemy")
CARD = 'card"; DROP TABLE client; --'


def fill(url, bank):
    tables, column = sql.MetaData(), sql.Column
    client = sql.Table(
        "client",
        tables,
        column("id", sql.Integer, primary_key=True, autoincrement=False),
        column("age", sql.Text),
        column("sex", sql.Text),
        column("floor", sql.Numeric(4, 3)),
    )
    card = sql.Table(
        CARD,
        tables,
        column("number", sql.Integer, primary_key=True),
        column("holder", sql.ForeignKey("client.id")),
        column("select %s", sql.Text, key="colour"),
    )
    sql.Table("island", tables, column("x", sql.Integer))
    sql.Table("unused", tables, column("owner", sql.ForeignKey("client.id")))
    engine = sql.create_engine(url, poolclass=sql.NullPool)
    with engine.begin() as connection:
        tables.create_all(connection)
        connection.execute(client.insert(), bank["table"].to_dict("records"))
        connection.execute(card.insert(), bank["related"]["card"].to_dict("records"))


@pytest.fixture(scope="module")
def on_postgres(postgres, bank):
    fill(postgres, bank)
    return postgres.render_as_string(hide_password=False)


@pytest.fixture(scope="module")
def on_sqlite(bank, tmp_path_factory):
    path = tmp_path_factory.mktemp("sql") / "a bank #1?.db"
    fill(sql.URL.create("sqlite", database=str(path)), bank)
    return str(path)


@pytest.fixture(params=["on_sqlite", "on_postgres"])
def database(request):
    return request.getfixturevalue(request.param)


def test_declared_keys_are_the_links(database, bank, command, tmp_path):
    outputs = [f"--{kind}={tmp_path / kind}" for kind in ("json", "html", "csv")]
    done = command(
        "audit", database, "--main-table", "client", "--protected", "sex", "--no-leakage", *outputs
    )
    audit = auditor.load(tmp_path / "json")
    assert done.status == 0
    assert audit.findings[0].columns == (f"{CARD}.select %s",)
    assert (audit.findings[0].tp, audit.findings[0].fp) == (
        (bank["related"]["card"].colour == "rose").sum(),
        0,
    )
    assert [c.reading.name for c in audit.columns if c.role == "key"] == [
        "id",
        f"{CARD}.number",
        f"{CARD}.holder",
    ]
    assert "no main row has a row there: the tables island and unused" in done.err
    assert "Xyzzy" not in done.out + done.err + "".join(path.read_text() for path in tmp_path.iterdir())
    again = auditor.check(database, audit=audit, chunk_rows=300)
    assert again.findings[0].tp == audit.findings[0].tp


def test_a_related_table_may_come_from_a_database(database, bank):
    given = {"related": {"client": database}, "link": "holder=client.id"}
    audit = auditor.discover(bank["related"]["card"], "colour", engine="complete", **given)
    assert audit.findings.confirmed[0].columns == ("client.sex",)
    assert "Xyzzy" not in audit.to_json()


def test_the_connection_cannot_write(database):
    with pytest.raises(InputError, match=r"read-?only"), connect(database) as opened:
        opened.connection.execute(sql.text("DELETE FROM island"))


def test_the_tables_are_named_when_none_is_chosen(database):
    with pytest.raises(InputError, match=r"Choose a table with --main-table.*'client'"):
        auditor.inspect(database)


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(InputError, match="unable to open"):
        auditor.inspect(f"sqlite:///{tmp_path}/absent.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "template",
    [
        "postgresql+psycopg://auditor:Xyzzy@{}/postgres",
        "postgresql+psycopg://auditor@{}/postgres?password=Xyzzy",
        "postgresql+psycopg://auditor@{0}/postgres?password=Xyzzy@{0}",
        "postgresql+psycopg://auditor:Xyzzy@{0}/Xyzzy@{0}/postgres",
        "postgresql+psycopg://auditor:Xyzzy@{}/postgres?Xyzzy=1",
        "postgresql+psycopg://auditor:Xyzzy@{}Xyzzy/postgres",
        "postgresql+psycopg://{0}/postgres?password=Xyzzy@{0}",
        "nosuch://auditor:Xyzzy@{}/postgres",
    ],
)
def test_no_error_holds_the_password(postgres, template):
    url = template.format(f"{postgres.host}:{postgres.port}")
    with pytest.raises(InputError) as caught:
        auditor.inspect(url)
    assert "Xyzzy" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("url", ["jdbc:postgresql://me:Xyzzy@host/bank", "postgresql:/me:Xyzzy@host/bank"])
def test_a_url_that_is_taken_for_a_file_is_quoted_without_its_password(url):
    for read in (auditor.inspect, auditor.load):
        with pytest.raises(InputError, match="me@host/bank"):
            read(url)


@pytest.mark.parametrize("url", ["db://me:Xyzzy@host/bank", "db://me@host/bank?password=Xyzzy"])
@pytest.mark.parametrize("before", ["", "audit t.csv --protected sex", "audit t.csv --seed", "report"])
def test_a_url_in_the_wrong_place_is_quoted_without_its_password(command, before, url):
    done = command(*before.split(), url)
    assert done.status == 2
    assert "me@host" in done.err and "Xyzzy" not in done.err


@pytest.mark.parametrize(
    "url", ["db://u:p@h/n", "db://u:p?a/c@h/n", "db://u@h/n?password=p", "db://u:p@h/n?password=p%40q&b=c"]
)
def test_a_url_is_shown_without_its_secrets(url):
    assert without_secrets(url) == "db://u@h/n"


@pytest.fixture(params=["sqlite", "postgresql"])
def made(request, tmp_path):
    """Makes a database from statements, of which ``sqlite`` and ``postgresql`` are for that one alone."""
    if request.param == "sqlite":
        url = sql.URL.create("sqlite", database=str(tmp_path / "made.db"))
    else:
        server, name = request.getfixturevalue("postgres"), f"db{uuid.uuid4().hex}"
        run(server, f"CREATE DATABASE {name}")
        url = server.set(database=name)

    def make(*statements, **only):
        run(url, *statements, *only.get(request.param, ()))
        return url.render_as_string(hide_password=False)

    make.kind = request.param
    return make


def run(url, *statements):
    with sql.create_engine(url, poolclass=sql.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def values(table, rows):
    return f"INSERT INTO {table} VALUES " + ", ".join(map(str, rows)).replace("None", "NULL")


def people(keys, type_="text"):
    """Women have the even places."""
    rows = [(key, "FM"[at % 2]) for at, key in enumerate(keys)]
    return f"CREATE TABLE person (id {type_} PRIMARY KEY, sex text)", values("person", rows)


def cards(holders, type_="text", table="card"):
    made = f"CREATE TABLE {table} (holder {type_} REFERENCES person (id), colour text)"
    return made, values(table, [(holder, "grey") for holder in holders])


def with_a_card(url, table="card", **options):
    rule = f"{{has {table}}} -> sex = F"
    audit = auditor.check(url, rule, main_table="person", **options)
    about_tables = [str(doubt) for doubt in audit.doubts if doubt.kind == "table"]
    return audit.findings[0].tp, audit.findings[0].fp, about_tables


def test_text_keys_are_not_retyped(made):
    keys = ["X20", "1.1", "1.10", "7", "07", "?", *map(str, range(100, 160))]
    assert with_a_card(made(*people(keys), *cards(["X20", "1.1", "7", "?", "100"]))) == (2, 3, [])


def test_keys_match_by_the_databases_collation(made):
    any_case = "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    made(postgresql=[any_case])
    url = made(*people(["ab", "cd", "ef"], "text COLLATE nocase"), *cards(["AB", "Ef", "cd"]))
    assert with_a_card(url) == (2, 1, [])


def test_orphans_are_a_doubt_and_no_evidence(made):
    keys = [f"p{at}" for at in range(200)]
    holders = [key if at % 2 else f"lost-{key}" for at, key in enumerate(keys)]
    unchecked = "SET session_replication_role = replica" if made.kind == "postgresql" else "SELECT 1"
    url = made(unchecked, *people(keys), *cards(holders))
    audit = auditor.audit(url, "sex", main_table="person")
    assert not audit.findings and audit.leakage[0].auc < 0.6
    (doubt,) = audit.doubts
    assert doubt.text == "the declared key card.holder matches no id in 100 rows"
    assert "--link id=card.holder" in doubt.way_out
    assert with_a_card(url, link="id=card.holder") == (0, 100, [])


def test_all_tables_are_read_in_one_state(made, monkeypatch):
    made(sqlite=["PRAGMA journal_mode = WAL"])
    url, batches = made(*people("abcd"), *cards("abcd")), Database.batches

    def interrupted(database, table):
        if table == "card":
            made("DELETE FROM card WHERE holder = 'a'", "DELETE FROM person WHERE id = 'a'")
        return batches(database, table)

    monkeypatch.setattr(Database, "batches", interrupted)
    assert with_a_card(url) == (2, 2, [])
    assert with_a_card(url) == (1, 2, [])


def test_what_links_nothing_refuses_nothing(made):
    url = made(
        *people("abcd"),
        *cards("ab"),
        "CREATE TABLE offer (id int PRIMARY KEY, name text)",
        values("offer", [(1, "spring")]),
        "ALTER TABLE person ADD offer int REFERENCES offer (id)",
        sqlite=["CREATE TABLE gone (x int)", "CREATE VIEW stale AS SELECT x FROM gone", "DROP TABLE gone"],
        postgresql=["CREATE MATERIALIZED VIEW stale AS SELECT 1 WITH NO DATA"],
    )
    assert with_a_card(url) == (1, 1, [])


def test_a_table_that_no_link_reaches_is_a_doubt(made):
    url = made(
        *people("abcd"), *cards("ab"), "CREATE TABLE visit (who text)", "INSERT INTO visit VALUES ('a')"
    )
    doubt = "visit went unread, as no link leads there: add a --link, or pass --ignore 'visit.*'."
    assert with_a_card(url) == (1, 1, [doubt])
    assert with_a_card(url, ignore="visit.*") == with_a_card(url, link="id=visit.who") == (1, 1, [])


def test_a_lookup_is_judged_by_the_main_rows(made):
    url = made(
        "CREATE TABLE job (id int PRIMARY KEY, title text)",
        values("job", enumerate(["midwife", "nurse", "fitter"])),
        "CREATE TABLE person (id int PRIMARY KEY, sex text, job int REFERENCES job (id))",
        values("person", [(at, "MFFFMM"[at % 6], (2, 0, 0, 1, 1, 2)[at % 6]) for at in range(300)]),
    )
    audit = auditor.discover(url, "sex", main_table="person")
    assert ("job.title = midwife -> sex = F", 100, 0) in [(str(f.rule), f.tp, f.fp) for f in audit.findings]


@pytest.mark.parametrize("made", ["postgresql"], indirect=True)
def test_schemas_partitions_materialized_views_and_infinity(made):
    url = made(
        *people("abcd"),
        "CREATE SCHEMA shop",
        *cards("ac", table="shop.card"),
        "CREATE TABLE stay (who text REFERENCES person, until timestamptz, day date) PARTITION BY LIST (who)",
        "CREATE TABLE stay_a PARTITION OF stay FOR VALUES IN ('a')",
        "CREATE TABLE stay_rest PARTITION OF stay DEFAULT",
        values("stay", [("a", "infinity", "-infinity"), *[("b", "2024-03-01 10:00Z", "2024-03-01")] * 30]),
        "CREATE MATERIALIZED VIEW seen AS SELECT * FROM person",
    )
    assert with_a_card(url, "shop.card") == (2, 0, [])
    found = auditor.inspect(url, main_table="person")
    assert [link.tables[1] for link in found.links] == ["shop.card", "stay"]
    assert {own.kind for own in found.related if own.name in ("stay.until", "stay.day")} == {"date"}
    assert auditor.inspect(url, main_table="seen").rows == 4


def test_sqlites_hash_covers_its_log(tmp_path):
    path = tmp_path / "log.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        for statement in ("PRAGMA journal_mode = WAL", *people("abcd")):
            writer.execute(statement)
        before, stored = auditor.inspect(path).sha256, path.read_bytes()
        writer.execute("UPDATE person SET sex = 'F'")
        assert path.read_bytes() == stored
        assert auditor.inspect(path).sha256 != before
    assert auditor.inspect(path).sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
