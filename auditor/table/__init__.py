"""Files and frames to typed, integer-coded tables."""
