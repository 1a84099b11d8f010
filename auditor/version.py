"""The version of the package and of the audit format that it writes."""

__version__ = "0.3.0"
FORMAT = 3
