from collections.abc import Iterator

import pytest

from harness.mysql import MysqlServer


@pytest.fixture(scope="session")
def mysql_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[MysqlServer]:
    """Shared: a test that stops a server starts one of its own."""
    with MysqlServer(tmp_path_factory.mktemp("mysql")) as server:
        yield server
