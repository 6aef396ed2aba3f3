"""The dashboard as people use it."""

import re

import pytest
from playwright.sync_api import expect

from hubemu import HubError
from hubemu.faults import FAULTS
from hubemu_tools.bench.dashboard_samplers import DEVICES, large_home
from hubemu_tools.control.client import Control
from hubemu_tools.control.server import serving
from hubemu_tools.lan_client import LanClient
from tests.emulator.clone import downloads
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
    expect(tab.page.locator(".story > header .tag")).to_have_text("carried out")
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
    tab.page.get_by_text("sendUnicast").first.click()  # An open step would hold the view.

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


def test_the_timeline_shows_where_a_fault_struck(tab, watch):
    hub = watch()
    tab.go("Timeline")
    spoilt, fate = tab.page.locator("[data-tone=bad] .words"), tab.page.locator(".story .tag")
    with hub.fault("reply-lost"), pytest.raises(HubError, match="lost"):
        act(hub, LAMP, "light.power", True)
    expect(spoilt).to_have_text(["hub to client: reply lost"])
    expect(tab.page.get_by_text("In the hub: admitted")).to_be_visible()
    expect(fate).to_have_text("on its way")
    hub.settle()
    with hub.fault("ignores-commands", LAMP):
        act(hub, LAMP, "light.power", False)
    expect(spoilt).to_contain_text(["In the device: ignores-commands"])
    expect(tab.page.locator(".picker .tag")).to_have_text(["not carried out", "acknowledged"])
    with hub.fault("offline", LAMP):
        act(hub, LAMP, "light.power", False)
    expect(spoilt).to_contain_text(["radio to device: packet lost", "messageSentHandlerstatus"])
    expect(fate).to_have_text("not carried out")
    with hub.fault("offline", "Coffee maker"):
        act(hub, "Coffee maker", "switch.power", True)
    expect(spoilt.first).to_contain_text("hub to device: packet lost")
    with hub.fault("uart-cut"):
        act(hub, "Hall light", "light.power", True)
    expect(spoilt.first).to_contain_text("hub to radio: frame lost")


def test_news_does_not_take_away_a_step_that_is_being_read(tab, watch):
    hub = watch()
    act(hub, LAMP, "light.power", True)
    tab.go("Timeline")
    step, actions = (
        tab.page.locator(".step summary").first,
        tab.page.locator(".timeline .picker li"),
    )
    step.click()
    act(hub, DOOR, "lock.locked", False)
    expect(actions).to_have_count(2)
    polled(tab, 1)
    expect(step).to_be_focused()
    step.click()
    expect(tab.page.locator(".lane").last).to_contain_text(DOOR)

    tab.page.get_by_role("link", name="All traffic").click()
    expect(tab.page.locator(".lane").last).to_contain_text("Devices")
    step.click()
    for level in range(10, 30):
        act(hub, LAMP, "light.brightness", level)
    expect(actions).to_have_count(22)
    expect(tab.page.get_by_text("Paused while")).to_be_visible()
    expect(step).to_be_focused()


def test_a_filter_keeps_the_device_that_is_in_use(tab, watch):
    room = "The conservatory by the pond"
    hub = watch({"devices": [{"name": f"L{n}", "room": room, "kind": "light"} for n in range(8)]})
    for device in hub.devices:
        device.set("light", power=True)
    tab.button("Differ 8").click()
    brightness = tab.device("L6").get_by_label("Brightness")
    brightness.fill("4")
    hub.settle()
    expect(tab.page.get_by_role("article")).to_have_count(1)
    tab.page.keyboard.type("2\n")
    expect(tab.button("Differ 1")).to_be_visible()
    assert hub.device("L6").state["light"]["brightness"] == 42
    assert tab.page.get_by_role("heading", name=room).bounding_box()["height"] < 25  # One line.


def test_a_cloned_bridge_has_a_card_for_each_device(tab, watch, tmp_path):
    clone = str(downloads.save(tmp_path, downloads.bridge()))
    hub = watch({"devices": [{"name": "Bridge", "room": "Hall", "clone": clone}]})
    names = ["Bridge", *(each.name for each in hub.device("Bridge").parts)]
    expect(tab.page.locator("article h3")).to_have_text(names)
    expect(tab.belief("Door 21", "battery.level")).to_have_text("35 %")
    bolt = tab.page.get_by_role("switch", name="Door 21: Bolt")
    bolt.click()
    expect(bolt).to_be_checked()
    tab.button("Advance 1 min").click()
    expect(tab.belief("Door 21", "lock.locked")).to_have_text("Locked")
    tab.button("Blind").click()
    tab.page.get_by_role("switch", name="offline").click()
    tab.button("Close").click()
    expect(tab.device("Door 21")).to_contain_text("offline")
    assert [(each.name, each.device) for each in hub.faults] == [("offline", "Bridge")]
    tab.go("Faults")
    expect(tab.page.get_by_text("on for Bridge")).to_be_visible()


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


def test_what_clients_and_firmware_say_stays_text(tab, watch):
    # Whichever string of an answer is markup, it is shown as it is.
    def marked(value, name=None):
        if isinstance(value, dict):
            return {key: marked(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [marked(each, name) for each in value]
        is_words = name in ("name", "title", "description", "lines", "text", "message", "frame")
        return f"{MARKUP} {value}" if is_words and isinstance(value, str) else value

    def answer(route):
        route.fulfill(json=marked(route.fetch().json()))

    hub = watch()
    act(hub, LAMP, "light.power", True)
    tab.page.route(re.compile("/hub/(tools|clients|console)|/trace/"), answer)
    with LanClient(hub.host, hub.port, hub.key):
        for view, places in {
            "Tools": (".tools .picker strong", ".tools .what", ".about", ".field .hint"),
            "Timeline": (".step .title",),
            "System": (".console div", ".clients td"),
        }.items():
            tab.go(view)
            for place in places:
                expect(tab.page.locator(place, has_text=MARKUP).first).to_be_attached()
    assert tab.page.locator("img:not([src='logo.svg'])").count() == 0
    tab.page.unroute_all(behavior="wait")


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
    line = tab.page.locator("path.free").first
    expect(line).to_have_attribute("d", re.compile(r",50\.0.*,51\.9"))
    tab.button("Reboot").click()
    expect(tab.page.get_by_role("log").get_by_text("Reset reason")).to_have_count(2)
    expect(tab.page.get_by_role("log").locator("div").last).to_be_in_viewport()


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
