"""Accounts in the bucket, as `truestep account` changes them and as nodes check them."""

import asyncio
import contextlib
import json
import shutil
import sqlite3
import struct
from pathlib import Path

import pytest
import stored
from classic_client import Client, SocketLine
from nodes import invoke

from truestep.client import Disconnected, Walker, connect
from truestep.errors import InputError
from truestep.node import Node, load_config
from truestep.node.cluster import accounts
from truestep.node.cluster.accounts import AccountRecord, account_key, shared_logins
from truestep.node.cluster.records import decode
from truestep.server.auth.accounts import Account, Accounts, Credential
from truestep.server.auth.logins import Outcome
from truestep.server.transport.limits import Failures

WRONG, BLOCKED, BUSY = ((outcome, "") for outcome in (Outcome.WRONG, Outcome.BLOCKED, Outcome.BUSY))


def accepted(name):
    return Outcome.ACCEPTED, name


def check(logins, login, password):
    result = asyncio.get_running_loop().create_future()
    logins.check(login, password, "192.0.2.1", result.set_result)
    return result


class Operator:
    """Has the cluster's settings, and the nodes' data folders."""

    def __init__(self, urls, folder):
        self.folder, self.settings = folder, folder / "cluster.toml"
        self.settings.write_text(f"cluster.urls = {json.dumps(list(urls))}")

    async def account(self, *words, typed=None):
        arguments = "account", *words, "--config", self.settings
        return await asyncio.to_thread(invoke, *arguments, typed=typed)

    async def listed(self):
        found = json.loads(await self.account("list", "--json"))
        return [(account["login"], account["blocked"]) for account in found]

    def file(self, node):
        return contextlib.closing(Accounts(self.folder / node / "accounts.db"))

    def node(self, name, **flags):
        flags |= {"port": 0, "classic.port": 0, "zones.monsters": False, "cluster.lease_s": 30}
        flags["data"] = str(self.folder / name)
        return Node(load_config(self.settings, flags, {})).running()

    def logins(self, node="node", **cluster):
        flags = {f"cluster.{key}": value for key, value in cluster.items()}
        config = load_config(self.settings, flags | {"data": str(self.folder / node)}, {})
        return shared_logins(config, Failures(1_000, lambda: 0))


@pytest.fixture
def operator(nats, tmp_path):
    return Operator([nats.url], tmp_path)


async def test_every_change_holds_on_every_node_at_once(operator):
    async def answers(login, password):
        return {await check(node, login, password) for node in (one, two)}

    async with operator.logins("one") as one, operator.logins("two") as two:
        assert not one.in_use
        await operator.account("add", "Ada..", typed="lovelace\n")
        assert await answers("ADA..", "lovelace") == {accepted("Ada..")}
        for login, password in ("ada..", "Lovelace"), ("nobody", "lovelace"), ("\udc80", "\udc80"):
            assert await answers(login, password) == {WRONG}
        await operator.account("password", "ada..", typed="babbage\n")
        assert await answers("ada..", "lovelace") == {WRONG}
        await operator.account("block", "ada..")
        assert await answers("ada..", "babbage") == {BLOCKED}
        assert await operator.listed() == [("Ada..", True)]
        await operator.account("unblock", "ada..")
        assert await answers("ada..", "babbage") == {accepted("Ada..")}
        await operator.account("remove", "ada..")
        assert await answers("ada..", "babbage") == {WRONG}
    assert await operator.listed() == []
    async with operator.logins() as later:
        assert later.in_use  # removing the last account opens no door


async def test_a_mistaken_command_is_refused_and_changes_nothing(operator, bucket):
    await operator.account("add", "ada", typed="lovelace\n")
    with pytest.raises(InputError, match="'ADA' already"):
        await operator.account("add", "ADA", typed="another\n")
    for command in ("block", "remove", "password"):
        with pytest.raises(InputError, match="no account 'bob'"):
            await operator.account(command, "bob", typed="builder\n")
    assert await operator.listed() == [("ada", False)]
    record, _ = await bucket.read(account_key("ada"), AccountRecord)
    assert record.passwords[0].hash.startswith("$argon2id$")


async def test_the_nodes_files_are_merged_and_every_password_opens_what_it_did(operator, caplog):
    with operator.file("one") as one, operator.file("two") as two:
        for file, login, password in (
            *((one, "ada", "first!"), (one, "Bob", "builder"), (one, "eve", "listen")),
            *((two, "ada", "second"), (two, "bob", "builder"), (two, "eve", "listen")),
            (two, "dan", "only-here"),
        ):
            file.add(login, password)
        two.set_blocked("eve", True)
        before = one.credentials(), two.credentials()
    async with operator.logins("one"), operator.logins("two"), operator.logins("new") as new:
        assert new.in_use
        for login, password in (
            *(("ada", "first!"), ("ada", "second"), ("dan", "only-here")),
            *(("Bob", "builder"), ("bob", "builder")),
        ):
            assert await check(new, login, password) == accepted(login)
        assert await check(new, "eve", "listen") == BLOCKED
        await operator.account("password", "ada", typed="third!\n")
        assert [await check(new, "ada", old) for old in ("first!", "second")] == [WRONG] * 2
    assert {login for login, _ in await operator.listed()} == {"ada", "Bob", "bob", "dan", "eve"}
    assert caplog.text.count("account_conflict") == 3
    with operator.file("one") as one, operator.file("two") as two:
        assert (one.credentials(), two.credentials()) == before


async def test_the_first_releases_file_is_imported(operator):
    (operator.folder / "one").mkdir()
    released = Path(__file__).parents[2] / "golden" / "stored" / "accounts-1.db"
    shutil.copy(released, operator.folder / "one" / "accounts.db")
    async with operator.logins("one"), operator.logins("two") as two:
        found = [await check(two, *each) for each in stored.PASSWORDS.items()]
    assert found == [accepted("Ada"), BLOCKED]


async def test_no_import_undoes_what_was_done_in_the_cluster(operator):
    for node in ("one", "late"):
        with operator.file(node) as file:
            for login in ("ada", "bob"):
                file.add(login, "old-one")
    with operator.file("one") as file:
        file.add("eve", "old-one")
        file.set_blocked("eve", True)
    async with operator.logins("one"):
        await operator.account("password", "ada", typed="new-one\n")
        await operator.account("remove", "bob")
        await operator.account("unblock", "eve")
    with operator.file("one") as file:
        file.add("dan", "so-it-is-read")
    for node in ("one", "late"):
        async with operator.logins(node) as logins:
            found = [await check(logins, login, "old-one") for login in ("ada", "bob", "eve")]
            assert found == [WRONG, WRONG, accepted("eve")]


async def test_a_block_in_a_running_nodes_own_file_still_holds(operator):
    with operator.file("one") as file:
        file.add("ada", "lovelace")
    async with operator.logins("one") as one, operator.logins("two") as two:
        await asyncio.to_thread(
            invoke, "account", "block", "ada", "--data", operator.folder / "one"
        )
        assert [await check(node, "ada", "lovelace") for node in (one, two)] == [BLOCKED] * 2


async def test_an_empty_file_is_not_a_sign_of_accounts(operator):
    (operator.folder / "node").mkdir()
    sqlite3.connect(operator.folder / "node" / "accounts.db").execute("VACUUM").connection.close()
    with pytest.raises(InputError, match="no accounts yet"):
        invoke("account", "list", "--data", operator.folder / "node")
    async with operator.logins() as logins:
        assert not logins.in_use


async def test_without_nats_nobody_gets_in_and_no_node_starts(operator, nats, monkeypatch):
    with operator.file("node") as file:
        file.add("ada", "lovelace")
    async with operator.logins() as logins:
        assert await check(logins, "ada", "lovelace") == accepted("ada")
        nats.kill()
        with monkeypatch.context() as patch:
            patch.setattr(accounts, "LOGIN_WAIT_S", 0.2)
            assert [await check(logins, "ada", word) for word in ("lovelace", "x")] == [BUSY] * 2
        with pytest.raises(InputError, match="cannot use NATS"):
            async with operator.logins("other", connect_s=0.2):
                pass
        await nats.start()
        assert await check(logins, "ada", "lovelace") == accepted("ada")


async def test_a_stale_record_lets_nobody_in(operator, bucket, monkeypatch):
    await operator.account("add", "ada", typed="lovelace\n")
    stale = await bucket.read(account_key("ada"), AccountRecord)
    await operator.account("block", "ada")

    async def read_stale(*_):
        return stale

    async with operator.logins() as logins:
        monkeypatch.setattr(accounts, "LOGIN_WAIT_S", 0.3)
        monkeypatch.setattr(type(bucket), "read", read_stale)
        assert await check(logins, "ada", "lovelace") == BUSY


async def test_accounts_outlive_the_leader_of_three_replicas(replicas, tmp_path):
    operator = Operator(replicas.urls, tmp_path)
    await operator.account("add", "ada", typed="lovelace\n")
    async with operator.logins() as logins:
        (await replicas.leader()).kill()
        await operator.account("block", "ada")
        assert await check(logins, "ada", "lovelace") == BLOCKED
        assert await operator.listed() == [("ada", True)]


async def classic_answer(node, password):
    """What a node's auth port says to Ada: b"OK", or the code of its refusal."""

    def ask():
        with contextlib.ExitStack() as exits:
            line = SocketLine(node.addresses["classic_auth"][1])
            exits.callback(line.hang_up)
            client = Client(line)
            client.shake_hands(10)
            client.send(struct.pack("<B31s17s16x", 111, b"ada", password))
            accepted = client.read(1) == bytes([150])
            return b"OK" if accepted else client.read(9).rstrip(b"\0")

    return await asyncio.to_thread(ask)


async def test_the_first_account_shuts_the_door_of_nodes_that_are_running(operator):
    async with operator.node("one") as one, operator.node("two") as two:
        assert await classic_answer(two, b"anything") == b"OK"
        await operator.account("add", "ada", typed="lovelace\n")
        for node in (one, two):
            async with asyncio.timeout(20):
                while await classic_answer(node, b"anything") != b"WRONGPWD":
                    await asyncio.sleep(0.02)
            assert await classic_answer(node, b"lovelace") == b"OK"
            with pytest.raises(Disconnected, match="unauthorized"):
                async with connect("127.0.0.1", node.port, "ada", Walker()):
                    pass
        async with operator.node("three", **{"auth.accounts": "absent.db"}) as three:
            assert await classic_answer(three, b"anything") == b"WRONGPWD"
            await operator.account("block", "ada")
            assert await classic_answer(three, b"lovelace") == b"BLOCK"


async def test_a_named_file_must_exist_unless_the_cluster_has_accounts(operator):
    with pytest.raises(InputError, match=r"absent\.db: no such file"):
        async with operator.node("one", **{"auth.accounts": "absent.db"}):
            pass


def test_a_stored_account_opens_and_its_row_is_still_recognised():
    written = b"""{"version": 2, "passwords": [{"login": "Ada", "hash": "h", "created_utc_s": 7}],
        "blocked": false, "managed": false, "imported": ["a7185fb596be5bc57920490b60af211d"]}"""
    record = decode("account.YWRh", written, AccountRecord)
    assert (account_key("Ada"), record.credentials()) == (
        "account.YWRh",
        [(("Ada", False, 7), "h")],
    )
    assert accounts.with_row(record, Credential(Account("Ada", True, 7), "h")) == record
