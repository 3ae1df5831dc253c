"""Telling a secret from what is given for one by mistake: a public key, a URL or a path.

Others can know those, and could then sign any token. A random secret must always pass, so nothing
is judged by its first few characters: a key is known by six or more exact bytes of its structure,
and a path by being made of words.
"""

import base64
import os
import re
from collections.abc import Iterator

from ...errors import InputError

_ENCODINGS_MAX = 3
"""How many layers of base64 or hex are taken off. An OpenSSH line in base64 has two."""
_KEY_MARKS = re.compile(
    rb"""-----BEGIN | ----\ BEGIN | <RSAKeyValue>
    | "kty": | kty[\\"']*\s*:[\s\\"']*(RSA|EC|OKP)  # JWK
    | \0\0\0.(ssh-|ecdsa-|sk-) | ssh-\w+\ AAAA      # OpenSSH
    | \x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01      # DER: the identifiers of RSA,
    | \x06\x07\x2a\x86\x48\xce(\x3d\x02|\x38\x04)   # of ECDSA and DSA,
    | \x30\x05\x06\x03\x2b\x65[\x6e-\x71]           # and of the Edwards curves
    | \A\x30[\x81\x82].{1,2}\x02[\x81\x82].{128,}\x02\x03\x01\x00\x01\Z  # PKCS 1 has none
    """,
    re.VERBOSE | re.DOTALL,
)
_POINT_BYTES = (65, 97, 133)
"""Of an uncompressed point on each NIST curve."""
_JSON_OBJECT = re.compile(r'\{\s*"[\w-]+"\s*:.*\}', re.DOTALL)
_URL = re.compile(r"(?i:https?|file):/.*|[a-z][a-z0-9+.-]+://[\w.:@-]*(/[\w./%?=&#:~-]*)?")

_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")
_PATH_CHARACTERS = re.compile(r"[\w ./\\~:@$%{}-]+")
_KEY_FILE = re.compile(r"\.(pem|key|pub|crt|cert?|der|json|jwks?|txt|secret|token|env)\Z", re.I)
_PATH_START = re.compile(r"(\.\.?|~|[A-Za-z]:|\$\{?\w+\}?|%\w+%|file:|@)?[/\\]")
_SYSTEM_FOLDER = re.compile(r"/(run|etc|var|home|root|opt|srv|usr|tmp|mnt|app|data|secrets|Users)/")
_WORDS = re.compile(r"[a-z0-9]*([A-Z][a-z]{2,})*\d*|[A-Z]+\d*")
_SMALL_WORDS = re.compile(r"(?=.{32})/?([a-z]+\d*/)+[a-z]+\d*")


def check_secret(name: str, text: str, advice: str) -> None:
    """Raise InputError, which begins with ``name`` and repeats nothing of the text."""
    bare = text.strip().strip("\"'")
    if holds_key(bare.encode(errors="replace")) or _JSON_OBJECT.fullmatch(bare):
        kind = "a public key, a certificate or the like"
    elif _URL.fullmatch(bare):
        kind = "a URL"
    elif _is_path(bare):
        kind = "a path"
    else:
        return
    raise InputError(f"{name} looks like {kind}, which is no secret; {advice}")


def holds_key(data: bytes, encodings: int = _ENCODINGS_MAX) -> bool:
    """Whether there is an asymmetric key in the data, in any common notation."""
    if _KEY_MARKS.search(data) or _is_curve_point(data):
        return True
    decodable = encodings > 0 and data.isascii()
    return decodable and any(holds_key(inner, encodings - 1) for inner in _decodings(data))


def _decodings(text: bytes) -> Iterator[bytes]:
    """As hex, and as base64 at each alignment, since a label may come first."""
    text = re.sub(rb"\\[nr]|\A0x", b"", text)
    letters = re.sub(rb"[^\w+/-]", b"", text)
    for start in range(4):
        if len(letters[start:]) % 4 == 1:
            yield base64.urlsafe_b64decode(letters[start:-1])
        else:
            yield base64.urlsafe_b64decode(letters[start:] + b"==")
    yield bytes.fromhex(b"".join(re.findall(rb"[0-9A-Fa-f]{2}", text)).decode())


def _is_curve_point(data: bytes) -> bool:
    if len(data) not in _POINT_BYTES or data[0] != 4:
        return False
    from cryptography.hazmat.primitives.asymmetric import ec

    curve = (ec.SECP256R1(), ec.SECP384R1(), ec.SECP521R1())[_POINT_BYTES.index(len(data))]
    try:
        ec.EllipticCurvePublicKey.from_encoded_point(curve, data)
    except ValueError:
        return False
    return True


def _is_path(text: str) -> bool:
    if os.path.exists(text):
        return True
    if not _PATH_CHARACTERS.fullmatch(text):
        return False
    worded = all(map(_WORDS.fullmatch, re.findall(r"[A-Za-z0-9]+", text)))
    if _BASE64.fullmatch(text):  # where one random secret in 64 begins with a slash
        return bool(_SMALL_WORDS.fullmatch(text) or (worded and _SYSTEM_FOLDER.match(text)))
    if _KEY_FILE.search(text) or _SYSTEM_FOLDER.match(text):
        return True
    return worded and bool(_PATH_START.match(text) or ("/" in text and text.islower()))
