import os
from pathlib import Path

import pytest
from hypothesis import settings

# No deadline: the first example may have to wait for the search to be compiled.
settings.register_profile("leadline", derandomize=True, deadline=None, database=None)
settings.load_profile("leadline")


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("LEADLINE_DATA", "absent"))
    if not folder.is_dir():
        pytest.skip("LEADLINE_DATA names no folder of public data sets")
    return folder
