import shutil
import socket
from urllib.parse import urlsplit

import pytest

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 120_000  # a busy machine is no failure


class Browser:
    """Each page is a new visitor. `outside` holds the requests, all aborted, that were not for loopback."""

    def __init__(self, chromium):
        self.chromium, self.outside = chromium, []

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def new_page(self, **options):
        context = self.chromium.new_context(**options)
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), self._refuse)
        return context.new_page()


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield Browser(chromium)
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens pages, closes them afterwards, and fails the test if one reached outside."""
    pages = []

    def open_page(**options):
        pages.append(browser.new_page(**options))
        return pages[-1]

    browser.outside.clear()
    yield open_page
    for page in pages:
        page.context.close()
    assert browser.outside == []


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find
