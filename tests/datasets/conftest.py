import pytest

from skhouse.datasets import read_sales


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, name="sales.csv", **arguments):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sales(path, **arguments)

    return save_and_read
