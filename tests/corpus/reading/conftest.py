import pytest

from tsfoundry.corpus import read_series


@pytest.fixture
def read(tmp_path):
    """Read text as the file `data.csv`."""

    def read_text(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_series(path, **options)

    return read_text
