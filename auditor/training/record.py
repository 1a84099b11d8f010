"""What training adds to an audit."""

from auditor.rules.base import Record


class Training(Record):
    """The methods compared."""
