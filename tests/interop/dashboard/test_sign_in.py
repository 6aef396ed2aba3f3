"""Signing in and staying in, with the real commands."""

import json
import os
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from hubemu.state_folder import StateFolder
from tests.support import request
from tests.tools.support import HELLO, HUBCTL, ask, finish, start

pytestmark = pytest.mark.interop


def link_for(state):
    return json.loads(subprocess.check_output([*HUBCTL, "dashboard", "--state", state, "--json"]))


@contextmanager
def run(state):
    with start("run", "--state", state, "--port", 0, "--exit-with-stdin") as process:
        ready = process.stdout.readline().decode()
        token = StateFolder(state).control_access().token
        yield token
        outcome = finish(process)
        assert (outcome.status, outcome.err) == (0, "")
        assert token not in ready + outcome.out


@contextmanager
def embed(state):
    with start("mcp", "--embedded", "--state", state) as process:
        ask(process, request("initialize", **HELLO))
        yield StateFolder(state / ".embedded/1").control_access().token
        assert finish(process) == (0, "", "")


@pytest.mark.parametrize("serve", [run, embed])
def test_the_page_says_that_the_hub_is_gone_and_finds_it_again(tab, tmp_path, serve):
    tab.requests_may_fail = True
    page, state = tab.page, tmp_path / "state"
    with serve(state) as first_token:
        page.goto(link_for(state)["link"])
        tab.go("Faults")
        page.get_by_label("Device for these faults").select_option(label="Front door")
        tab.go("House")
        tab.button("Kitchen lamp").click()
        assert "code" not in page.url
    expect(page.get_by_role("alert")).to_contain_text("The hub is gone")
    with serve(state) as token:
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()
        expect(tab.button("Kitchen lamp")).to_be_focused()
        page.get_by_role("switch", name="Hall light: Power").click()
        expect(tab.belief("Hall light", "light.power")).to_have_text("On")
        tab.go("Faults")
        page.get_by_role("switch", name="offline", exact=True).click()  # The choice is kept.
        expect(page.get_by_role("region", name="Active faults")).to_contain_text("Front door")
        tab.go("House")
        page.reload()
        expect(tab.belief("Hall light", "light.power")).to_have_text("On")
    assert token != first_token
    assert not [url for url in tab.requests if token in url or first_token in url]
    assert page.context.cookies() == []


def test_a_browser_without_a_good_link_is_told_what_to_run(tab, browser, tmp_path):
    tab.requests_may_fail = True
    with run(tmp_path):
        link = link_for(tmp_path)["link"]
        with browser.new_context() as other:
            first = other.new_page()
            first.goto(link)
            expect(first.get_by_text("Live", exact=True)).to_be_visible()
            tab.page.goto(link)
            expect(tab.page.get_by_text("every browser is now signed out")).to_be_visible()
            expect(first.get_by_role("alert")).to_contain_text("does not know this browser")
        expect(tab.page.get_by_text("hubctl dashboard")).to_be_visible()
        link = link_for(tmp_path)["link"]
        for _ in range(2):  # The same browser may open its link again.
            tab.page.goto("about:blank")
            tab.page.goto(link)
            expect(tab.device("Kitchen lamp")).to_be_visible()
    (tmp_path / "dashboard.json").write_text(
        json.dumps(json.loads((tmp_path / "dashboard.json").read_text()) | {"secret": "00" * 32})
    )
    with run(tmp_path):
        expect(tab.page.get_by_role("alert")).to_contain_text("does not know this browser")


def test_the_command_signs_a_browser_in_with_no_code_in_its_command_line(browser, tmp_path):
    with run(tmp_path), browser.new_context() as context:
        command = [*HUBCTL, "dashboard", "--state", tmp_path]
        opened = subprocess.check_output(command, env=os.environ | {"BROWSER": "echo"}, text=True)
        address = opened.splitlines()[0]
        assert address == (tmp_path / "sign-in.html").as_uri()
        page = context.new_page()
        page.goto(address)
        expect(page.get_by_role("article", name="Kitchen lamp")).to_be_visible()
    assert not (tmp_path / "sign-in.html").exists()
