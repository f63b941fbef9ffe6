"""The real page in Chromium, against the simulated chair."""

import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from pi_app.records import Press
from tests.dashboard.bench import Chair, running_dashboard
from tests.dashboard.browser import DESKTOP, PHONE, open_chromium
from tests.dashboard.clients import WiFi
from tests.hardware.waiting import PATIENCE_S, wait_for

expect.set_options(timeout=1000 * PATIENCE_S)

GAMEPAD = """
window.pad = {index: 0, connected: true, mapping: "standard", axes: [0, 0],
              buttons: Array.from({length: 17}, () => ({pressed: false}))};
navigator.getGamepads = () => [window.pad];
"""
# The page's own clock runs slow, so that a busy machine is not taken for a lost signal.
CLOCK = """
const real = performance.now.bind(performance);
let [last, now] = [real(), 0];
window.clockRate = 0.05;
performance.now = () => (now += (-last + (last = real())) * window.clockRate);
"""
HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    chair = Chair(folder, "camera")
    with (
        open_chromium() as browser,
        running_dashboard(folder, simulator=chair, learns=True, settings={"start_steps": 12}) as (hub, site),
        chair.running(hub),
    ):
        yield SimpleNamespace(browser=browser, hub=hub, site=site, chair=chair)


@pytest.fixture
def bench(shared):
    errors = []

    def visit(link=None, device=PHONE, script=""):
        page = shared.browser.new_context(**(device | {"device_scale_factor": 1})).new_page()
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", errors.append)
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or errors.append(request.url))
        page.add_init_script(CLOCK + script)
        page.goto(link or shared.site.link("operator"))
        expect(page.locator("#route-name")).to_contain_text("Route")
        return page

    shared.visit = visit
    yield shared
    for context in shared.browser.contexts:
        context.close()
    shared.chair.run_for(0.7)
    shared.chair.settle()
    assert not errors


def shows(page, mode):
    expect(page.locator("#mode")).to_have_text(mode)


def loses_signal(page):
    page.evaluate("clockRate = 1")
    shows(page, "No signal")
    page.evaluate("clockRate = 0.05")


def caught_up(page, chair):
    """The chair's time runs fast here, so let the page see where it has come to rest."""
    chair.settle()
    page.evaluate(
        """(stamp) => new Promise((done) => {
            const socket = new WebSocket(`ws://${location.host}/api/live${location.search}`);
            socket.onmessage = ({data}) => JSON.parse(data).status?.stamp_s >= stamp
                ? (socket.close(), setTimeout(done, 100)) : socket.send('{"type": "seen"}');
        })""",
        chair.status.stamp_s,
    )


def start(page, chair, kind=None, shown="Training"):
    caught_up(page, chair)
    if kind:
        page.select_option("#kind", kind)
    page.click("#start")
    shows(page, shown)


def hold_forward(page, chair):
    caught_up(page, chair)
    page.keyboard.up("ArrowUp")
    page.keyboard.down("ArrowUp")
    wait_for(lambda: chair.status.mode == "manual" and chair.rig.arduino.stick.y > 0.3)


def silence_before_stop_s(chair):
    """From the last command that arrived while it moved, to when it stopped."""
    stopped = max(i for i, moment in enumerate(chair.history) if moment.mode in ("auto", "manual")) + 1
    return chair.history[stopped].at_s - next(m.at_s for m in reversed(chair.history[:stopped]) if m.heard)


def stays_at_rest(chair):
    chair.settle()
    return all((moment.mode, moment.forward) == ("idle", 0) for moment in chair.run_for(1))


def test_a_route_is_taught_tried_deployed_and_withdrawn_through_the_page_alone(bench):
    page, chair, name = bench.visit(device=DESKTOP), bench.chair, "<img src=x> ../café"

    def reward_each_zone():
        for zone in 1, 2:
            page.wait_for_function(f"() => document.getElementById('zone').textContent[5] >= {zone}")
            page.keyboard.press("g")
        page.keyboard.press("f")
        expect(page.locator("#message")).to_contain_text("Goal reached")

    def press_forward_anew():
        """A hold that begins on the very frame of the start is refused, as one from before it would be."""
        page.keyboard.up("ArrowUp")
        page.keyboard.down("ArrowUp")
        page.wait_for_timeout(1000)
        return chair.service.loop.controller.modes.hand

    caught_up(page, chair)
    page.click("#new-route summary")
    page.fill("[name=route]", name)
    page.fill("[name=steps]", "150")
    page.click("#create button")
    expect(page.locator("#route-name")).to_have_text(f"Route: {name}")
    assert page.locator("img").count() == 0
    view = bench.hub.routes[name]

    start(page, chair, "demonstration", "Paused")
    wait_for(press_forward_anew)
    reward_each_zone()
    page.keyboard.up("ArrowUp")
    for _ in range(2):
        start(page, chair, "training")
        reward_each_zone()
    wait_for(lambda: chair.status.actor)
    start(page, chair, "evaluation", "Trying")
    reward_each_zone()
    expect(page.locator("#success")).to_contain_text("Goal in training2 of 2Goal in tries1 of 1")
    expect(page.locator("#curve circle")).to_have_count(4)
    store = bench.hub.workspace.routes[name].store
    assert [(r.presses, r.ending) for r in view.results] == [(20, "goal")] * 4
    assert [{step.by for step in store.story(n).steps} for n in (1, 4)] == [{"person"}, {"actor"}]
    assert page.evaluate("document.getElementById('camera').getContext('2d').getImageData(5, 400, 1, 1).data[3]") == 255

    page.click("#deploy")
    wait_for(lambda: chair.status.deployed)
    expect(page.locator("#standing")).to_contain_text("is deployed on the chair")
    start(page, chair, shown="Running")
    expect(page.locator("#success")).to_contain_text("Arrived alone1 of 1")
    assert view.results[-1].zones == 2

    page.click("#withdraw")
    wait_for(lambda: not chair.status.deployed)
    caught_up(page, chair)
    page.select_option("#route", "default")
    expect(page.locator("#route-name")).to_have_text("Route: default")


def test_a_thumb_rewards_undoes_takes_over_resumes_and_discards(bench):
    page, chair = bench.visit(), bench.chair
    store = bench.hub.workspace.routes["default"].store
    start(page, chair)
    for button, counts in ("#good", (1, 0)), ("#bad", (1, 1)), ("#undo", (1, 0)):
        page.tap(button)
        wait_for(lambda counts=counts: (chair.status.good, chair.status.bad) == counts)

    page.tap("nav [data-tab=drive]")
    box, touch = page.locator("[data-hold=left]").bounding_box(), page.context.new_cdp_session(page)
    touch.send(
        "Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": box["x"] + 9, "y": box["y"] + 9}]}
    )
    wait_for(lambda: chair.status.mode == "manual" and chair.status.stick.x < 0)
    touch.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
    shows(page, "Paused")
    wait_for(lambda: chair.status.stick == (0, 0))
    start_s = chair.rig.now_s
    wait_for(lambda: chair.rig.now_s > start_s + 0.4)
    page.tap("#start")
    shows(page, "Training")

    page.tap("#discard")
    expect(page.locator("#notice")).to_contain_text("again")
    assert not store.story(store.episode_count()).discarded
    page.tap("#discard")
    page.tap("#stop")
    shows(page, "Stopped")
    story = wait_for(lambda: (story := store.story(store.episode_count())).closed and story)
    said = next(c for moment in reversed(chair.history) for c in moment.heard if c.verb == "good")
    assert story.discarded and story.presses == [Press(said.stamp_s, True)]
    assert "person" in {step.by for step in story.steps}


def test_row_01_a_stalled_link_brakes_and_its_late_commands_are_dropped(bench, network):
    wifi, chair = WiFi(network, bench.site.link("operator")), bench.chair
    page = bench.visit(wifi.link)
    hold_forward(page, chair)
    wifi.stalled = True
    chair.run_for(1)
    assert silence_before_stop_s(chair) <= 0.3 and chair.status.ending == "operator lost"
    loses_signal(page)
    wifi.stalled = False
    shows(page, "Stopped")
    assert stays_at_rest(chair), "the key is still down"


def test_the_page_says_stopped_only_once_the_chair_confirms_it(bench, network):
    wifi, chair = WiFi(network, bench.site.link("operator")), bench.chair
    page = bench.visit(wifi.link)
    start(page, chair)
    wifi.stalled = True
    page.keyboard.press("Space")
    shows(page, "Stopping…")
    loses_signal(page)
    expect(page.locator("#message")).to_contain_text("has not confirmed a stop")
    assert chair.status.mode == "auto"
    wifi.stalled = False
    shows(page, "Stopped")
    assert chair.status.ending == "stop"


def test_row_04_losing_the_operators_device_stops_the_chair(bench):
    page, chair = bench.visit(script=GAMEPAD), bench.chair
    caught_up(page, chair)
    page.evaluate("pad.buttons[9].pressed = true")
    shows(page, "Training")
    page.evaluate("pad.buttons[4].pressed = true; pad.axes = [0, -1]")
    shows(page, "By hand")
    page.evaluate("window.pad = null")
    shows(page, "Paused")
    wait_for(lambda: chair.status.stick == (0, 0))
    assert chair.status.mode == "manual", "the actor must not get the chair back"

    page.keyboard.press("Space")
    hold_forward(page, chair)
    page.evaluate("dispatchEvent(new Event('blur'))")
    shows(page, "Stopped")

    start(page, chair)
    viewer = bench.visit(bench.site.link("viewer"))
    page.close()
    chair.run_for(1)
    assert silence_before_stop_s(chair) < 0.7 and chair.status.ending == "operator lost"
    expect(viewer.locator("#message")).to_contain_text("went silent")


@pytest.mark.parametrize("how", ["hidden", "frozen"])
def test_row_05_a_hidden_or_frozen_tab_is_a_lost_device(bench, how):
    page, chair = bench.visit(), bench.chair
    debugger = page.context.new_cdp_session(page)
    debugger.send("Debugger.enable")
    start(page, chair)
    if how == "hidden":
        page.evaluate(HIDE, True)
        wait_for(lambda: not bench.hub.on_video)
    else:
        with_pause = []
        debugger.on("Debugger.paused", with_pause.append)
        debugger.send("Debugger.pause")
        wait_for(lambda: debugger.send("Debugger.setAsyncCallStackDepth", {"maxDepth": 0}) is None or with_pause)
    time.sleep(0.3)  # A page that still answered would now be driving on.
    held_s = chair.rig.now_s
    time.sleep(0.3)
    assert chair.rig.now_s == held_s
    chair.run_for(1)
    assert silence_before_stop_s(chair) < 0.7 and chair.status.ending == "operator lost"
    page.evaluate(HIDE, False) if how == "hidden" else debugger.send("Debugger.resume")
    shows(page, "Stopped")
    assert stays_at_rest(chair)


def test_a_route_that_rewards_itself_is_made_on_the_page_and_roams_for_the_time_chosen(bench):
    chair, page = bench.chair, bench.visit(device=DESKTOP)
    expect(page.locator("#minutes")).to_be_hidden()
    caught_up(page, chair)
    page.click("#new-route summary")
    page.fill("[name=route]", "roam")
    page.select_option("[name=reward]", "wander")
    page.select_option("[name=learner]", "cma")
    page.click("#create button")
    expect(page.locator("#standing")).to_have_text("30 steps an episode, wander, cma")
    page.select_option("#minutes", "5")
    start(page, chair)
    expect(page.locator("#message")).to_contain_text("It rewards itself (wander), and stops in 4 min")
    wait_for(lambda: bench.hub.routes["roam"].results)
    assert chair.status.mode == "auto"
    page.click("#stop")
    shows(page, "Stopped")
    caught_up(page, chair)
    page.select_option("#route", "default")
    expect(page.locator("#minutes")).to_be_hidden()
