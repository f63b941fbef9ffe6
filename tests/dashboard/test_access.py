"""Who is let in, and what malformed requests can do."""

import contextlib
import json
import logging
import random
import socket
import ssl
import stat

import aiohttp
import pytest
from cryptography.hazmat.primitives.serialization import Encoding
from yarl import URL

from pi_app.errors import UserError
from tests.dashboard.bench import running_dashboard
from tests.dashboard.clients import Page, at
from tests.hardware.waiting import PATIENCE_S, wait_for
from trainer_host.config import DashboardConfig
from trainer_host.dashboard.access import new_keys, stored_keys
from trainer_host.dashboard.certificate import own_certificate
from trainer_host.dashboard.site import open_site, print_links

PATHS = "/api/status", "/api/route", "/api/live", "/api/video", "/api/stop", "/certificate.crt", "/page/x/main.js", "/x"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with running_dashboard(tmp_path_factory.mktemp("access")) as served:
        yield served


@pytest.fixture
def no_errors_logged(caplog):
    yield
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


def test_without_a_link_only_the_bare_page_answers(served, network):
    link = served[1].link("viewer")
    bare = URL(link).with_query(None)
    assert bare.host == "127.0.0.1" == DashboardConfig().address
    status, body = network.fetch(bare)
    assert status == 200 and b"needs a link" in body and b"script" not in body
    for path in PATHS:
        for method in "GET", "POST":
            assert network.fetch(bare.with_path(path), method)[0] in (401, 403)
            for key in "0" * 32, "é", URL(link).query["key"][:-1]:
                assert network.fetch(at(link, path, key=key), method)[0] == 403
    assert network.fetch(at(link, "/api/status"))[0] == 200
    assert network.fetch(at(link, f"/page/{URL(link).query['key']}/..%2Fapp.py"))[0] == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
    ],
)
def test_other_sites_are_refused_even_with_a_link(served, network, headers):
    link = served[1].link("operator")
    assert network.fetch(at(link, "/api/stop"), "POST", headers=headers)[0] == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        network.call(network.session.ws_connect(at(link, "/api/live"), headers=headers))


def test_any_other_address_is_served_over_tls_with_a_lasting_certificate(tmp_path, network, capsys):
    with running_dashboard(tmp_path, DashboardConfig("127.0.0.2", 0)) as (_, site):
        link = site.link("viewer")
        trust = ssl.create_default_context(cadata=site.root.public_bytes(Encoding.DER))
        trust.verify_flags |= ssl.VERIFY_X509_STRICT
        assert network.fetch(at(link, "/certificate.crt"), ssl=trust) == (200, site.root.public_bytes(Encoding.DER))
        assert network.fetch(URL(link).with_path("/api/status"), ssl=trust)[0] == 401
        with pytest.raises(aiohttp.ClientError):
            network.fetch(URL(link).with_scheme("http"))
        print_links(site)
        printed = capsys.readouterr().out
        assert link in printed and site.link("operator") in printed and "█" in printed
    keys = tmp_path / "keys"
    path, root = own_certificate(keys, ["127.0.0.2"])
    assert root == site.root != own_certificate(keys, ["127.0.0.3"])[1] == own_certificate(keys, ["127.0.0.2"])[1]
    assert path.read_text().count("BEGIN PRIVATE KEY") == 1
    assert {stat.S_IMODE(file.stat().st_mode) for file in keys.iterdir()} == {0o600}
    assert stored_keys(keys, renew=False) == site.keys != stored_keys(keys, renew=True)

    own = DashboardConfig(port=0, name="chair.example", certificate=str(path), private_key=str(path))
    with open_site(own, new_keys(), keys) as site:
        assert site.link("viewer").startswith("https://chair.example:") and site.root is None


def test_a_bad_address_port_or_certificate_is_named(served, tmp_path):
    for config, named in [
        (DashboardConfig("everywhere"), "not an IP address"),
        (DashboardConfig(port=URL(served[1].link("viewer")).port), "another --port"),
        (DashboardConfig(port=0, certificate=__file__, private_key=__file__), "PEM"),
    ]:
        with pytest.raises(UserError, match=named), open_site(config, new_keys(), tmp_path):
            pass


def mutate(value, rng):
    odd = [None, True, -1, 0, 1e308, 1 << 70, "", " ", "x" * 65, "\x1b[2J", "../../x", [], [2, 2], {}, float("nan")]
    if isinstance(value, dict) and rng.random() < 0.9:
        key = rng.choice([*value, *value, "other"])
        return value | {key: mutate(value.get(key), rng)}
    return rng.choice(odd)


def test_fuzzed_messages_are_refused_or_obeyed_and_nothing_breaks(served, network, no_errors_logged):
    (hub, site), rng = served, random.Random(0)
    command = {"verb": "drive", "sender": "x", "boot": "b", "stamp_s": 1, "stick": [0, 1], "action": 1}
    seeds = [
        {"type": "say", "command": command},
        {"type": "create", "route": "a", "episode_steps": 5, "advised_by": None},
        {"type": "rollback", "route": "default", "episode": 1},
        {"type": "deploy", "route": "default"},
        {"type": "withdraw", "route": "nowhere"},
        {"type": "simulate", "on": True},
    ]
    for _ in range(4):  # Each page stays under the limit on messages a second.
        page = Page(network, site.link("operator"))
        page.ask("takecontrol")
        for _ in range(300):
            text = bytearray(json.dumps(mutate(rng.choice(seeds), rng)).encode())
            if rng.random() < 0.3:
                text[rng.randrange(len(text))] = rng.randrange(256)
            network.call(page.socket.send_bytes(text))
        network.call(page.socket.send_str("[" * 4000))
        page.ask("the last")
        wait_for(lambda page=page: any("the last" in answer.get("text", "") for answer in page.answers))
    folder = hub.workspace.folder
    assert all(name.isprintable() and name.strip() for name in hub.routes)
    assert {store.folder.parent for store, _ in hub.workspace.routes.values()} <= {folder.parent, folder / "routes"}

    network.call(page.socket.send_str("x" * 5000))
    wait_for(lambda: page.socket.closed)
    flood = Page(network, site.link("viewer"))

    async def send_many():
        with contextlib.suppress(ConnectionError):
            for _ in range(5000):
                await flood.socket.send_json({"type": "seen"})

    network.call(send_many())
    wait_for(lambda: flood.socket.closed)


def test_fuzzed_http_requests_never_give_a_server_error(served, network, no_errors_logged):
    link, rng = URL(served[1].link("viewer")), random.Random(0)
    for _ in range(400):
        has_key = rng.random() < 0.5
        method = rng.choice(["GET", "POST", "HEAD"])
        request = bytearray(
            f"{method} {rng.choice(PATHS)}?name=%ff&{link.query_string * has_key} HTTP/1.1\r\n"
            f"Host: {link.authority}\r\nOrigin: {link.origin()}\r\nAuthorization: Bearer x\r\nUpgrade: websocket\r\n"
            "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==".encode()
        )
        for _ in range(rng.randrange(3)):
            index = rng.randrange(len(request))
            request[index : index + 1] = rng.choice([b"", b"%00", b"[", b"\xff", b":", b"//", b"../", b"a" * 9000])
        with socket.create_connection((link.host, link.port), PATIENCE_S) as connection:
            connection.sendall(request + b"\r\n\r\n")
            status = int(connection.recv(4096).split()[1])
        assert status < 500 and (has_key or status >= 400), request
    assert network.fetch(at(str(link), "/api/status"))[0] == 200
