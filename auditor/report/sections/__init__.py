"""One module for each section of the report. ``build.SECTIONS`` lists them."""
