"""The dashboard's rules, over its real sockets."""

import json
from types import SimpleNamespace

import aiohttp
import cv2
import numpy as np
import pytest

from tests.dashboard.bench import Chair, running_dashboard
from tests.dashboard.clients import Page, WiFi, at
from tests.hardware.waiting import wait_for


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    chair = Chair(folder, "camera")
    with running_dashboard(folder) as (hub, site), chair.running(hub):
        yield SimpleNamespace(hub=hub, chair=chair, operator=site.link("operator"), viewer=site.link("viewer"))


@pytest.fixture
def bench(shared, network):
    wait_for(lambda: json.loads(network.fetch(at(shared.viewer, "/api/status"))[1])["operator"] is None)
    yield shared
    network.fetch(at(shared.viewer, "/api/stop"), "POST")
    shared.chair.run_for(0.7)
    shared.chair.settle()


def test_row_02_a_fault_stays_and_no_queued_or_repeated_start_moves_the_chair(bench, network):
    wifi, chair = WiFi(network, bench.operator), bench.chair
    page = Page(network, wifi.link)
    page.start(chair)
    chair.rig.arduino.stop_loop_closed = False
    wait_for(lambda: page.status["fault"] == "stop loop")
    chair.rig.arduino.stop_loop_closed = True
    first = len(chair.history)
    chair.run_for(3)
    chair.settle()
    wait_for(lambda: page.status["stamp_s"] == chair.status.stamp_s)
    for _ in range(3):
        page.say("start")
    wait_for(lambda: sum(c.verb == "start" for moment in chair.history[first:] for c in moment.heard) == 3)
    assert chair.status.mode == "fault"

    early_start = page.command("start")
    page.say("clear")
    page.ask("say", command=early_start)
    wait_for(lambda: page.status["mode"] == "idle")
    chair.settle()
    wait_for(lambda: page.status["stamp_s"] == chair.status.stamp_s and page.status["ready"])
    wifi.stalled = True
    page.say("start")
    chair.run_for(0.7)
    wifi.stalled = False
    wait_for(lambda: sum(c.verb == "start" for moment in chair.history[first:] for c in moment.heard) == 5)
    assert {moment.mode for moment in chair.history[first:]} == {"fault", "idle"}
    page.start(chair)


def test_row_06_one_client_drives_and_every_client_can_stop(bench, network):
    first, second, viewer = (Page(network, link) for link in (bench.operator, bench.operator, bench.viewer))
    first.start(bench.chair)
    known = len(bench.chair.history)
    for page in second, viewer:
        for verb in "start", "good", "drive", "here", "goal", "clear":
            command = page.command(verb, sender=first.hello["sender"], action=0)
            assert "Only the page in control" in page.answer_to("say", command=command)
        assert "Only the page in control" in page.answer_to("create", route="x", episode_steps=5)
    assert "Another operator is driving" in second.answer_to("takecontrol")
    assert {command.verb for moment in bench.chair.history[known:] for command in moment.heard} <= {"here"}

    for stop in (
        lambda: viewer.say("stop"),
        lambda: second.say("stop"),
        lambda: network.fetch(at(bench.viewer, "/api/stop"), "POST"),
    ):
        wait_for(lambda: first.status["mode"] == "auto")
        stop()
        wait_for(lambda: first.status["mode"] == "idle")
        assert first.status["ending"] == "stop"
        first.start(bench.chair)

    first.say("stop")
    wait_for(lambda: first.status["mode"] == "idle")
    assert "viewer's link" in viewer.answer_to("takecontrol")
    second.ask("takecontrol")
    wait_for(lambda: second.in_control and not first.in_control)
    second.start(bench.chair, sender="buttons")  # That name would need no proof of presence.
    assert bench.chair.status.driver == second.hello["sender"]


def test_row_19_the_status_says_what_it_waits_for_and_who_is_connected(tmp_path, network):
    with running_dashboard(tmp_path, settings={"start_steps": 77}) as (hub, site):
        page = Page(network, site.link("operator"))
        assert (page.live["chair"], page.live["status"]) == (None, None)
        assert page.live["waiting_for"] == f"Waiting for a paired chair on port {hub.gate.port}."
        with Chair(tmp_path).running(hub):
            Page(network, site.link("viewer"))
            live = json.loads(network.fetch(at(site.link("viewer"), "/api/status"))[1])
            assert (live["chair"], live["operator"], live["viewers"]) == ("chair", page.hello["sender"], 1)
            assert "Learning starts in 77 steps" in live["waiting_for"]


def test_one_video_stream_serves_everyone_and_a_stuck_viewer_slows_no_one(bench, network, monkeypatch):
    encoded, encode = [], cv2.imencode
    monkeypatch.setattr(cv2, "imencode", lambda *arguments: encoded.append(1) or encode(*arguments))
    Page(network, bench.operator).start(bench.chair)
    wait_for(lambda: bench.chair.status.step > 3)
    assert not encoded

    stuck, *watchers = [network.call(network.session.ws_connect(at(bench.viewer, "/api/video"))) for _ in range(6)]
    for _ in range(10):
        for watcher in watchers:
            overlay, _, jpeg = network.call(watcher.receive_bytes()).partition(b"\n")
            network.call(watcher.send_str("0"))
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (240, 320, 3)
    assert len(json.loads(overlay)[0]) == 2
    for _ in range(2):
        network.call(stuck.receive_bytes())
    with pytest.raises(TimeoutError):
        network.call(stuck.receive_bytes(timeout=0.2))

    for watcher in stuck, *watchers:
        network.call(watcher.close())
    wait_for(lambda: not bench.hub.on_video)
    for _ in range(2):  # The first may hold a frame that was already asked for.
        count, step = len(encoded), bench.chair.status.step
        wait_for(lambda step=step: bench.chair.status.step > step + 3)
    assert len(encoded) == count


def test_fifty_viewers_cannot_shut_the_operator_out(bench, network):
    viewers = [network.call(network.session.ws_connect(at(bench.viewer, "/api/live"))) for _ in range(50)]
    with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
        Page(network, bench.viewer)
    page = Page(network, bench.operator)
    page.start(bench.chair)
    assert page.live["viewers"] == 50
    stop = {"type": "say", "command": page.command("stop", boot="an old one")}
    network.call(viewers[-1].send_json(stop))
    wait_for(lambda: page.status["ending"] == "stop")
