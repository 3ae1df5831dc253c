"""A game comes back from its saved state as if it had never stopped."""

import collections

import msgpack
import pytest
from games import heard, join, revived

from truestep import InputError
from truestep.game import Circle, Entered, Exited, Game, Gate, Kind, Restored, Started
from truestep.machines import Spec, State
from truestep.sim import World


def busy(game):
    """Uses everything that is saved, in ways that show in the world."""

    def spot():
        return game.random.randrange(1000, 3000), game.random.randrange(1000, 3000)

    def roam(machine, event):
        machine.owner.move_to(*spot())
        machine.data["trips"] += 1

    states = {"roam": State(enter=roam, after=(9, "roam")), "rest": State(after=(4, "roam"))}
    spec = game.machines.define(Spec("life", states, data={"trips": 0}))

    @game.task
    def retire(actor):
        actor.remove()

    @game.task
    def breed():
        parent, pet = game.spawn(*spot()), game.spawn(*spot(), kind=Kind.NPC)
        parent.attach(spec)
        parent.data["pet"] = pet
        pet.follow(parent, 200, 100)
        game.areas.add(f"aura {game.tick}", Circle(0, 0, 500), Kind.MONSTER, around=parent)
        game.data["all"].add(parent)
        for actor in (parent, pet):
            game.after(game.random.randrange(20, 70), retire, actor)

    @game.on(Started)
    def start(event):
        game.data.update(all=set(), timer=game.every(3, breed))
        game.areas.add("pit", Circle(2000, 2000, 500), Kind.MONSTER)

    @game.on(Entered)
    def rest(event):
        event.actor.machine.set("rest")
        event.actor.data["pet"].set_speed(100 + event.actor.machine.data["trips"])

    @game.on(Exited, "pit")
    def daze(event):
        event.actor.apply_gate(Gate.FAINT, len(game.data["all"]) % 5 + 1)


def scene(game):
    """The world but for its ids, which a restored world may hand out differently."""
    views = sorted((actor.view() for actor in game.actors()), key=lambda view: view.serial)
    return [(v.serial, v.x, v.y, v.goal, v.gates, v.speed_percent) for v in views]


def test_a_game_restored_at_every_tick_plays_as_one_that_ran_on(ground):
    steady, crashing = Game(World(ground), busy), Game(World(ground), busy)
    for _ in range(150):
        steady.step()
        crashing.step()
        assert scene(crashing) == scene(steady) and crashing.errors == 0
        crashing = revived(crashing, busy)
    assert len(steady.actors()) > 20 and crashing.data["timer"].ticks_left == 3


def test_values_come_back_as_they_were(game):
    player, gone = join(game, 1000, 1000), join(game, 1200, 1000, "Bo")
    gone.remove()
    game.step()
    plain = {(1, 2): {3}, "big": -(2**80), "bytes": b"\xff", 4: [None, 1.5, frozenset("a"), True]}
    game.data.update(plain=plain, scores={player: 1, gone: 2}, gone=gone, gate=Gate.SLEEP)
    copy = revived(game)
    assert copy.data["plain"] == plain and copy.data["gate"] == Gate.SLEEP
    assert copy.data["scores"] == {copy.players[0]: 1, copy.data["gone"]: 2}
    assert (copy.data["gone"].name, copy.data["gone"].exists) == ("Bo", False)


@pytest.mark.parametrize("value", [object(), collections.Counter(), print])
def test_a_value_that_would_not_come_back_is_refused(game, value):
    game.data["x"] = [value]
    with pytest.raises(InputError, match=type(value).__name__):
        game.save()


def test_a_restored_game_is_told_so_and_is_upgraded_first(game):
    game.data["gold"] = 5
    events = []

    def setup(game):
        game.version = 3
        game.upgrade(3)(lambda saved: saved["data"].update(coins=saved["data"].pop("silver") * 10))
        game.upgrade(2)(lambda saved: saved["data"].update(silver=saved["data"].pop("gold") * 10))
        game.on(Started)(events.append)
        game.on(Restored)(events.append)

    copy = revived(revived(game, setup), setup)
    copy.step()
    assert copy.data == {"coins": 500} and events == [Restored(1), Restored(3)]


def test_restoring_in_place_ends_the_old_handles(game):
    old = join(game, 1000, 1000)
    events = heard(game, Restored)
    game.restore(game.save())
    assert events and not old.exists and game.players[0].name == "Ann"


def test_a_save_that_does_not_fit_is_refused_and_changes_nothing(ground):
    game = Game(World(ground), busy)
    game.run(10)
    saved = game.save()
    header = msgpack.unpackb(saved)
    other = Game(World(ground), busy)
    other.data["all"] = "mine"
    for _ in range(10):
        other.world.step()
    for target, data, message in [
        (game, saved[:-9], "damaged"),
        (game, saved[:-1] + b"?", "checksum"),
        (game, b"", "damaged"),
        (game, msgpack.packb([3, "new"]), "format 3"),
        (game, msgpack.packb([1, 2, *header[2:]]), "by its version 2"),
        (Game(World(ground), busy), saved, "at tick 10, but the world is at 0"),
        (other, saved, "another world"),
        (Game(game.world), saved, "needs the task"),
    ]:
        with pytest.raises(InputError, match=message):
            target.restore(data)
    assert game.save() == saved and other.data == {"all": "mine"}


def test_code_that_a_restore_would_lack_is_pointed_out_long_before(ground, caplog):
    game = Game(World(ground), busy)
    game.run(5)
    game.save()
    assert not caplog.text
    game.spawn(1000, 1000).attach(Spec("late", {"a": {}}))
    game.save()
    game.save()
    assert len(caplog.records) == 1 and "the spec 'late'" in caplog.text
    with pytest.raises(InputError, match="define the spec 'late'"):
        revived(game, busy)
