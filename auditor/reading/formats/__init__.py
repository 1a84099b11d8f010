"""Files and frames as Arrow columns. Libraries parse; this code finds the header and words the errors."""
