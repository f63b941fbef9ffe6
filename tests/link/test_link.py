"""The chair's client and the trainer's gate, over real sockets on the loopback."""

import contextlib
import sqlite3
import time

import msgspec
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_app.control.backup import make_rule
from pi_app.link import client, messages
from pi_app.link.client import Client, connect
from pi_app.link.keeper import Keeper
from pi_app.link.messages import Fetch, Hello, Order, Records, Refusal, Welcome
from pi_app.records import BUTTONS, Command, Setup, Status
from tests.actors import model_of
from tests.facts import episode
from tests.hardware.trainer import running_trainer
from tests.hardware.waiting import wait_for
from trainer_host.server.keys import Keyring
from trainer_host.server.learner import LearnerProcess
from trainer_host.store.run import RunStore

HELLO = Hello(messages.PROTOCOL, "boot", Setup(), {})


@pytest.fixture(autouse=True)
def no_learner(monkeypatch):
    """These tests are of the link, and JAX is slow to start."""

    async def idle(_):
        pass

    monkeypatch.setattr(LearnerProcess, "run", idle)


@pytest.fixture
def hub(tmp_path):
    with running_trainer(tmp_path) as hub:
        yield hub


def pair(hub, name="chair"):
    return Keyring(hub.workspace.folder.parent / "keys").pair(name, ["127.0.0.1"], hub.gate.port)


class Chair:
    def __init__(self, folder, pairing):
        self.keeper = Keeper(folder, 10_000, Setup())
        self.client = Client(pairing, "boot", Setup(), make_rule("corridor", Setup()), self.keeper)

    def until(self, condition):
        return wait_for(lambda: self.client.show(Status("boot", time.monotonic()), None) or condition())

    def close(self):
        self.client.close()
        self.keeper.close()


@contextlib.contextmanager
def dialled(pairing):
    """Gives a function that sends one frame, and returns the first Welcome or Refusal that follows."""

    def ask(message, patience_ms=60_000):
        socket.send(message if isinstance(message, bytes) else messages.encode(message))
        while socket.poll(patience_ms):
            if isinstance(answer := messages.from_trainer.decode(socket.recv()), Welcome | Refusal):
                return answer
        return None

    with zmq.Context() as context, connect(context, pairing, "127.0.0.1") as socket:
        yield ask


def test_row_17_steps_taken_while_the_trainer_was_away_arrive_once_and_an_actor_comes_back(tmp_path):
    entries = episode(300) + episode(4, first=303)
    with running_trainer(tmp_path) as hub:
        pairing = pair(hub)
        chair = Chair(tmp_path / "chair", pairing)
        for entry in entries[:100]:
            chair.keeper.record(entry)
        chair.until(lambda: hub.routes["default"].steps == 99)
    with contextlib.closing(chair):
        for entry in entries[100:]:
            chair.keeper.record(entry)
        chair.until(lambda: not chair.keeper.unwritten)
        model = (
            model_of(task=hub.routes["default"].plan.task) + b"\x32\xc0\x84\x03" + b"x" * 49_728
        )  # a long doc_string
        (tmp_path / "run" / "actor.onnx").write_bytes(model)
        with running_trainer(tmp_path, pairing.port) as hub:
            chair.until(lambda: len(hub.routes["default"].results) == 2 and chair.keeper.shelf.routes.chosen.actor)
            assert [row.fact for row in hub.workspace.routes["default"].store.rows_after(0, 999)] == [
                e.fact for e in entries
            ]
    assert len(model) > 2 * messages.PART_BYTES
    assert chair.keeper.shelf.routes.chosen.actor.model == model


def test_nothing_from_the_link_can_pass_for_the_chairs_own_buttons(tmp_path, hub):
    with contextlib.closing(Chair(tmp_path / "chair", pair(hub))) as chair:
        heard = []

        def order(_):
            for sender in BUTTONS, "page":
                hub.order(Command("start", sender, "boot", 1))

        hub.on_report.append(order)
        chair.until(lambda: heard.extend(chair.client.commands()) or len(heard) > 3)
    assert {command.sender for command in heard} == {"page"}


def test_row_21_an_unpaired_or_revoked_key_gets_nothing(tmp_path, hub):
    pairing, keyring = pair(hub), Keyring(tmp_path / "keys")
    public_key, secret_key = (key.decode() for key in zmq.curve_keypair())
    with dialled(msgspec.structs.replace(pairing, public_key=public_key, secret_key=secret_key)) as ask:
        assert ask(HELLO, 300) is None
        wait_for(lambda: "not paired" in hub.gate.refusal)
    assert hub.chair is None
    with dialled(pairing) as ask:
        assert isinstance(ask(HELLO), Welcome)
        keyring.revoke("chair")
        assert "revoked" in ask(Records("boot", 0, 0, tuple(episode()))).reason
    with dialled(pairing) as ask:
        assert ask(HELLO, 300) is None
    assert (hub.chair, hub.routes["default"].steps) == (None, 0)


def test_a_clone_a_second_chair_and_another_release_are_refused_by_name(hub, monkeypatch):
    monkeypatch.setattr(messages, "SILENCE_S", 1000)
    pairing = pair(hub, "red")
    with dialled(pairing) as first, dialled(pairing) as clone, dialled(pair(hub, "blue")) as other:
        assert isinstance(first(HELLO), Welcome)
        assert "another live chair has the key of 'red'" in clone(msgspec.structs.replace(HELLO, boot="clone")).reason
        assert "'red' is already connected" in other(HELLO).reason
        assert "'blue' speaks protocol 1" in other(msgspec.msgpack.encode({"type": "hi", "protocol": 1})).reason
        assert hub.gate.session.hello == HELLO
        wait_for(lambda: "protocol 1" in hub.waiting_for)
        first(Fetch("0" * 64, 0), 0)
        wait_for(lambda: "Refused" not in hub.waiting_for)  # It would be blamed for that chair's next silence.


def test_a_chair_that_restarts_at_once_is_not_taken_for_a_clone(hub, monkeypatch):
    monkeypatch.setattr(messages, "SILENCE_S", 1000)
    pairing = pair(hub)
    with dialled(pairing) as ask:
        assert isinstance(ask(HELLO), Welcome)
    wait_for(lambda: hub.chair is None)
    with dialled(pairing) as ask:
        assert isinstance(ask(msgspec.structs.replace(HELLO, boot="next")), Welcome)


def test_a_name_is_looked_up_beside_zeromq_and_one_that_fails_gives_way_to_the_next(tmp_path, hub, monkeypatch):
    def look_up(name):
        if name == "gone.invalid":
            raise OSError
        return {"trainer.invalid": "127.0.0.1"}[name]

    monkeypatch.setattr(client, "gethostbyname", look_up)
    pairing = msgspec.structs.replace(pair(hub), hosts=("gone.invalid", "trainer.invalid"))
    with contextlib.closing(Chair(tmp_path / "chair", pairing)) as chair:
        chair.until(lambda: chair.client.connected)


def test_a_trainer_with_a_full_disk_keeps_the_link_that_carries_stops(tmp_path, hub, monkeypatch, caplog):
    tries = []

    def full(*_):
        tries.append(hub.gate.session)
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(messages, "SILENCE_S", 100)
    with contextlib.closing(Chair(tmp_path / "chair", pair(hub))) as chair:
        with monkeypatch.context() as patch:
            patch.setattr(RunStore, "append", full)
            for entry in episode():
                chair.keeper.record(entry)
            chair.until(lambda: len(tries) > 1)
            assert "disk is full" in hub.waiting_for and tries[0] is tries[1]
        chair.until(lambda: hub.routes["default"].results)
    assert "efused" not in caplog.text


def test_row_21_malformed_messages_are_refused_with_a_reason_and_store_nothing(hub):
    entries = tuple(episode())
    not_a_number = msgspec.to_builtins(Records("boot", 0, 0, entries))
    not_a_number["entries"][1]["fact"]["readings"] = [float("nan")] * 40
    pairing = pair(hub)
    with dialled(pairing) as ask:
        for message, reason in [
            (b"\x80\x04\x95cos\nsystem\n.", "malformed"),
            (b"\x91" * 100_000, "malformed"),
            (b"\xdd\xff\xff\xff\xff", "malformed"),
            (msgspec.msgpack.encode(not_a_number), "readings"),
            (Records("boot", 0, 0, entries[::-1]), "out of order"),
        ]:
            assert isinstance(ask(HELLO), Welcome)
            assert reason in ask(message).reason
        assert ask(bytes(messages.MAX_MESSAGE_BYTES + 1), 200) is None
    with dialled(pairing) as ask:
        assert ask(HELLO).stands == {"boot": 0}


SAMPLES = [
    messages.encode(m)
    for m in (HELLO, Records("boot", 0, 0, tuple(episode(1))), Order(Command("start", "page", "boot", 1)))
]


@settings(max_examples=400)
@given(
    st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 2000), st.binary(max_size=9)), min_size=1, max_size=3)
)
def test_a_mangled_message_is_refused_or_decodes_to_a_valid_one(content, edits):
    for at, noise in edits:
        content = content[: at % len(content)] + noise + content[at % len(content) + 1 :]
    for decoder in messages.from_chair, messages.from_trainer:
        with contextlib.suppress(*messages.MALFORMED):
            message = decoder.decode(content)
            assert decoder.decode(messages.encode(message)) == message
