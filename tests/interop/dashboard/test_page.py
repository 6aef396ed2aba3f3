"""The dashboard as people use it."""

import re

import pytest
from playwright.sync_api import expect

from hubemu.faults import FAULTS
from hubemu_tools.bench.dashboard_samplers import DEVICES, large_home
from hubemu_tools.control.client import Control
from hubemu_tools.control.server import serving
from hubemu_tools.lan_client import LanClient
from tests.emulator.zigbee_host.rig import rig_of
from tests.support import write

pytestmark = pytest.mark.interop

LAMP, DOOR, CLIMATE = "Kitchen lamp", "Front door", "Bedroom climate"
MARKUP = "<img src=x onerror=alert(1)>"
VIEWS = ("Timeline", "Tools", "Faults", "System", "House")


def act(hub, name, field, value):
    effect = hub.new_effect()
    hub.call("alyt.action", deviceId=hub.device(name).id, write=write(field, value), **effect)
    hub.settle()


def polled(tab, times=2):
    for _ in range(times):
        with tab.page.expect_response("**/hub/changes") as answer:
            pass
    return answer.value.json()


def test_a_lamp_is_switched_from_the_tool_console(tab, watch):
    hub = watch()
    tab.go("Tools")
    form = tab.page.get_by_role("form", name="alyt.action")
    form.get_by_label("deviceId").select_option(label=LAMP)
    tab.button("Power → On").click()
    tab.button("Call").click()
    expect(tab.page.get_by_role("group", name="Result")).to_contain_text('"status": "admitted"')
    assert hub.device(LAMP).state["light"]["power"] is False
    tab.button("Settle all that is in flight").click()
    tab.page.get_by_role("link", name="Follow in the timeline").click()
    expect(tab.page.locator(".story > header")).to_contain_text("· carried out")
    tab.go("House")
    expect(tab.belief(LAMP, "light.power")).to_have_text("On")
    assert [(each.key, each.value) for each in hub.device(LAMP).commands] == [("power", True)]


def test_each_tool_has_a_form_and_a_refusal_is_shown(tab, watch):
    hub = watch()
    tab.requests_may_fail = True
    tab.go("Tools")
    links = tab.page.get_by_role("navigation", name="Tools").get_by_role("link")
    expect(links.locator("strong")).to_have_text([tool["name"] for tool in hub.tools])
    links.filter(has_text="multi_action").click()
    tab.button("Add to actions").click()
    for index, (name, shortcut) in enumerate([(LAMP, "Power → On"), (DOOR, "Bolt → Unlocked")]):
        action = tab.page.get_by_role("group", name=f"actions[{index}]")
        action.get_by_label("deviceId").select_option(label=name)
        action.get_by_role("button", name=shortcut).click()
    tab.button("Call").click()
    expect(tab.page.get_by_role("link", name="Follow action")).to_have_count(2)
    assert [(each.device, each.admitted) for each in hub.effects] == [(LAMP, True), (DOOR, True)]
    links.filter(has_text="alyt.events").click()
    tab.page.get_by_role("spinbutton", name="since").fill("99999")
    tab.button("Call").click()
    expect(tab.page.get_by_role("group", name="Result")).to_contain_text("invalid_argument")


def test_a_sensor_that_is_taken_offline_turns_stale(tab, watch):
    hub = watch()
    belief = tab.belief(CLIMATE, "sensor.temperature.value")
    expect(belief.get_by_role("img", name="known")).to_be_visible()
    tab.button(CLIMATE).click()
    offline = tab.page.get_by_role("switch", name="offline")
    offline.click()
    expect(offline).to_be_checked()
    tab.button("Close").click()
    temperature = tab.device(CLIMATE).get_by_label("Temperature")
    temperature.fill("17.5")
    temperature.press("Enter")
    expect(belief).to_have_text("Differs: 21 °C")
    tab.button("Advance 2 h").click()
    tab.button("Advance 10 min").click()
    expect(belief).to_contain_text("stale")
    assert hub.peek("alyt.read", deviceId=hub.device(CLIMATE).id)["fields"][0]["value"] == 21
    tab.button("Stale 1").click()
    expect(tab.page.get_by_role("article")).to_have_count(1)
    tab.button("All 12").click()
    tab.button(f"End offline on {CLIMATE}").click()
    expect(tab.page.get_by_role("region", name="Active faults")).to_be_hidden()
    tab.button("Advance 1 min").click()
    expect(belief).to_have_text("17.5 °C")


def test_an_action_is_followed_in_the_timeline(tab, watch):
    hub = watch()
    tab.go("Timeline")
    expect(tab.page.get_by_text("No action yet")).to_be_visible()
    act(hub, LAMP, "light.power", True)
    steps = tab.page.locator(".step .words")
    story = [
        "client to hub: MCP.*alyt.action.*light.power = true",
        "hub to client: admitted",
        "hub to radio: CPC.*sendUnicast",
        "radio to device: Zigbee.*On/Off: On",
        "In the device: carried out light.power = true",
        "device to radio: Zigbee.*report.*0x0000: 1",
        "radio to hub: CPC.*incomingMessageHandler",
        "In the hub: believes light.power = true",
    ]
    expect(steps).to_contain_text([re.compile(each) for each in story])
    tab.page.get_by_text("sendUnicast").first.click()
    expect(tab.page.locator(".frame dl div", has_text="cluster")).to_have_text("cluster0x0006")

    act(hub, DOOR, "lock.locked", False)
    story = [
        "Spinel IPv6",
        "TimedRequest",
        "DoorLock.UnlockDoor",
        "LockState: Unlocked",
        "believes",
    ]
    expect(steps).to_contain_text(story)
    tab.page.get_by_role("link", name=LAMP).click()
    expect(tab.page.locator(".lane").last).to_contain_text(LAMP)
    tab.page.get_by_role("link", name="All traffic").click()
    expect(steps).to_contain_text([DOOR, LAMP])


def test_names_stay_text(tab, watch):
    hub = watch({"devices": [{"name": MARKUP, "room": f"<b>{MARKUP}", "kind": "light"}]})
    act(hub, MARKUP, "light.power", True)
    hub.fault("slow", MARKUP)
    expect(tab.page.get_by_role("heading", name=f"<b>{MARKUP}")).to_be_visible()
    tab.button(MARKUP).click()
    expect(tab.page.get_by_role("dialog").get_by_role("heading").first).to_have_text(MARKUP)
    tab.button("Close").click()
    expect(tab.page.get_by_role("region", name="Active faults")).to_contain_text(MARKUP)
    tab.go("Timeline")
    expect(tab.page.locator(".lane strong").last).to_have_text(MARKUP)
    tab.go("Tools")
    expect(tab.page.get_by_role("option", name=MARKUP)).to_have_count(1)
    assert tab.page.locator("img:not([src='logo.svg']), b").count() == 0

    # Nor could a slip of ours make markup of it.
    with pytest.raises(Exception, match="TrustedHTML"):
        tab.page.evaluate("text => { document.body.innerHTML = text }", MARKUP)
    polled(tab, 1)
    tab.errors = [each for each in tab.errors if "TrustedHTML" not in each]


def test_it_works_by_keyboard(tab, watch):
    hub = watch(clock="running")
    keys = tab.page.keyboard

    def reach(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            keys.press(key)
        pytest.fail(f"Tab does not reach {target}")

    keys.press("/")
    keys.type("hall light")
    reach(tab.page.get_by_role("switch", name="Hall light: Power"))
    keys.press("Space")
    expect(tab.belief("Hall light", "light.power")).to_have_text("On")
    keys.press("Tab")  # The focus has outlasted the update.
    keys.type("40\n")
    expect(tab.belief("Hall light", "light.brightness")).to_have_text("40 %")
    reach(tab.button("Hall light"), "Shift+Tab")
    keys.press("Enter")
    reach(tab.page.get_by_role("switch", name="offline"))
    keys.press("Space")
    expect(tab.page.get_by_role("switch", name="offline")).to_be_checked()
    keys.press("Escape")
    expect(tab.button("Hall light")).to_be_focused()
    reach(tab.button("Freeze the clock"), "Shift+Tab")
    keys.press("Enter")
    expect(tab.page.get_by_text("Frozen")).to_be_visible()
    reach(tab.page.get_by_role("link", name="Timeline"), "Shift+Tab")
    keys.press("Enter")
    reach(tab.page.get_by_role("link", name="All traffic"))
    keys.press("Enter")
    reach(tab.page.locator(".step summary").first)
    keys.press("Enter")
    expect(tab.page.locator(".frame")).to_be_visible()
    assert hub.frozen
    assert [(each.name, each.device) for each in hub.faults] == [("offline", "Hall light")]


def test_every_fault_has_a_switch_with_its_options(tab, watch):
    hub = watch()
    tab.requests_may_fail = True
    tab.go("Faults")
    switch = lambda name: tab.page.get_by_role("switch", name=name, exact=True)  # noqa: E731
    expect(tab.page.get_by_role("switch")).to_have_count(len(FAULTS))
    tab.button("Options of latency").click()
    tab.page.get_by_role("spinbutton", name="delay").fill("2")
    tab.page.get_by_role("spinbutton", name="count").fill("3")
    switch("latency").click()
    expect(switch("latency")).to_be_checked()
    assert [(each.options, each.count) for each in hub.faults] == [({"delay": 2}, 3)]
    tab.page.get_by_label("Device for these faults").select_option(label=LAMP)
    switch("jammed").click()
    expect(tab.page.get_by_role("status")).to_contain_text(LAMP)
    expect(switch("jammed")).not_to_be_checked()
    switch("power-cut").click()
    tab.go("House")
    expect(tab.page.get_by_text("belief cannot be read")).to_be_visible()
    tab.button("End all").click()
    expect(tab.belief(LAMP, "light.power")).to_have_text("unknown")


def test_the_system_view_has_heaps_clients_and_the_console(tab, watch):
    hub = watch()
    tab.go("System")
    free = tab.page.locator(".heap .figures .free dd").first
    expect(free).to_have_text("160 KiB")
    with LanClient(hub.host, hub.port, hub.key):
        expect(tab.page.get_by_role("cell", name=hub.clients[0].address)).to_be_visible()
        expect(free).to_have_text("154 KiB")
    heights = tab.page.locator("path.free").first.get_attribute("d")
    assert {"50.0", "51.9"} <= set(re.findall(r",([\d.]+)", heights))
    tab.button("Reboot").click()
    expect(tab.page.get_by_role("log").get_by_text("Reset reason")).to_have_count(2)


def test_endpoints_and_devices_that_come_and_go(tab, watch):
    hub = watch({"devices": []})
    expect(tab.page.get_by_text("The house is empty")).to_be_visible()
    bridge = hub.add_device(name="Bridge", matter_type="Aggregator")
    bridge.matter.add_endpoint("On/Off Light", name="Bulb")
    hub.add_device(name="Knob", kind="button")
    hub.settle()
    expect(tab.device("Bulb")).to_contain_text("on Bridge")
    tab.page.get_by_role("switch", name="Bulb: Power").click()
    tab.page.get_by_label("Knob: Last press").select_option("double")
    hub.unfreeze()
    expect(tab.belief("Bulb", "light.power")).to_have_text("On")
    expect(tab.belief("Knob", "button.gesture")).to_have_text("Double")
    hub.remove_device(bridge)
    expect(tab.page.get_by_role("article")).to_have_count(1)


def test_a_device_on_a_real_radio_has_a_belief_and_no_truth(tab, tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_BINDING_KEYS", str(tmp_path / "binding-keys"))
    home = {"devices": [{"name": "Lamp", "kind": "light"}]}
    with rig_of(home, hub_options={"state": tmp_path / "state"}) as rig:
        rig.pair()
        with serving(rig.hub, tmp_path / "state") as access:
            tab.page.goto(Control(access)("dashboard/code")["link"])
            device = tab.page.get_by_role("article")
            expect(device).to_contain_text("Real device · Zigbee")
            rig.radio.device("Lamp").set("light", power=True)
            expect(device.locator('[data-field="light.power"]')).to_have_text("Power—On")
            expect(tab.page.get_by_role("switch")).to_have_count(0)
            expect(tab.button("Freeze the clock")).to_have_count(0)
            tab.page.goto("about:blank")


def test_dark_light_and_narrow(tab, watch):
    act(watch(), DOOR, "lock.locked", False)

    def brightness():
        color = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", color)))

    assert brightness() > 200
    tab.page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    tab.button("Switch between light and dark").click()
    tab.page.reload()
    tab.page.set_viewport_size({"width": 380, "height": 700})
    for view in VIEWS:
        tab.go(view)
        polled(tab, 1)
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 380, view
    assert brightness() > 200


def test_a_large_house_costs_only_its_changes(tab, watch):
    hub = watch(large_home())
    expect(tab.page.locator("article")).to_have_count(DEVICES)
    assert polled(tab)["devices"] == []
    is_news = lambda answer: "changes" in answer.url and answer.json()["devices"]  # noqa: E731
    with tab.page.expect_response(is_news) as news:
        hub.device("Device 241").set("light", power=True)
    assert [each["name"] for each in news.value.json()["devices"]] == ["Device 241"]
    tab.button("Differ 1").click()
    expect(tab.page.locator("article")).to_have_count(1)


def test_watching_leaves_no_mark_and_a_hidden_tab_asks_nothing(tab, watch):
    hub = watch()
    faults = [hub.fault(name, calls="all", count=1) for name in ("request-lost", "reply-lost")]
    before = hub.trace.cursor, hub.now, hub.peek("alyt.memory")
    for view in VIEWS:
        tab.go(view)
        polled(tab, 1)
    tab.button(LAMP).click()
    expect(tab.page.get_by_text("told").first).to_be_visible()
    assert (hub.trace.cursor, hub.now, hub.peek("alyt.memory")) == before
    assert [each.hits for each in faults] == [0, 0]

    # A headless browser has no tab to put in front.
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    tab.page.evaluate(hide, True)
    asked = len(tab.requests)
    tab.page.wait_for_timeout(2500)
    assert len(tab.requests) - asked <= 2  # Those of the round that was under way.
    tab.page.evaluate(hide, False)
    polled(tab)
