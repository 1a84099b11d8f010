import pandas as pd
import pytest

from auditor.errors import InputError


def write(folder, *cells):
    folder.mkdir(parents=True)
    pd.DataFrame({"n": cells}).to_parquet(folder / "part.parquet")


@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
@pytest.mark.parametrize("named", [".", "loans", "loans/data"])
def test_a_table_that_keeps_its_deleted_rows_is_refused(read, tmp_path, mark, name, named):
    write(tmp_path / "loans" / "data", 1, 2)
    (tmp_path / "loans" / mark).parent.mkdir()
    (tmp_path / "loans" / mark).write_text("{}")
    with pytest.raises(InputError, match=f"loans is an? {name} table.*live rows"):
        read(tmp_path / named)


def test_linked_partitions_are_read_once(read, tmp_path):
    root = tmp_path / "table"
    write(root / "year=1", 1)
    write(tmp_path / "archive", 2)
    (root / "year=2").symlink_to(tmp_path / "archive")
    (root / "latest").symlink_to(root / "year=1")
    (root / "year=1" / "loop").symlink_to(root)
    assert read(root).cells == {"n": [1, 2], "year": [1, 2]}
    (root / "year=3").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match="year=3 in table links to nothing"):
        read(root)


def test_a_partition_may_start_with_an_underscore(read, tmp_path):
    write(tmp_path / "_year=1", 1)
    write(tmp_path / "_year=2", 2)
    write(tmp_path / "_temporary", 3)
    assert read(tmp_path).cells == {"n": [1, 2], "_year": [1, 2]}
