import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("VOCALFLOWS_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("VOCALFLOWS_SHARED does not name the folder of real songs")
    return Path(folder)
