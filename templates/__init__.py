"""The templates of the HTML report, shipped as ``auditor.templates``."""
