"""The doctor's check of the trainer: it tells no route, a blocked port and a wrong key apart."""

import socket
from concurrent.futures import ThreadPoolExecutor
from enum import Enum

import zmq
from zmq.utils.monitor import recv_monitor_message

from pi_app.config import ChairConfig
from pi_app.errors import UserError
from pi_app.link.client import keyed_socket
from pi_app.link.pairing import Pairing, installed_pairing

PATIENCE_S = 4.0  # Linux takes 3 s to give up on a neighbour that is not there.
PAIR_AGAIN = "Run `chair-trainer pair NAME` on the trainer, and `chair pair FILE` here."


class Finding(Enum):
    """The most telling comes first."""

    ACCEPTED = "{host}, port {port}, accepts this chair's key"
    REVOKED = f"Wrong key: the trainer at {{host}} does not know this chair. {PAIR_AGAIN}"
    STRANGER = f"Wrong key: what answers at {{host}}, port {{port}}, is not this chair's trainer. {PAIR_AGAIN}"
    BLOCKED = (
        "Blocked port: connections to {host}, port {port}, get no answer. "
        "Open that TCP port in its firewall, or leave a campus network for a travel router."
    )
    CLOSED = (
        "Closed port: {host} is there, but nothing listens on port {port}. "
        "Run `make train` there, and open that TCP port in its firewall."
    )
    NO_ROUTE = (
        "No route to {host}. Put both on one travel router or hotspot. "
        "If the trainer has a new address, run `chair pair --host ADDRESS`."
    )


def trainer(config: ChairConfig) -> str:
    pairing = installed_pairing(config.data)
    if pairing is None:
        raise UserError(f"No trainer is paired. {PAIR_AGAIN}")
    with ThreadPoolExecutor(len(pairing.hosts)) as pool:
        findings = dict(zip(pairing.hosts, pool.map(lambda host: probe(pairing, host), pairing.hosts), strict=True))
    if len(findings) > 1 and findings.get("127.0.0.1") is Finding.CLOSED:
        del findings["127.0.0.1"]  # That is this machine, which says nothing of the trainer's.
    host = min(findings, key=lambda host: list(Finding).index(findings[host]))
    text: str = findings[host].value.format(host=host, port=pairing.port)
    if findings[host] is not Finding.ACCEPTED:
        raise UserError(text)
    return text


def probe(pairing: Pairing, host: str) -> Finding:
    try:
        with socket.socket() as plain:
            plain.settimeout(PATIENCE_S)
            plain.connect((host, pairing.port))
    except TimeoutError:
        return Finding.BLOCKED
    except ConnectionRefusedError:
        return Finding.CLOSED
    except (OSError, UnicodeError):
        return Finding.NO_ROUTE
    return _shake_hands(pairing, host)


def _shake_hands(pairing: Pairing, host: str) -> Finding:
    """It sends no message, so it does not disturb a chair that is connected."""
    outcomes: dict[int, Finding] = {
        zmq.EVENT_HANDSHAKE_SUCCEEDED: Finding.ACCEPTED,
        zmq.EVENT_HANDSHAKE_FAILED_AUTH: Finding.REVOKED,
    }
    with (
        zmq.Context[zmq.Socket[bytes]]() as context,
        keyed_socket(context, pairing) as link,
        link.get_monitor_socket(sum(outcomes) | zmq.EVENT_DISCONNECTED) as monitor,
    ):
        link.connect(f"tcp://{host}:{pairing.port}")
        event = recv_monitor_message(monitor)["event"] if monitor.poll(int(PATIENCE_S * 1000)) else 0
        link.disable_monitor()
    return outcomes.get(event, Finding.STRANGER)
