"""The version of the package and of the audit format that it writes."""

__version__ = "0.2.0"
FORMAT = 2
