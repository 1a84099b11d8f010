from auditor.reading.cells import ALWAYS_MISSING

__all__ = ["ALWAYS_MISSING"]
