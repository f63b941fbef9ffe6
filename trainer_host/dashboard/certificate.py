"""The dashboard's own TLS certificate, made on first use."""

import ipaddress
import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from pi_app.errors import UserError
from pi_app.files import write_whole
from trainer_host.dashboard.access import is_address

LIFE = timedelta(days=820)  # Apple's devices refuse more than 825.
RENEW_BEFORE = timedelta(days=7)
PEM = serialization.Encoding.PEM
log = logging.getLogger(__name__)


def own_certificate(folder: Path, hosts: Sequence[str]) -> tuple[Path, x509.Certificate]:
    """A file of key and chain, and the root for phones to trust. It is made again if it lacks the first host."""
    path = folder / "dashboard-certificate.pem"
    names = [x509.IPAddress(ipaddress.ip_address(host)) if is_address(host) else x509.DNSName(host) for host in hosts]
    if path.exists():
        try:
            leaf, root = x509.load_pem_x509_certificates(path.read_bytes())
        except ValueError:
            raise UserError(f"{path} is damaged. Delete it, and a new one is made.") from None
        covered = list(leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
        if names[0] in covered and leaf.not_valid_after_utc - datetime.now(UTC) > RENEW_BEFORE:
            return path, root
        log.warning("The dashboard has a new certificate, for %s. Phones must trust it again.", hosts[0])
        names += covered[:32]  # A laptop that goes back to an earlier network keeps this one.
    root_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer = _name(f"wheelchair-rl {datetime.now(UTC):%Y-%m-%d %H:%M:%S}")
    root = (
        _draft(issuer, issuer, root_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(x509.KeyUsage(False, False, False, False, False, True, True, False, False), critical=True)
        .sign(root_key, hashes.SHA256())
    )
    leaf = (
        _draft(_name("wheelchair-rl dashboard"), issuer, key)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName(dict.fromkeys(names)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(root_key.public_key()), critical=False)
        .sign(root_key, hashes.SHA256())
    )
    # The root's key is never stored, so a phone that trusts the root cannot be deceived about any other site.
    secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_whole(path, secret + leaf.public_bytes(PEM) + root.public_bytes(PEM), 0o600)
    return path, root


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _draft(subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    since = datetime.now(UTC) - timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), since, since + LIFE
    )
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
