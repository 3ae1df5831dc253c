"""Data folders as workers leave them when killed at awkward times, opened without workers."""

import asyncio
import contextlib
import shutil

import market
import msgspec
import pytest
from market import Guest
from msgspec.structs import replace
from nodes import eventually, hosted

from truestep.errors import InputError
from truestep.node import load_config
from truestep.node.cluster import records
from truestep.node.cluster.checkpoints import assemble, split
from truestep.node.cluster.ledger import Stay
from truestep.node.cluster.records import CharacterRecord, MailRecord, Roster, ZoneRecord
from truestep.node.cluster.store import Conflict
from truestep.node.embedded.table import Table
from truestep.node.workers.converting import convert, needs_converting
from truestep.server.interzone.instances import Charter
from truestep.server.interzone.post import POST_PART, Letter, Outbox
from truestep.server.storage.sqlite import SqliteStore

ADA = records.character_key("ada")


def settings_in(folder, **options):
    (folder / "node.toml").write_text(market.settings(**options))
    return load_config(folder / "node.toml", environment={})


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    assert not needs_converting(settings_in(folder))
    with hosted(folder, market.settings()) as node, Guest(node.port, "ada") as ada:
        ada.get_rich()
    assert needs_converting(config := settings_in(folder))
    assert asyncio.run(convert(config)) is None
    return folder


@pytest.fixture
def folder(converted, tmp_path):
    return shutil.copytree(converted, tmp_path / "copy")


@contextlib.contextmanager
def table_in(folder):
    store = SqliteStore(folder / "data/characters.db")
    with contextlib.closing(store), store.transaction() as database:
        yield Table(database)


def edit_checkpoint(table, zone, parts=None, **changes):
    checkpoint = assemble(table.get(records.zone_key(zone), ZoneRecord), [])
    edited = replace(checkpoint, parts=checkpoint.parts | (parts or {}), **changes)
    table.put(records.zone_key(zone), split(edited.pack())[0])


def test_a_folder_is_converted_again_only_when_workers_could_not_go_on_from_it(folder):
    assert not needs_converting(settings_in(folder))
    assert not needs_converting(settings_in(folder, channels=(1, 2, 3)))
    assert needs_converting(settings_in(folder, channels=(1,)))
    assert needs_converting(replace(settings_in(folder), recover=False))


def test_a_row_reads_as_a_key_and_a_key_is_written_to_its_row(folder):
    with table_in(folder) as table:
        _, _, revision = table.read(ADA)
        faster = replace(table.get(ADA, CharacterRecord).character, speed_percent=150)
        value = msgspec.json.encode(CharacterRecord(character=faster))
        later = table.write(ADA, value, revision)
        with pytest.raises(Conflict):
            table.write(ADA, value, revision)
        edit_checkpoint(table, "main")  # as one that names that revision would be
    with table_in(folder) as table:
        table.forget_free_characters()
        assert not table.keys_under("character") and table.read(ADA)[2] > later
        assert table.get(ADA, CharacterRecord).character == faster
        table.database.execute("UPDATE characters SET character = '[]'")
        with pytest.raises(InputError, match="damaged"):
            table.read(ADA)


@pytest.mark.parametrize(("serial", "zone"), [(1, "main.2"), (2, "main")])
def test_a_departure_is_finished_unless_the_character_has_moved_on(folder, serial, zone):
    with table_in(folder) as table:
        ada = table.get(ADA, CharacterRecord).character
        table.put(ADA, CharacterRecord(character=ada, holder="w", serial=serial))
        edit_checkpoint(table, "main", stays=[Stay("ada", "w", 1, 1, ada.moved("main.2", None))])
    with hosted(folder, market.settings()) as node, Guest(node.port, "ada") as guest:
        assert guest.zone == zone


def test_each_letter_is_read_once_and_in_order(folder):
    def letter(topic, serial, sender="main"):
        return Letter(sender, "main.2", topic, msgspec.msgpack.encode(None), serial)

    read, unread, posted, unposted = map(
        letter, ["read", "unread", "posted", "unposted"], range(1, 5)
    )
    orphan = letter("orphan", 9, sender="crypt~gone")
    with table_in(folder) as table:
        outbox = Outbox(series="s", serial=4, letters=[posted, unposted])
        edit_checkpoint(table, "main", {POST_PART: outbox.save()})
        edit_checkpoint(table, "main.2", {POST_PART: Outbox(taken=6).save()})
        letters = read, unread, posted, orphan
        mailbox = MailRecord(zone="main.2", letters=letters, removed=5, senders={"s": 3})
        table.put(records.mail_key("main.2"), mailbox)
    with hosted(folder, market.settings()) as node, Guest(node.port, "bo", "main.2") as bo:
        eventually(lambda: not node.server.post.sending)
        assert bo.say("letters") == ["unread", "posted", "unposted", "orphan"]


def test_an_instance_that_no_worker_had_opened_yet_opens(folder):
    charter = Charter(opened_by="main", members=frozenset({"bo"}), empty_s=3_600)
    with table_in(folder) as table:
        table.put(records.ROSTER_KEY, Roster(instances={"crypt~1": charter}))
    with hosted(folder, market.settings()) as node, Guest(node.port, "bo", "crypt~1") as bo:
        assert bo.say("count")["vault"] == market.TOTAL / 2


def test_a_damaged_checkpoint_is_left_as_it_is_until_the_operator_gives_it_up(folder):
    key = records.zone_key("main")
    with table_in(folder) as table:
        table.put(key, replace(table.get(key, ZoneRecord), first_part=b"noise"))
    for _ in range(2):
        refusal = pytest.raises(
            InputError, match=r"characters\.db: the checkpoint of main .*recover"
        )
        with refusal, hosted(folder, market.settings()):
            pass
    with hosted(folder, market.settings("recover = false")) as node, Guest(node.port, "ada") as ada:
        assert ada.say("count")["purse"] > 0
