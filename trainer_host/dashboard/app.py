"""The dashboard's web server: the page, the live status, the video, and the requests that come back."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.typedefs import Handler
from cryptography.hazmat.primitives.serialization import Encoding

from pi_app.errors import UserError
from pi_app.link.messages import MALFORMED, Report, Video
from pi_app.records import DEFAULT_ROUTE
from trainer_host.dashboard import overview
from trainer_host.dashboard.access import Role, key_of, refuse_other_sites
from trainer_host.dashboard.desk import Desk, Guest, Simulator, route_name
from trainer_host.dashboard.feed import Feed, Follower
from trainer_host.dashboard.protocol import MAX_ASK_BYTES, Create, RouteAsk, Say, Seen, Simulate, TakeControl, asks
from trainer_host.dashboard.site import Site
from trainer_host.server.hub import Hub

PAGE = Path(__file__).parent / "page"
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MOST_PAGES: dict[Role, int] = {
    "viewer": 50,
    "operator": 8,
}  # counted apart, so that viewers cannot shut the operator out
MOST_MESSAGES_PER_S = 500
VIEWERS_ITEMS_PER_S = 200  # statuses, and again frames, for all viewers together: a crowd must not delay a stop
REFRESH_S = 0.25
PING_S = 10.0
log = logging.getLogger(__name__)
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class Dashboard:
    def __init__(self, hub: Hub, site: Site, simulator: Simulator | None = None) -> None:
        self._hub, self._site, self._desk = hub, site, Desk(hub, simulator)
        self._files = {path.name: path.read_bytes() for path in PAGE.iterdir() if path.suffix in TYPES}
        self._statuses, self._frames = Feed(), Feed()
        self._reports = 0
        self._sockets: set[web.WebSocketResponse] = set()
        self._open: Counter[tuple[str, Role]] = Counter()
        self._routes: dict[str, tuple[int, bytes]] = {}  # by name: the revision and its JSON
        self._change: asyncio.Task[None] | None = None

    async def run(self) -> None:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_ASK_BYTES)
        app.on_response_prepare.append(_add_headers)
        app.on_shutdown.append(self._say_goodbye)
        app.add_routes(
            [
                web.get("/", self._page),
                web.get("/page/{key}/{name}", self._file),  # The page's imports are relative, so they inherit the key.
                web.get("/certificate.crt", self._certificate),
                web.get("/api/status", self._status),
                web.get("/api/route", self._route),
                web.post("/api/stop", self._stop),
                web.get("/api/live", self._live),
                web.get("/api/video", self._video),
            ]
        )
        runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=1)  # An access log would hold keys.
        await runner.setup()
        self._hub.on_report.append(self._on_report)
        try:
            await web.SockSite(runner, self._site.listener, ssl_context=self._site.tls).start()
            while True:
                self._publish()
                await asyncio.sleep(REFRESH_S)
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        refuse_other_sites(request, self._site.hosts)
        if self._site.keys.role_of(key := key_of(request)):
            return await handler(request)
        if request.path == "/" and request.method in ("GET", "HEAD"):
            return web.Response(body=self._files["bare.html"], content_type="text/html", status=403 if key else 200)
        if key:
            raise web.HTTPForbidden(text="That link is not this trainer's. Use the one that it printed.")
        raise web.HTTPUnauthorized(
            text="Use the link that the trainer printed.", headers={"WWW-Authenticate": "Bearer"}
        )

    async def _page(self, request: web.Request) -> web.Response:
        return web.Response(
            body=self._files["index.html"].replace(b"{key}", key_of(request).encode()), content_type="text/html"
        )

    async def _file(self, request: web.Request) -> web.Response:
        if (name := request.match_info["name"]) not in self._files:
            raise web.HTTPNotFound
        return web.Response(body=self._files[name], content_type=TYPES[Path(name).suffix], charset="utf-8")

    async def _certificate(self, _: web.Request) -> web.Response:
        if not self._site.root:
            raise web.HTTPNotFound(text="This dashboard has made no certificate.")
        return web.Response(body=self._site.root.public_bytes(Encoding.DER), content_type="application/x-x509-ca-cert")

    async def _status(self, _: web.Request) -> web.Response:
        return web.json_response(body=msgspec.json.encode(overview.live(self._desk, self._reports)))

    async def _route(self, request: web.Request) -> web.Response:
        hub, name = self._hub, request.query.get("name", DEFAULT_ROUTE)
        if name not in hub.routes:
            raise web.HTTPNotFound(text="This folder has no such route.")
        if name not in self._routes or self._routes[name][0] != hub.revision:  # Every page asks at the same moment.
            self._routes[name] = hub.revision, msgspec.json.encode(overview.route(hub.routes[name], list(hub.routes)))
        return web.json_response(body=self._routes[name][1])

    async def _stop(self, _: web.Request) -> web.Response:
        self._desk.stop()
        return web.Response(status=202, text="Passed on. The status says when the chair has stopped.")

    async def _live(self, request: web.Request) -> web.WebSocketResponse:
        async with self._socket(request) as (socket, role):
            guest, simulator = Guest(role), self._desk.simulator
            self._desk.admit(guest)
            try:
                self._publish()
                hello = {"role": role, "sender": guest.sender, "certificate": self._site.root is not None}
                await _tell(socket, type="hello", world=simulator and simulator.world, **hello)
                await self._converse(socket, guest)
            finally:
                self._desk.dismiss(guest)
        return socket

    async def _converse(self, socket: web.WebSocketResponse, guest: Guest) -> None:
        send = partial(socket.send_frame, opcode=WSMsgType.TEXT)
        with closing(Follower(self._statuses, send, window=4)) as follower:
            async for content in _messages(socket):
                guest.heard_s = time.monotonic()
                try:
                    match ask := asks.decode(content):
                        case Seen():
                            follower.pause_s = 0 if guest is self._desk.operator else self._viewer_pause_s
                            follower.acknowledge()
                        case Say():
                            self._desk.say(guest, ask.command)
                        case TakeControl():
                            self._desk.take_control(guest)
                        case Simulate():
                            self._desk.simulate(guest, ask.on)
                        case _ if self._change and not self._change.done():
                            raise UserError("The last change to a route is still being made. Try again in a moment.")
                        case _:  # It can take seconds, and a stop on this socket must not wait behind it.
                            self._change = asyncio.create_task(self._change_route(socket, guest, ask))
                except UserError as error:
                    await _tell(socket, type="refusal", text=str(error))
                except MALFORMED as error:
                    await _tell(socket, type="refusal", text=f"That request is malformed: {str(error)[:200]}.")

    async def _change_route(self, socket: web.WebSocketResponse, guest: Guest, ask: RouteAsk) -> None:
        try:
            if isinstance(ask, Create):
                ask = msgspec.structs.replace(ask, route=route_name(ask.route))
            await self._desk.change_route(guest, ask)
        except UserError as error:
            await _tell(socket, type="refusal", text=str(error))
        else:
            await _tell(socket, type="done", ask=ask)

    async def _video(self, request: web.Request) -> web.WebSocketResponse:
        """On a socket of its own, so that a stamp never waits behind a picture."""
        async with self._socket(request) as (socket, role):
            with closing(Follower(self._frames, socket.send_bytes, window=2)) as follower:
                async for _content in _messages(socket):
                    follower.pause_s = 0 if role == "operator" else self._viewer_pause_s
                    follower.acknowledge()
        return socket

    @asynccontextmanager
    async def _socket(self, request: web.Request) -> AsyncIterator[tuple[web.WebSocketResponse, Role]]:
        role = self._site.keys.role_of(key_of(request))
        assert role, "the guard has checked it"
        if self._open[request.path, role] >= MOST_PAGES[role]:
            raise web.HTTPServiceUnavailable(text=f"{MOST_PAGES[role]} pages already use this link. Close one.")
        socket = web.WebSocketResponse(timeout=1, heartbeat=PING_S, compress=False, max_msg_size=MAX_ASK_BYTES)
        self._count(request.path, role, +1)
        try:
            try:
                await socket.prepare(request)
            except ValueError:  # aiohttp lets this out when the handshake's key is not ASCII.
                raise web.HTTPBadRequest from None
            self._sockets.add(socket)
            yield socket, role
        finally:
            self._sockets.discard(socket)
            self._count(request.path, role, -1)

    @property
    def _viewer_pause_s(self) -> float:
        return len(self._desk.guests) / VIEWERS_ITEMS_PER_S

    def _count(self, path: str, role: Role, change: int) -> None:
        self._open[path, role] += change
        is_watched = any(self._open["/api/video", watcher] for watcher in MOST_PAGES)
        if is_watched and self._on_video not in self._hub.on_video:
            self._hub.on_video.append(self._on_video)
        elif not is_watched and self._on_video in self._hub.on_video:
            self._hub.on_video.remove(self._on_video)
            self._frames.newest = None

    def _on_report(self, _: Report) -> None:
        self._reports += 1
        self._publish()

    def _on_video(self, video: Video) -> None:
        self._frames.publish(msgspec.json.encode([video.regions, video.readings]) + b"\n" + video.jpeg)

    def _publish(self) -> None:
        if self._desk.guests:
            self._statuses.publish(msgspec.json.encode(overview.live(self._desk, self._reports)))

    async def _say_goodbye(self, _: web.Application) -> None:
        goodbyes = [socket.close(code=WSCloseCode.GOING_AWAY, drain=False) for socket in self._sockets]
        await asyncio.gather(*goodbyes, return_exceptions=True)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


async def _messages(socket: web.WebSocketResponse) -> AsyncIterator[str | bytes]:
    """Until the page leaves, or floods."""
    second, count = 0, 0
    async for message in socket:
        now = int(time.monotonic())
        second, count = now, count + 1 if now == second else 1
        if count > MOST_MESSAGES_PER_S:
            await socket.close(code=WSCloseCode.POLICY_VIOLATION, message=b"Too many messages", drain=False)
        elif message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
            yield message.data


async def _tell(socket: web.WebSocketResponse, **message: object) -> None:
    with suppress(ConnectionError):
        await socket.send_frame(msgspec.json.encode(message), WSMsgType.TEXT)
