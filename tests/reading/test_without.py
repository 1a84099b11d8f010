"""A table without some of its rows is the table that a file without them gives."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from auditor.reading.source import open_dataset
from auditor.runtime import Run
from auditor.settings import Settings


@pytest.mark.parametrize("options", [{}, {"chunk_rows": 7}])
def test_no_type_or_notice_rests_on_the_absent_rows(tmp_path, options):
    frame = pd.DataFrame({"pay": [str(n) for n in range(30)], "job": ["clerk", "nurse", "cook"] * 10})
    absent = np.array([0, 8, 9, 29])
    frame.loc[absent] = [["n.a.!", "CLERK"], ["12%", None], ["lots", "monk"], ["1.5", "nurse."]]
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame.drop(index=absent).to_csv(tmp_path / "rest.csv", index=False)
    settings, run = Settings.build(options), Run(1)
    with (
        closing(open_dataset(tmp_path / "all.csv", settings, run)) as whole,
        closing(open_dataset(tmp_path / "rest.csv", settings, run)) as rest,
    ):
        kept = whole.without(whole, absent)
        assert whole.info.notices
        assert (kept.info.rows, kept.info.columns, kept.info.notices) == (26, rest.info.columns, ())
        assert list(kept.sample(9, 0, run).row_hashes()) == list(rest.sample(9, 0, run).row_hashes())
        assert list(kept.in_source(np.arange(26))) == list(frame.drop(index=absent).index)
