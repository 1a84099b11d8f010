"""From a file or a frame to a typed table.

``formats`` turns bytes into Arrow columns (a ``RawTable``), and ``column_types`` decides what their cells
mean. ``read`` joins the two for a table in memory, and ``stream`` for one that is read in parts.
"""
