"""Hits, ownership, and what the game shows: looks, mounts and monsters' attacks."""

import pytest
from classic_client import kinds
from classic_stage import ClassicStage
from grids import open_map

from truestep.errors import InputError
from truestep.game import Attacked, Hit, Kind, Pushing, host_game
from truestep.sim import GAITS, Func, Gate, Rules


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


class Arena(ClassicStage):
    """Ann, with Bob and a wolf in reach, and Cy looking on."""

    def __init__(self, field, classic=None, **settings):
        super().__init__(field, classic, **settings)
        self.game = host_game(self.server, self.zone)
        self.wolf = self.game.spawn(5_000, 5_200, race=101)
        places = {"ann": (5_000, 5_000), "bob": (5_200, 5_000), "cy": (7_000, 5_000)}
        self.ann, self.bob, self.cy = (self.enter(*item) for item in places.items())
        self.told()

    def told(self, ticks=1):
        self.tick(ticks)
        return [client.drain() for client in (self.ann, self.bob, self.cy)]

    def owners(self):
        return [[(p.owner, p.id) for p in got if p.kind == "ownership"] for got in self.told()]


@pytest.fixture
def arena(field):
    return Arena(field)


def test_each_hit_tells_everyone_its_owner_and_the_next_report_pushes(arena):
    ann, bob = arena.ann, arena.bob
    for victim in (arena.wolf.id, bob.id, bob.id):
        ann.hit(victim)
        assert arena.owners() == [[(ann.id, victim)]] * 3
    ann.report_push((bob.id, 5_500, 5_000))
    arena.tick()
    assert arena.place(bob) == (5_500, 5_000)


def test_a_victim_has_one_owner_until_three_seconds_after_its_last_hit(arena):
    arena.commands.teleport(arena.bob.id, 5_100, 5_200)
    for _ in range(2):
        arena.ann.hit(arena.wolf.id)
        arena.told(70)
        arena.bob.hit(arena.wolf.id)
        assert arena.owners() == [[]] * 3
    arena.tick(6)
    arena.bob.hit(arena.wolf.id)
    assert arena.owners()[0] == [(arena.bob.id, arena.wolf.id)]


@pytest.mark.parametrize(("pushes", "owned"), [("all", 2), ("monsters", 1), ("none", 0)])
def test_the_game_hears_every_hit_whatever_may_be_pushed(field, pushes, owned):
    arena, hits = Arena(field, {"pushes": pushes}), []
    arena.game.on(Hit)(lambda hit: hits.append((hit.actor.name, hit.victim.id, hit.skill)))
    stone = arena.game.spawn(4_850, 5_000, kind=Kind.STONE, radius_cm=50)
    far = arena.game.spawn(20_000, 20_000)
    arena.told()
    struck = [arena.wolf.id, arena.bob.id, stone.id, arena.cy.id]
    for victim in (*struck, far.id, arena.ann.id, 0, 999, 2**32 - 1):
        arena.ann.hit(victim, skill=3)
    assert arena.owners()[0] == [(arena.ann.id, victim) for victim in struck[:owned]]
    assert hits == [("ann", victim, 3) for victim in struck]


def test_a_sleeper_hits_nobody_and_a_flood_of_hits_is_cut(arena):
    hits = []
    arena.game.on(Hit)(hits.append)
    arena.commands.apply_gate(arena.bob.id, Gate.SLEEP)
    arena.tick()
    arena.bob.hit(arena.ann.id)
    for _ in range(500):
        arena.ann.hit(arena.wolf.id)
    assert arena.owners()[0] == [(arena.ann.id, arena.wolf.id)]
    assert [hit.actor.name for hit in hits] == ["ann"] * 64 and not arena.ann.line.closed


def test_the_game_can_forbid_a_push_with_a_hit_or_without(arena):
    ann, bob, safe = arena.ann, arena.bob, {"bob"}
    arena.game.on(Pushing)(lambda event: event.victim.name in safe and event.forbid())
    ann.report_push((bob.id, 5_400, 5_000))
    ann.hit(bob.id)
    assert arena.owners() == [[]] * 3
    safe.clear()
    ann.hit(bob.id)
    assert arena.owners() == [[(ann.id, bob.id)]] * 3
    safe.add("bob")
    ann.report_push((bob.id, 5_400, 5_000))
    assert arena.owners() == [[(0, bob.id)]] * 3
    assert arena.place(bob) == (5_200, 5_000) and not arena.game.errors


def test_a_monsters_attack_is_shown_on_both_wires_unless_it_is_stunned(arena):
    nat, heard = arena.join("nat", (5_000, 4_500)), []
    arena.game.on(Attacked, Kind.MONSTER)(heard.append)
    arena.told()
    arena.wolf.face(180)
    arena.wolf.act()
    for (move,) in arena.told():
        assert (move.id, move.func, move.rot, move.y) == (arena.wolf.id, Func.ATTACK, 36, 5_200)
    arena.wolf.act(Func.MOB_SKILL, 2)
    assert [(p.func, p.arg) for p in arena.told()[0]] == [(4, 2)]
    assert tuple(nat.seen[arena.wolf.id].fight) == (4, 2)
    arena.wolf.apply_gate("stunned")
    arena.wolf.act()
    arena.game.actor(arena.bob.id).act()
    assert kinds(arena.told()[0]) == ["update"] and len(heard) == 2


def test_a_look_is_an_update_and_a_mount_or_a_race_a_fresh_add(arena):
    ann = arena.game.actor(arena.ann.id)
    ann.set_look(armour=11_209, weapon=19)
    ann.set_look(hair=1_001)
    for (update,) in arena.told():
        assert (update.armour, update.weapon, update.head, update.hair) == (11_209, 19, 0, 1_001)
    ann.set_mount(20_101)
    ann.set_gait(GAITS["rider"])
    for got in arena.told():
        _, add, info = (p for p in got if p.id == ann.id)
        assert (add.speed, info.mount, info.armour) == (100, 20_101, 11_209)
    ann.set_race(5)
    for got in arena.told():
        _, add, info = (p for p in got if p.id == ann.id)
        assert (add.race, info.mount) == (5, 20_101)
    ann.set_mount(None)
    assert [p.mount for p in arena.told()[1] if p.kind == "info"] == [0]


def test_a_player_keeps_its_look_through_a_warp_and_a_login(arena, field):
    arena.server.add_zone("other.2", field)
    ann = arena.game.actor(arena.ann.id)
    ann.set_look(armour=11_209, hair=1_001)
    ann.set_mount(20_101)
    arena.tick()
    ann.warp("other.2")
    arena.ann.until("warp")
    client = arena.ann
    for _ in range(2):
        client.line.hang_up()
        arena.tick(5)
        client = arena.dial().play(b"ann", arena.ann.key)
        info, channel = client.got[3], client.got[-1].channel
        assert (info.armour, info.hair, info.mount, channel) == (11_209, 1_001, 20_101, 2)
        assert client.slots[40:45] == b"\xc9\x2b\0\xe9\3"
    assert arena.enter("dee", (5_000, 5_000)).got[3].armour == 0  # under Ann's old id


def test_bad_looks_and_acts_are_refused_by_name(arena):
    for order, message in [
        (lambda: arena.wolf.set_look(hat=1), "no 'hat'; it has armour"),
        (lambda: arena.wolf.set_look(hair=-1), "hair is -1"),
        (lambda: arena.wolf.act(Func.MOVE), "func is 1"),
        (lambda: arena.wolf.act(arg=256), "arg is 256"),
    ]:
        with pytest.raises(InputError, match=message):
            order()


def test_the_first_rules_ignore_looks_and_acts(field):
    arena = Arena(field, rules=Rules(version=1))
    arena.game.actor(arena.ann.id).set_look(armour=1)
    arena.wolf.act()
    assert arena.told() == [[]] * 3
