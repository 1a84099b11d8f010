"""The functions behind the public names of ``auditor``."""
