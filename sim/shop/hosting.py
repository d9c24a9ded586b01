"""Where a simulated shop listens: on one loopback address or many, with TLS or without."""

import re
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_NUMBER = re.compile(r"/p/(\d+)")
_PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Hosting:
    shops: int = 1  # each on an address of its own
    https: bool = False
    first_address: str = "127.0.0.1"

    @property
    def addresses(self) -> list[str]:
        return [str(IPv4Address(self.first_address) + number) for number in range(self.shops)]

    def shop_of(self, path: str) -> int:
        """A product's branches and variants have its number in their paths, and stay with it."""
        found = _NUMBER.search(path) if self.shops > 1 else None
        return int(found[1]) % self.shops if found else 0


PLAIN = Hosting()


class Authority:
    """Certifies addresses for one run. A client trusts it by `SSL_CERT_FILE`."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="lowtide-")
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string("CN=Simulated authority")
        self._contexts: dict[str, ssl.SSLContext] = {}
        self.file = Path(self._folder.name, "authority.pem")
        signs_only = [False] * 5 + [True] + [False] * 3
        self.file.write_bytes(
            self._certificate(
                self._name,
                x509.BasicConstraints(ca=True, path_length=0),
                x509.KeyUsage(*signs_only),
                x509.SubjectKeyIdentifier.from_public_key(self._key.public_key()),
            )
        )

    def close(self) -> None:
        self._folder.cleanup()

    def context_for(self, address: str) -> ssl.SSLContext:
        if address not in self._contexts:
            certificate = self._certificate(
                x509.Name.from_rfc4514_string(f"CN={address}"),
                x509.SubjectAlternativeName([x509.IPAddress(IPv4Address(address))]),
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            )
            key = self._key.private_bytes(
                _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            (file := self.file.with_name("shop.pem")).write_bytes(certificate + key)
            self._contexts[address] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._contexts[address].load_cert_chain(file)
        return self._contexts[address]

    def _certificate(self, subject: x509.Name, *extensions: x509.ExtensionType) -> bytes:
        now, week = datetime.now(UTC), timedelta(days=7)
        serial, key = x509.random_serial_number(), self._key.public_key()
        builder = x509.CertificateBuilder(self._name, subject, key, serial, now - week, now + week)
        for each in extensions:
            builder = builder.add_extension(each, critical=isinstance(each, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)
