"""A throwaway certificate, for a server that only the benchmark's own bots will meet."""

import datetime
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_VALID_FOR = datetime.timedelta(days=7)


def write_certificate(path: Path, address: str) -> Path:
    """Write a self-signed certificate for an IP address, and its key, as one PEM file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "truestep bench")])
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(now - _VALID_FOR).not_valid_after(now + _VALID_FOR)
    certificate = builder.add_extension(host, critical=False).sign(key, hashes.SHA256())
    pem, clear = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, clear)
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path
