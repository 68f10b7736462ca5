from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest

from sdk.driver import Driver


@pytest.fixture
def start_sdk(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Driver]]:
    """`start_sdk("java-3.2.1")` starts a driver with a new home folder, for the length of the test."""
    with ExitStack() as stack:
        yield lambda sdk, **arguments: stack.enter_context(Driver(sdk, tmp_path_factory.mktemp("sdk"), **arguments))
