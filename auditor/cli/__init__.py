"""The ``auditor`` command."""
