import base64
import json
import random
import string

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.algorithms import ECAlgorithm, OKPAlgorithm, RSAAlgorithm

from truestep.errors import InputError
from truestep.node import load_config
from truestep.server.auth.tokens import parse_key, read_key

MAKERS = {
    "rsa": (lambda: rsa.generate_private_key(65_537, 2_048), RSAAlgorithm),
    "p256": (lambda: ec.generate_private_key(ec.SECP256R1()), ECAlgorithm),
    "p384": (lambda: ec.generate_private_key(ec.SECP384R1()), ECAlgorithm),
    "p521": (lambda: ec.generate_private_key(ec.SECP521R1()), ECAlgorithm),
    "ed25519": (ed25519.Ed25519PrivateKey.generate, OKPAlgorithm),
    "ed448": (ed448.Ed448PrivateKey.generate, OKPAlgorithm),
}
PLACES = [
    "https://login.example.com/.well-known/jwks.json?tenant=a",
    "HTTP://10.0.0.1:8080/realms/game/protocol/openid-connect/certs",
    "login.example.com/realms/game/protocol/certs",
    "vault://secret/data/truestep/signing#current",
    "file:///run/secrets/truestep_signing_key",
    "/run/secrets/truestep_signing_key",
    "/run/secrets/truestepsigningkeyfile",
    "/Users/Ada/Keys/TruestepSigningKey",
    "/var/lib/pods/3F2a9Cd1-77e0-4b1c/volumes/key",
    "/games/truestep/production/signingkey",
    "/Games/Truestep Server/signing_key_2026",
    "./secrets/production/truestep-signing",
    "~/.config/truestep/production-signing",
    "$HOME/secrets/truestep_production_signing",
    "secrets/production/truestep_signing_key",
    "truestep-production-signing-key-2026.pem",
    r"C:\ProgramData\Truestep\keys\signing",
    '"/run/secrets/truestep_signing_key.pem"',
]


def forms_of(kind):
    if kind == "certificate":
        pem = trustme.CA().cert_pem.bytes()
        return [pem, x509.load_pem_x509_certificate(pem).public_bytes(Encoding.DER)]
    make, algorithm = MAKERS[kind]
    key = make().public_key()
    ways = [(form, PublicFormat.SubjectPublicKeyInfo) for form in (Encoding.PEM, Encoding.DER)]
    if kind != "ed448":
        ways.append((Encoding.OpenSSH, PublicFormat.OpenSSH))
    if kind == "rsa":
        ways.append((Encoding.DER, PublicFormat.PKCS1))
    if algorithm is ECAlgorithm:
        ways.append((Encoding.X962, PublicFormat.UncompressedPoint))
    jwk = algorithm.to_jwk(key)
    texts = jwk, json.dumps({"keys": [json.loads(jwk)]}), json.dumps(jwk)
    return [key.public_bytes(*way) for way in ways] + [text.encode() for text in texts]


def spellings_of(data):
    yield from (base64.b64encode(data).decode(), data.hex(), data.hex(":").upper())
    yield base64.urlsafe_b64encode(data).decode().rstrip("=")
    yield base64.encodebytes(data).decode().replace("\n", " ")
    yield '"' + base64.encodebytes(data).decode().replace("\n", "\\n") + '"'
    if data.startswith(b"-----"):
        yield "base64:" + base64.b64encode(data).decode()
        yield "".join(data.decode().splitlines()[1:-1])
    elif data.isascii():
        yield data.decode()
        if b" AAAA" in data:  # OpenSSH's, without its label
            yield data.decode().split()[1]


@pytest.mark.parametrize("kind", [*MAKERS, "certificate"])
def test_a_public_key_in_any_notation_is_never_a_shared_secret(kind, tmp_path):
    for data in forms_of(kind):
        for text in spellings_of(data):
            with pytest.raises(InputError, match=r"^auth\.secret: .*public key.*--new-key"):
                parse_key(text, "auth.secret")
        if not data.startswith(b"-----BEGIN PUBLIC"):
            (tmp_path / "key").write_bytes(data)
            with pytest.raises(InputError, match=r"PEM form|openssl x509"):
                read_key(tmp_path / "key")


@pytest.mark.parametrize("text", PLACES)
def test_a_url_or_a_path_is_no_secret(text):
    with pytest.raises(InputError, match=r"looks like a (URL|path).*--new-key") as caught:
        parse_key(text, "auth.secret")
    assert text not in str(caught.value)


def test_any_file_that_exists_is_a_path(tmp_path):
    (path := tmp_path / "x+Yz=Q").touch()
    with pytest.raises(InputError, match="a path"):
        parse_key(str(path), "auth.secret")


@pytest.mark.parametrize("variable", ["TRUESTEP_HTTP_ADMIN_TOKEN", "TRUESTEP_VIEWER_TOKEN"])
def test_the_operators_tokens_are_no_paths_either(variable):
    with pytest.raises(InputError, match=f"{variable}.*token looks like a path"):
        load_config(None, {}, {variable: "/run/secrets/operators_token"})


def random_secrets(chance):
    data = chance.randbytes(chance.choice([24, 32, 33, 48, 64, 65]))
    standard, for_urls = base64.b64encode(data).decode(), base64.urlsafe_b64encode(data).decode()
    yield from (data.hex(), data.hex().upper(), standard, for_urls.rstrip("="))
    start = chance.choice(["/", "//", "/etc/", "/run/", "MII", "MFk", "MCow", "BA"])
    yield from ("/" + standard[1:], start + standard[len(start) :], "ssh-" + for_urls[4:])
    yield chance.choice("{/.~") + "".join(chance.choices(string.printable[:94], k=31))


def test_a_random_secret_is_always_taken():
    chance = random.Random(1)
    for _ in range(2_500):
        for text in random_secrets(chance):
            assert parse_key(text, text).signing == text.encode()


def test_a_passphrase_is_taken():
    for text in ("correct horse battery staple, twice", "my-long-lower-case-secret-for-the-game"):
        assert parse_key(text, "").algorithm == "HS256"
