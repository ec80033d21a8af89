from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Real vendor files. Their licences keep them out of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real market files are not beside this checkout")
    return folder
