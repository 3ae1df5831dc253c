"""Signed, expiring tokens (JWT). The kind of a key fixes its algorithm; a token cannot choose.

No message repeats any part of a token or a key.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from ...errors import InputError
from ...maps.formats.text import decode, read_bytes
from ...protocol.messages import RIGHT_LOAD_TEST
from ...protocol.native.framing import ProtocolError
from ...sim.commands import encode_name
from ..players import GUEST
from ..server import Identity
from .guessable import check_secret, holds_key

SECRET_BYTES_MIN = 32
RSA_BITS_MIN = 2_048
KEY_FILE_BYTES_MAX = 1 << 16
CLOCK_LEEWAY_S = 5
"""How far the login service's clock may be from ours."""
ANY_NAME = "*"
"""As the subject of a token with the load-test right, it lets each bot choose its name."""

_CURVES = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_ADVICE = (
    "give a public key as a PEM file (--key, auth.keys),"
    " or make a secret with `truestep token --new-key FILE`"
)
_CAUSES = {
    jwt.InvalidAudienceError: "is for another audience",
    jwt.InvalidIssuerError: "is from another issuer",
}


class UntimelyTokenError(ProtocolError):
    """A token that is well signed, and so no guess, but has expired or is not valid yet."""


@dataclass(frozen=True)
class Key:
    algorithm: str
    checking: Any = field(repr=False)
    signing: Any = field(repr=False)
    """None for a public key."""


def read_key(path: str | Path) -> Key:
    data = read_bytes(Path(path), KEY_FILE_BYTES_MAX)
    text = decode(data)
    if "-----BEGIN" not in text and holds_key(data):  # DER would not survive as text
        raise InputError(f"{path}: holds a key that is not in PEM form; {_ADVICE}")
    return parse_key(text, str(path))


def parse_key(text: str, source: str) -> Key:
    """A PEM key (RSA, ECDSA or Ed25519), or one line that is a shared secret."""
    lines = [line.strip("\ufeff\x1a \t") for line in text.splitlines()]
    lines = [line for line in lines if line]
    data = "\n".join(lines).encode(errors="replace")
    if b"-----BEGIN" in data:
        return _parse_pem(data, source)
    check_secret(f"{source}: this", data.decode(), _ADVICE)
    if len(lines) > 1:
        raise InputError(f"{source}: must hold a PEM key, or a shared secret on one line")
    if len(data) < SECRET_BYTES_MIN:
        raise InputError(f"{source}: a shared secret needs at least {SECRET_BYTES_MIN} bytes")
    return Key("HS256", data, data)


def _parse_pem(data: bytes, source: str) -> Key:
    if b"CERTIFICATE-----" in data and b"KEY-----" not in data:
        raise InputError(f"{source}: a certificate; give its key, from `openssl x509 -pubkey`")
    try:
        private = serialization.load_pem_private_key(data, None) if b"PRIVATE" in data else None
        public = private.public_key() if private else serialization.load_pem_public_key(data)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        cause = "not a PEM public key or unencrypted private key"
        raise InputError(f"{source}: {cause}; {_ADVICE}") from None
    if isinstance(public, ed25519.Ed25519PublicKey):
        return Key("EdDSA", public, private)
    if isinstance(public, rsa.RSAPublicKey) and public.key_size >= RSA_BITS_MIN:
        return Key("RS256", public, private)
    if isinstance(public, ec.EllipticCurvePublicKey) and public.curve.name in _CURVES:
        return Key(_CURVES[public.curve.name], public, private)
    kinds = f"Ed25519, ECDSA on a NIST curve, or RSA of {RSA_BITS_MIN} bits or more"
    raise InputError(f"{source}: the key must be {kinds}")


@dataclass(frozen=True)
class Tokens:
    """Several keys let an old one be retired without refusing the tokens that it signed."""

    keys: Sequence[Key]
    audience: str | None = None
    issuer: str | None = None

    def mint(self, name: str, lifetime_s: int, rights: Iterable[str] = ()) -> str:
        """Sign with the first key that can."""
        key = next((key for key in self.keys if key.signing is not None), None)
        if key is None:
            raise InputError("signing a token needs a shared secret or a private key")
        if not encode_name(name).strip():
            raise InputError("a token needs a name")
        claims = {"sub": name, "exp": int(time.time()) + lifetime_s, "rights": sorted(rights)}
        claims |= {"aud": self.audience, "iss": self.issuer}
        given = {claim: value for claim, value in claims.items() if value}
        return jwt.encode(given, key.signing, key.algorithm)

    def identify(self, token: str) -> Identity:
        """Raises ProtocolError unless the token is good."""
        claims = self._claims(token)
        name, rights = claims["sub"], claims.get("rights", [])
        if not (isinstance(rights, list) and all(isinstance(right, str) for right in rights)):
            raise _refusal("has rights that are not a list of words")
        if not name.strip():
            raise _refusal("names nobody")
        chooses = name == ANY_NAME and RIGHT_LOAD_TEST in rights
        return Identity(None if chooses else name, frozenset(rights) - {GUEST})

    def _claims(self, token: str) -> dict[str, Any]:
        for key in self.keys:
            try:
                return jwt.decode(
                    token,
                    key.checking,
                    [key.algorithm],
                    options={"require": ["exp", "sub"]},
                    audience=self.audience,
                    issuer=self.issuer,
                    leeway=CLOCK_LEEWAY_S,
                )
            except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
                continue
            except jwt.ExpiredSignatureError:
                raise UntimelyTokenError("unauthorized", "the token has expired") from None
            except jwt.ImmatureSignatureError:
                raise UntimelyTokenError("unauthorized", "the token is not valid yet") from None
            except jwt.MissingRequiredClaimError as error:
                raise _refusal(f"lacks the claim {error.claim}") from None
            except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
                known = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
                raise _refusal(next(known, "cannot be read")) from None
        raise _refusal("is not signed by a key of this server")


def _refusal(cause: str) -> ProtocolError:
    return ProtocolError("unauthorized", f"the token {cause}")
