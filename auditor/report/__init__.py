"""An audit as terminal text, JSON, CSV and HTML."""
