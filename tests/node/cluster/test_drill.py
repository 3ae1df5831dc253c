"""Real processes under faults. `truestep cluster drill` is the long form."""

import asyncio
import json

from truestep.client import Login, Walker, connect
from truestep.game.saving.formats import character_json
from truestep.lab.drills.cluster.checking import (
    PURSE,
    Books,
    Itinerary,
    State,
    overlaps,
    read_journals,
)
from truestep.lab.drills.cluster.running import Drill, Fault, Plan
from truestep.node.cluster.records import CharacterRecord, character_key
from truestep.server.storage.characters import Character

TOWN, FIELD, CAVE = (State(zone, (1, 1), 120, ("sleep",)) for zone in ("town", "field", "cave"))


async def let_key_rest(drill, name):
    """End the trading, and wait until a character's key has all its gold."""
    await drill.audit("before a planted fault")
    drill.books.trading = False
    while True:
        record, _ = await drill.bucket.read(character_key(name), CharacterRecord)
        if character_json(record.character.game)["character"]["gold"] == drill.books.purses[name]:
            return
        await asyncio.sleep(0.1)


async def plant_duplicate(drill):
    """Free a character that is in play, as a faulty store might, and log in as it again."""
    victim = drill.residents[0]
    await let_key_rest(drill, victim.name)  # its node's next save would fence it out of play
    other = next(r for r in drill.residents if r.process != victim.process)
    forged = CharacterRecord(character=Character(name=victim.name, zone=other.start.zone), new=True)
    key = character_key(victim.name)
    await drill.bucket.write(key, forged, (await drill.bucket.read(key, CharacterRecord)).revision)
    port = next(node.port for node in drill.nodes if node.pid == other.process)
    async with connect("127.0.0.1", port, victim.name, Walker(), Login(reconnect_s=60)):
        while not drill.report().duplicated:
            await asyncio.sleep(0.1)


async def test_hand_offs_survive_a_kill_a_pause_and_a_restart_of_nats(needs_nats, tmp_path):
    async with Drill(Plan(lease_s=2, travellers=8), tmp_path).running() as drill:
        await drill.set_off()
        for fault in (Fault.KILL, Fault.PAUSE, Fault.RESTART_NATS):
            await drill.travel(15)
            incident = await drill.inflict(fault)
            assert incident.warps_under_way > 0
            assert incident.residents_moved >= 2 or fault is Fault.RESTART_NATS
            await drill.audit(fault)
        await drill.travel(15)
        assert drill.report().findings == []
        assert min(drill.report().trades, drill.report().logins) > 0

        await asyncio.wait_for(plant_duplicate(drill), 60)
        await drill.bucket._keys.delete(character_key("resident1"))
        await drill.finish()
        report = drill.report()
    assert {finding.split()[0] for finding in report.duplicated} == {"resident0"}
    assert {finding.split()[0] for finding in report.lost} - {"resident0"} == {"resident1"}
    assert report.zones_doubled == report.stuck == []
    assert "Traceback" not in "".join(node.log.read_text() for node in drill.nodes)


FORGETFUL_GAME = """
from truestep.lab.drills.cluster.game import setup
from truestep.node.cluster.checkpoints import CheckpointWriter

async def pretend(_writer, _packed):
    pass

CheckpointWriter.write = pretend
"""


async def test_the_audit_finds_keys_that_get_ahead_of_their_zones(needs_nats, tmp_path):
    (game := tmp_path / "forgetful.py").write_text(FORGETFUL_GAME)
    async with Drill(
        Plan(lease_s=2, nodes=2, travellers=4, game=game), tmp_path
    ).running() as drill:
        await drill.set_off()
        await drill.travel(15)
        await drill.inflict(Fault.KILL)
        await drill.audit("through a kill")
        assert "through a kill" in drill.report().gold[0]


def test_an_audit_counts_nothing_that_was_told_before_it_began():
    books = Books(players=2, zones=1)
    books.begin_audit(10)
    books.enter(9, "town", 0, {"ada": PURSE, "bob": PURSE})
    books.enter(11, "town", 3, {"ada": PURSE - 5})
    assert not books.complete
    books.enter(12, "town", 3, {"bob": PURSE + 2})
    books.end_audit("at first")
    books.enter(13, "town", 4, {})
    books.end_audit("later")
    assert books.complete and books.errors == ["the gold went from 2000 to 2001 later"]


def test_a_warp_that_was_cut_short_may_go_either_way_but_a_confirmed_one_must_hold():
    itinerary = Itinerary("ada", TOWN)
    itinerary.asked(FIELD)
    itinerary.found(TOWN, "here")
    itinerary.found(FIELD, "here")
    assert itinerary.losses == []
    itinerary.asked(CAVE)
    itinerary.confirmed()
    itinerary.found(FIELD, "here")
    assert len(itinerary.losses) == 1


def test_a_character_that_has_shed_a_gate_or_its_speed_is_lost():
    for change in ({"gates": ()}, {"speed_percent": 100}):
        itinerary = Itinerary("ada", TOWN)
        itinerary.found(TOWN._replace(**change), "here")
        assert itinerary.losses


def presence(*ticks):
    """From each tick's run, its time on that run's clock, and when it was written."""
    rows = ([run, "town", tick_ms, at_ms, {run: "ada"}] for run, tick_ms, at_ms in ticks)
    return read_journals([*(json.dumps(row) + "\n" for row in rows), '["cut sho'])


def test_one_tick_after_another_node_has_started_is_found():
    old, new = [("old", 0, 1_000), ("old", 40, 1_040)], [("new", 0, 7_000), ("new", 40, 7_040)]
    for found in presence(*old, *new, ("old", 8_000, 9_000)):
        assert len(overlaps(found)) == 1
    for found in presence(*old, *new, ("old", 80, 9_000)):  # begun before its pause
        assert overlaps(found) == []
