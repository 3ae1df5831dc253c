import contextlib
import json

import pytest
import trustme
from nodes import Caller, hosted, invoke

from truestep.errors import InputError
from truestep.protocol import messages as m
from truestep.server.auth.accounts import Accounts


def test_a_load_test_token_follows_the_configuration_and_a_key_is_never_overwritten(tmp_path):
    invoke("token", "--new-key", tmp_path / "key")
    with pytest.raises(InputError, match="never overwritten"):
        invoke("token", "--new-key", tmp_path / "key")
    with hosted(tmp_path, 'auth = { keys = ["key"], audience = "eu" }') as node:
        token = invoke("token", "--load-test", "--config", tmp_path / "node.toml").strip()
        with Caller(node.port) as bot:
            assert isinstance(
                bot.join("bot7", node.server.zones["main"].map.spawn_cm, token=token), m.Change
            )
            assert bot.joined.name == "bot7"


def test_accounts_are_managed_from_the_command_line(tmp_path):
    def account(*arguments, typed=None):
        return invoke("account", *arguments, "--data", tmp_path, typed=typed)

    with pytest.raises(InputError, match="6 to 16"):
        account("add", "ada", typed="")
    assert not (tmp_path / "accounts.db").exists()  # which would close an open server
    for login in ("ada", "bo"):
        account("add", login, typed="first one\n")
    account("password", "ADA", typed="\ufeffsecond one\r\n")
    account("block", "ada")
    account("remove", "bo")
    assert [(a["login"], a["blocked"]) for a in json.loads(account("list", "--json"))] == [
        ("ada", True)
    ]
    account("unblock", "ada")
    with pytest.raises(InputError, match="no account 'bo'"):
        account("block", "bo")
    with contextlib.closing(Accounts(tmp_path / "accounts.db")) as accounts:
        assert accounts.check("ada", "second one").blocked is False


def test_admin_reaches_a_server_by_url_and_says_what_went_wrong(tmp_path, monkeypatch):
    with hosted(tmp_path, f'http = {{ port = 0, admin_token = "{"t" * 16}" }}') as node:
        url = "--url", f"127.0.0.1:{node.addresses['http'][1]}"
        with pytest.raises(InputError, match="TRUESTEP_HTTP_ADMIN_TOKEN"):
            invoke("admin", "zones", *url)
        monkeypatch.setenv("TRUESTEP_HTTP_ADMIN_TOKEN", "t" * 16)
        with Caller(node.port) as player:
            player.join("[red]영희")
            assert invoke("admin", "list", *url).splitlines()[1].startswith("[red]영희  main")
            invoke("admin", "kick", "[red]영희", *url)
            assert player.next(m.Bye).reason == "kicked"
        with pytest.raises(InputError, match="nobody called 'bo'"):
            invoke("admin", "teleport", "bo", 1, 1, *url)
        with pytest.raises(InputError, match="not the operators' listener"):
            invoke("admin", "zones", "--url", f"{url[1]}/elsewhere")
    with pytest.raises(InputError, match="no server with an HTTP port"):
        invoke("admin", "zones", "--data", tmp_path)


def test_admin_knows_its_own_server_by_a_certificate_that_names_the_public_host(tmp_path):
    def issue():
        issued = trustme.CA().issue_cert("play.example.com")
        issued.private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")

    issue()
    toml = 'data = "data"\ntls.certificate = "pem"\nhttp = { port = 0, tls = true }'
    with hosted(tmp_path, toml):
        assert "main" in invoke("admin", "zones", "--data", tmp_path / "data")
        issue()
        with pytest.raises(InputError, match="certificate verify failed"):
            invoke("admin", "zones", "--data", tmp_path / "data")
