import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest
from playwright.sync_api import Browser, expect, sync_playwright

from console.browser import PATIENCE_MILLIS, Console
from harness import Endpoint, Member, Members, fresh

# Playwright's own flags keep Chromium from most of its background traffic. These stop the rest.
FLAGS = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]


# Not for the session: while Playwright runs, no other test in the process can have an event loop.
@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH: run scripts/install-deps test"
    expect.set_options(timeout=PATIENCE_MILLIS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=FLAGS) as launched:
        yield launched


@pytest.fixture
def open_console(browser: Browser) -> Iterator[Callable[..., Console]]:
    """`open_console(member)` gives a tab with a profile of its own. The test fails if the tab notes any fault."""
    consoles: list[Console] = []
    with ExitStack() as stack:

        def create(member: Endpoint, **options: Any) -> Console:
            usual: dict[str, Any] = {"locale": "en-US", "viewport": {"width": 1360, "height": 800}}
            context = stack.enter_context(browser.new_context(**usual | options))
            context.set_default_timeout(PATIENCE_MILLIS)
            consoles.append(Console(context.new_page(), member))
            return consoles[-1]

        yield create
    assert [fault for console in consoles for fault in console.faults] == []


@pytest.fixture(scope="module")
def member(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Member]:
    """With login on, and shared by the tests of one file."""
    with Members(tmp_path_factory.mktemp("member"), auth="on") as members:
        yield members.start()[0]


@pytest.fixture
def ns(member: Member) -> str:
    """A namespace of the test's own."""
    name = fresh("ns")
    member.http.ok("POST", "/v3/admin/core/namespace", namespaceId=name, namespaceName=name)
    return name
