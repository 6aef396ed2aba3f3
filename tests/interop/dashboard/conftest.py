"""A real Chromium. Each test fails if its page logs an error or asks anything of another origin."""

from contextlib import ExitStack

import pytest

from hubemu_tools.bench.chromium import chromium
from hubemu_tools.bench.errors import MissingPeer
from hubemu_tools.control.client import Control
from hubemu_tools.control.server import serving
from tests.interop.peers import give_up

PATIENCE_MS = 30_000


class Tab:
    def __init__(self, page):
        self.page = page
        self.errors, self.requests = [], []
        # The browser itself logs each refusal and each failed connection.
        self.requests_may_fail = False
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: (self.errors.append("a dialog"), dialog.dismiss()))
        page.on("console", self._on_console)
        page.on("request", lambda request: self.requests.append(request.url))

    def _on_console(self, message):
        is_expected = self.requests_may_fail and message.text.startswith("Failed to load resource")
        if message.type in ("error", "warning") and not is_expected:
            self.errors.append(message.text)

    def go(self, view):
        self.page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def device(self, name):
        return self.page.get_by_role("article", name=name, exact=True)

    def belief(self, name, field):
        return self.device(name).locator(f'[data-field="{field}"] .belief')


# Playwright runs an event loop, which must be gone before any async test.
@pytest.fixture(scope="module")
def browser():
    with ExitStack() as stack:
        try:
            started = stack.enter_context(chromium())
        except MissingPeer as error:
            give_up(str(error))
        from playwright.sync_api import expect

        expect.set_options(timeout=PATIENCE_MS)
        yield started


@pytest.fixture
def tab(browser):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        tab = Tab(context.new_page())
        yield tab
        assert tab.errors == []
        assert len({url.split("/")[2] for url in tab.requests}) == 1


@pytest.fixture
def watch(tab, hub_factory, tmp_path):
    """Starts a hub on a frozen clock, and opens its page."""
    with ExitStack() as stack:

        def start(home=None, **options):
            hub = hub_factory(home, state=tmp_path / "state", **{"clock": "frozen"} | options)
            access = stack.enter_context(serving(hub, tmp_path / "state"))
            stack.callback(tab.page.goto, "about:blank")
            tab.page.goto(Control(access)("dashboard/code")["link"])
            tab.page.get_by_text("Live", exact=True).wait_for()
            return hub

        yield start
