"""The engines, which propose rules."""
