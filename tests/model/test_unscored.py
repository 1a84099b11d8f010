"""Rows that a model gives no score."""

import numpy as np
import pytest


@pytest.mark.parametrize("lacking", [np.nan, np.inf])
def test_a_group_that_often_lacks_a_score_is_a_doubt(lending, lacking):
    frame = lending.applicants(1000)
    frame["points"] = frame.skill.mask((frame.group == "B") & (frame.skill < -0.5), lacking)
    result = lending.audit(frame, score="points", jobs=1)
    (doubt,) = result.doubts
    assert doubt.kind == "outcome"
    assert doubt.text.startswith("points is missing for ") and doubt.text.endswith("group = B")
    assert result.model.rows == np.isfinite(frame.points).sum()
