import pandas as pd

import auditor


def test_an_old_stata_file_is_read_in_the_given_encoding(tmp_path):
    towns, path = ["Москва", "Казань"], tmp_path / "old.dta"
    stored = [town.encode("cp1251").decode("latin-1") for town in towns]
    frame = pd.DataFrame({"town": stored, "month": pd.to_datetime(["2020-01-01", "2020-02-01"])})
    frame.to_stata(path, version=114, write_index=False, convert_dates={"month": "tm"})
    found = auditor.inspect(path, encoding="cp1251")
    assert set(found.examples["town"]) == set(towns)
    assert found.columns[1].kind == "date"
