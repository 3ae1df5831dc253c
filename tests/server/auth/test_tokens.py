import base64
import hmac
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from truestep.errors import InputError
from truestep.protocol import ProtocolError
from truestep.server.auth.tokens import Tokens, parse_key, read_key

SECRET = "s" * 32
TOKENS = Tokens([parse_key(SECRET, "test")])
LATER = int(time.time()) + 3_600


def texts_of(key):
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()


@pytest.mark.parametrize(
    "make",
    [
        ed25519.Ed25519PrivateKey.generate,
        lambda: ec.generate_private_key(ec.SECP256R1()),
        lambda: rsa.generate_private_key(65_537, 2_048),
    ],
)
def test_a_public_key_checks_what_its_private_key_signed_and_cannot_sign(make, tmp_path):
    private, public = texts_of(make())
    (tmp_path / "key.pem").write_bytes(public.replace("\n", " \r\n").encode("utf-16"))
    checking = Tokens([read_key(tmp_path / "key.pem")])
    assert checking.identify(Tokens([parse_key(private, "")]).mint("ada", 60)).name == "ada"
    with pytest.raises(InputError, match="private key"):
        checking.mint("ada", 60)


def test_a_token_that_uses_the_public_key_as_a_secret_is_refused():
    _, public = texts_of(ed25519.Ed25519PrivateKey.generate())

    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    parts = {"alg": "HS256"}, {"sub": "ada", "exp": LATER}
    body = b".".join(part(json.dumps(each).encode()) for each in parts)
    token = body + b"." + part(hmac.digest(public.strip().encode(), body, "sha256"))
    with pytest.raises(ProtocolError, match="not signed by a key"):
        Tokens([parse_key(public, "")]).identify(token.decode())


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        (jwt.encode({"sub": "ada", "exp": LATER - 3_700}, SECRET), "has expired"),
        (jwt.encode({"sub": "ada"}, SECRET), "lacks the claim exp"),
        (jwt.encode({"exp": LATER}, SECRET), "lacks the claim sub"),
        (jwt.encode({"sub": " ", "exp": LATER}, SECRET), "names nobody"),
        (jwt.encode({"sub": 7, "exp": LATER}, SECRET), "cannot be read"),
        (jwt.encode({"sub": "ada", "exp": LATER, "nbf": LATER}, SECRET), "not valid yet"),
        (jwt.encode({"sub": "ada", "exp": LATER, "aud": "shop"}, SECRET), "another audience"),
        (jwt.encode({"sub": "ada", "exp": LATER, "rights": "all"}, SECRET), "list of words"),
        (jwt.encode({"sub": "ada", "exp": LATER}, "t" * 32), "not signed by a key"),
        (jwt.encode({"sub": "ada", "exp": LATER}, None, "none"), "not signed by a key"),
        ("é.é.é", "cannot be read"),
    ],
    ids=range(11),
)
def test_a_bad_token_is_refused_with_its_cause(token, cause):
    with pytest.raises(ProtocolError, match=cause):
        TOKENS.identify(token)


def test_an_old_key_still_checks_and_the_issuer_must_match():
    keys = [parse_key("n" * 32, ""), *TOKENS.keys]
    assert Tokens(keys).identify(TOKENS.mint("ada", 60)).name == "ada"
    with pytest.raises(ProtocolError, match="another issuer"):
        Tokens(keys, issuer="ours").identify(Tokens(keys, issuer="theirs").mint("ada", 60))


def test_only_the_load_test_right_lets_a_client_choose_its_name():
    assert TOKENS.identify(TOKENS.mint("*", 60, ["load-test"])) == (None, {"load-test"})
    assert TOKENS.identify(TOKENS.mint("*", 60)).name == "*"


@pytest.mark.parametrize(
    "text", ["short", "ssh-ed25519 " + "A" * 60, '{"kty": "' + "A" * 40, "-----BEGIN nonsense"]
)
def test_what_is_no_key_is_refused_without_being_repeated(text):
    with pytest.raises(InputError, match=r"^the\.key: ") as caught:
        parse_key(text, "the.key")
    assert text not in str(caught.value)
