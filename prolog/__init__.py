"""The Prolog and answer-set programs, shipped as ``auditor.prolog``."""
