import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of reference tables, which are not part of the project."""
    folder = os.environ.get("AUDITOR_REFERENCE_DATA")
    if not folder:
        pytest.skip("AUDITOR_REFERENCE_DATA is not set")
    return Path(folder)
