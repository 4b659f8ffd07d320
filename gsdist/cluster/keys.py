"""Throw-away TLS keys. Whoever can talk to a Dask scheduler can run code as its owner."""

import datetime
from pathlib import Path

from distributed.security import Security


def write_keys(path: Path) -> None:
    """Write a new key and its self-signed certificate, readable by the owner alone.

    `Security.temporary` searches for RSA primes at every start, and its certificate is refused
    by a node whose clock runs a moment behind.
    """
    from cryptography import x509  # workers only read keys
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "gsdist")])
    now = datetime.datetime.now(datetime.UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - datetime.timedelta(days=1),
        not_valid_after=now + datetime.timedelta(days=365),
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.touch(mode=0o600, exist_ok=False)
    path.write_bytes(secret + certificate.public_bytes(pem))


def load_keys(path: Path) -> Security:
    roles = {f"tls_{role}_cert": str(path) for role in ("client", "scheduler", "worker")}
    # The key is in the certificate's file. None overrides any key in the user's Dask settings.
    keys = {f"tls_{role}_key": None for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=str(path), **roles, **keys)
