"""The chair's end of the link, on a thread beside the loop. The loop sees it as one more Panel."""

import itertools
import logging
import math
import sqlite3
import threading
import time
from collections import deque
from contextlib import closing
from socket import gethostbyname

import cv2
import zmq

from pi_app.control.backup import Rule
from pi_app.link import messages
from pi_app.link.downloads import Downloads
from pi_app.link.journal import Outbox
from pi_app.link.keeper import Keeper
from pi_app.link.messages import (
    Fetch,
    FromChair,
    FromTrainer,
    Hello,
    Offer,
    Order,
    Part,
    Pulse,
    Refusal,
    Report,
    Stored,
    Video,
    Welcome,
)
from pi_app.link.pairing import Pairing
from pi_app.records import BUTTONS, Command, Setup, Status
from pi_app.vision.sight import Image

POLL_MS = 8
REPORT_EVERY_S = 0.025
LOOK_FOR_RECORDS_EVERY_S = 0.05
UNANSWERED_S = 15.0  # Records or a part can be dropped on a live link, when a queue is full.
JPEG_QUALITY = 70
AWAY = "The trainer is away. The journal keeps the steps until it is back."
log = logging.getLogger(__name__)


def keyed_socket(context: zmq.Context[zmq.Socket[bytes]], pairing: Pairing) -> zmq.Socket[bytes]:
    socket = context.socket(zmq.DEALER)
    messages.bound(socket)
    socket.curve_serverkey = pairing.trainer_key.encode()
    socket.curve_publickey, socket.curve_secretkey = pairing.public_key.encode(), pairing.secret_key.encode()
    return socket


def connect(context: zmq.Context[zmq.Socket[bytes]], pairing: Pairing, host: str) -> zmq.Socket[bytes]:
    # ZeroMQ would look a name up on its one I/O thread, where a dead DNS server holds up every later try too.
    address = gethostbyname(host)
    socket = keyed_socket(context, pairing)
    socket.connect(f"tcp://{address}:{pairing.port}")
    return socket


class Client:
    def __init__(self, pairing: Pairing, boot: str, setup: Setup, rule: Rule, keeper: Keeper) -> None:
        self.connected = False
        self.behind_steps = 0  # stored by the trainer, and not yet learned from
        self.unsent = 0
        self.loop_ms = (0.0, 0.0)
        self._pairing, self._boot, self._setup, self._rule, self._keeper = pairing, boot, setup, rule, keeper
        self._commands: deque[Command] = deque()
        self._status: Status | None = None
        self._image: Image | None = None
        self._complaint = ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="link", daemon=True)
        self._thread.start()

    def commands(self) -> list[Command]:
        return [self._commands.popleft() for _ in range(len(self._commands))]

    def show(self, status: Status, image: Image | None) -> None:
        self._status = status
        if image is not None:
            self._image = image

    def close(self) -> None:
        self._closing.set()
        self._thread.join(messages.SILENCE_S)

    def _run(self) -> None:
        # Each try has a new socket, so nothing queued before a break is ever sent or obeyed after it.
        with zmq.Context[zmq.Socket[bytes]]() as context:
            for host in itertools.cycle(self._pairing.hosts):
                was_connected = True
                while was_connected and not self._closing.is_set():
                    try:
                        with (
                            connect(context, self._pairing, host) as self._socket,
                            closing(Outbox(self._keeper.journal.path)) as self._outbox,
                        ):
                            self._converse()
                    except (OSError, UnicodeError):  # A name that is not known on this network.
                        self._complain(AWAY)
                        self._closing.wait(0.5)
                    except (zmq.ZMQError, sqlite3.Error, *messages.MALFORMED) as error:
                        self._complain(f"The link to the trainer broke: {error}")
                        self._closing.wait(0.5)
                    was_connected, self.connected = self.connected, False
                if self._closing.is_set():
                    return

    def _converse(self) -> None:
        """Until the trainer falls silent or refuses."""
        self._downloads = Downloads(self._keeper.shelf.routes, self._keeper.offer)
        self._run_id, self._wants_video, self._reported = "", False, self._status
        self._reported_s = self._looked_s = -math.inf
        self._records_s = self._fetch_s = math.inf  # when the one in flight was sent
        self._send(Hello(messages.PROTOCOL, self._boot, self._setup, self._outbox.boots()))
        heard_s = time.monotonic()
        while not self._closing.is_set():
            if self._socket.poll(POLL_MS):
                message = messages.from_trainer.decode(self._socket.recv())
                if isinstance(message, Refusal):
                    self._complain(f"The trainer refused this chair: {message.reason}")
                    self._closing.wait(0.5)
                    return
                heard_s = time.monotonic()
                self._hear(message)
            now_s = time.monotonic()
            if now_s - heard_s > messages.SILENCE_S or now_s - min(self._records_s, self._fetch_s) > UNANSWERED_S:
                self._complain(AWAY)
                return
            self._speak(now_s)

    def _hear(self, message: FromTrainer) -> None:
        match message:
            case Welcome(run, stands):
                self._outbox.open(run, stands)
                self._run_id, self.connected, self._complaint = run, True, ""
                log.info("Connected to the trainer.")
            case Stored(boot, stands) if self.connected:  # Before the welcome, it is not known whose receipt it is.
                self._outbox.stored(boot, stands)
                self._keeper.deliveries[self._run_id, boot] = stands
                self._records_s, self._looked_s = math.inf, -math.inf
            case Pulse():
                self._wants_video, self.behind_steps = message.wants_video, message.behind_steps
            case Order(command) if command.sender != BUTTONS:  # That name would be excused from proving its presence.
                self._commands.append(command)
            case Offer():
                self._fetch(self._downloads.offered(message))
            case Part():
                self._fetch_s = math.inf
                self._fetch(self._downloads.received(message))

    def _fetch(self, fetch: Fetch | None) -> None:
        if fetch:
            self._send(fetch)
            self._fetch_s = time.monotonic()

    def _speak(self, now_s: float) -> None:
        status = self._status
        if not (self.connected and status):
            return
        if self._records_s == math.inf and now_s - self._looked_s >= LOOK_FOR_RECORDS_EVERY_S:
            unsent = self._outbox.unsent()
            self.unsent, self._looked_s = sum(unsent.values()), now_s
            if unsent:
                self._send(self._outbox.next_records(next(iter(unsent))))
                self._records_s = now_s
        if status is not self._reported and now_s - self._reported_s >= REPORT_EVERY_S:
            self._send(Report(status, self.loop_ms, self.unsent, self._keeper.shelf.refusal))
            self._reported, self._reported_s = status, now_s
        if self._wants_video and self._image is not None:
            image, self._image, self._wants_video = self._image, None, False
            jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()
            regions = tuple(polygon.round(1).tolist() for polygon in self._rule.regions(status.stick))
            self._send(Video(jpeg, regions, status.readings))

    def _send(self, message: FromChair) -> None:
        self._socket.send(messages.encode(message), zmq.NOBLOCK)

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            log.warning("%s", complaint)
        self._complaint = complaint
