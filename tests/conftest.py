import pytest

pytest.register_assert_rewrite("harness", "sdk")
pytest_plugins = ["harness.fixtures", "sdk.fixtures"]
