"""The trainer's ZeroMQ socket. It lets in paired chairs, one at a time, and passes on only well-formed messages."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import zmq
import zmq.asyncio
from zmq.utils import z85

from pi_app.errors import UserError
from pi_app.link import messages
from pi_app.link.messages import FromChair, FromTrainer, Hello, Refusal, Version
from trainer_host.server.keys import Keyring

log = logging.getLogger(__name__)


@dataclass
class Session:
    identity: bytes
    chair: str
    hello: Hello
    heard_s: float
    has_hung_up: bool = False

    @property
    def is_live(self) -> bool:
        return not self.has_hung_up and time.monotonic() - self.heard_s < messages.SILENCE_S


class Gate:
    def __init__(self, keyring: Keyring, address: str, port: int) -> None:
        self.session: Session | None = None
        self.refusal = ""  # the latest, unless a chair has been heard since
        self._logged = ""
        self._keyring = keyring
        self._context = zmq.asyncio.Context()
        # With nothing bound here, ZeroMQ would admit anyone who knows the trainer's public key.
        self._zap = self._context.socket(zmq.REP)
        self._zap.bind("inproc://zeromq.zap.01")
        self._socket = self._context.socket(zmq.ROUTER)
        messages.bound(self._socket)  # type: ignore[arg-type]
        self._socket.curve_server, self._socket.curve_secretkey = True, keyring.keys.secret_key.encode()
        self._socket.zap_domain = b"wheelchair-rl"
        self._socket.router_mandatory = True  # Only so that a failed send says why.
        self._socket.tcp_keepalive = 1  # A chair that lost power never closes its connection.
        try:
            self._socket.bind(f"tcp://{address}:{port or '*'}")
        except zmq.ZMQError as error:
            self.close()
            raise UserError(
                f"Cannot listen on {address}:{port} ({zmq.strerror(error.errno or 0)})."
                " Stop the other trainer, or change `link.port`."
            ) from None
        self.port = int(self._socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])

    def close(self) -> None:
        self._context.destroy(linger=0)

    async def authenticate(self) -> None:
        """Answers ZeroMQ's question of each new connection (RFC 27), and marks its messages with its key."""
        while True:
            version, request, _domain, _address, _identity, mechanism, *keys = await self._zap.recv_multipart()
            key = z85.encode(keys[0]) if mechanism == b"CURVE" else b""
            is_paired = self._keyring.chair_with(key.decode()) is not None
            if not is_paired:
                self._note("a chair that is not paired, or whose key was revoked. Run `chair-trainer pair NAME`")
            await self._zap.send_multipart([version, request, b"200" if is_paired else b"400", b"", key, b""])

    async def receive(self) -> AsyncIterator[tuple[Session, FromChair]]:
        while True:
            identity, *frames = await self._socket.recv_multipart(copy=False)
            try:
                yield self._admit(identity.bytes, frames)
            except UserError as error:
                self.refuse(identity.bytes, str(error))

    def send(self, message: FromTrainer) -> None:
        if self.session and not self._send(self.session.identity, message):
            self.session.has_hung_up = True

    def refuse(self, identity: bytes, reason: str) -> None:
        self._send(identity, Refusal(f"{reason}."[:1000]))
        if self.session and self.session.identity == identity:
            self.session = None
        self._note(f"a chair: {reason}")

    def _admit(self, identity: bytes, frames: list[zmq.Frame]) -> tuple[Session, FromChair]:
        chair = self._keyring.chair_with(str(frames[0].get("User-Id")))
        if chair is None:
            raise UserError("its key was revoked. Pair it again")
        try:
            with suppress(msgspec.ValidationError):
                if (protocol := msgspec.msgpack.decode(frames[0].buffer, type=Version).protocol) != messages.PROTOCOL:
                    raise UserError(
                        f"{chair!r} speaks protocol {protocol}, and the trainer speaks {messages.PROTOCOL}."
                        " Install the same release on both"
                    )
            message = messages.from_chair.decode(frames[0].buffer)
        except messages.MALFORMED as error:
            raise UserError(f"{chair!r} sent a malformed message: {str(error)[:200]}") from None
        session = self.session
        if isinstance(message, Hello):
            if session and session.is_live and session.chair != chair:
                raise UserError(f"{session.chair!r} is already connected. Give {chair!r} a trainer of its own")
            if session and session.is_live and session.hello.boot != message.boot:
                raise UserError(
                    f"another live chair has the key of {chair!r}. If this card is a copy, pair it under its own name"
                )
            self.session = session = Session(identity, chair, message, time.monotonic())
            self._logged = ""
        elif not session or (session.identity, session.chair) != (identity, chair):
            raise UserError(f"{chair!r} must greet this trainer afresh")
        session.heard_s, self.refusal = time.monotonic(), ""
        return session, message

    def _send(self, identity: bytes, message: FromTrainer) -> bool:
        """It never waits: what a stalled chair cannot take is dropped. False if that connection has closed."""
        sending = self._socket.send_multipart([identity, messages.encode(message)], zmq.NOBLOCK)
        error = asyncio.ensure_future(sending).exception()
        return not (isinstance(error, zmq.ZMQError) and error.errno == zmq.EHOSTUNREACH)

    def _note(self, refusal: str) -> None:
        if (refusal := f"Refused {refusal}.") != self._logged:
            log.warning("%s", refusal)
        self.refusal = self._logged = refusal
