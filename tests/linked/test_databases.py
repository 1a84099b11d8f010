import traceback

import pytest

import auditor
from auditor import InputError
from auditor.reading.formats.database import connect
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
    assert "links lead there: the tables island" in done.err
    assert "Not audited, as they have no rows: the tables unused" in done.err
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
