from auditor.reading.column_types.options import ColumnOptions

Wishes = ColumnOptions
