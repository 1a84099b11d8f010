"""Time pysubgroup on given conditions: ``python rival.py TABLE PROTECTED < conditions.json``.

It runs in pysubgroup's own environment and prints the seconds for all groups.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import pysubgroup as ps


def selector(column, op, value):
    if op == "=":
        return ps.EqualitySelector(column, value)
    # Its intervals are closed below and open above.
    low, high = (-np.inf, value) if op == "<" else (np.nextafter(value, np.inf), np.inf)
    return ps.IntervalSelector(column, low, high)


if __name__ == "__main__":
    frame, protected = pd.read_csv(sys.argv[1]), sys.argv[2]
    space = [selector(*condition) for condition in json.load(sys.stdin)]
    start = time.perf_counter()
    for group in frame[protected].unique():
        target = ps.BinaryTarget(protected, group)
        task = ps.SubgroupDiscoveryTask(frame, target, space, result_set_size=50, depth=2, qf=ps.WRAccQF())
        ps.DFS().execute(task)
    print(time.perf_counter() - start)
