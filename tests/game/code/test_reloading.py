"""New code for running games, and tasks that have been renamed."""

import os
import py_compile
import sys

import pytest
from games import join, revived

from truestep.errors import InputError
from truestep.game import Circle, Game, Message, Restored, reload_games
from truestep.game.sources import Sources
from truestep.machines import Spec
from truestep.sim import World


def rules(damage=1, task="bite", version=1, states=("calm", "angry"), more=None, **naming):
    def setup(game):
        game.version = version
        game.data["bites"] = 0

        def bite(player):
            game.data["bites"] += 1
            player.character["hp"] -= damage

        def count(machine, ticks):
            machine.data["last"] = damage

        bite.__name__ = task
        game.task(**naming)(bite)
        game.on(Message)(lambda event: event.actor.send("damage", damage))
        if states:
            game.machines.define(Spec("mood", {state: {"update": count} for state in states}))
        if more:
            more(game)

    return setup


def playing(ground, zone="main"):
    game = Game(World(ground), rules(), zone=zone)
    ann = join(game, 1000, 1000)
    ann.character["hp"] = 100
    game.every(1, game._tasks["bite"], ann, owner=ann, name="poison")
    game.data["later"] = game.after(100, game._tasks["bite"], ann)
    ann.attach(game.machines._specs["mood"]).set("angry")
    game.areas.add("pit", Circle(1000, 1000, 100))
    game.step()
    return game, ann


def damage_of(game, player):
    """By the handler, the task and the machine, which must agree."""
    before = player.character["hp"]
    game.receive(player, "ask")
    game.step()
    (message,) = game.take_messages()
    assert message.data == before - player.character["hp"] == player.machine.data["last"]
    return message.data


@pytest.mark.parametrize("version", [1, 2])
def test_the_code_changes_and_the_state_stays(ground, version):
    game, ann = playing(ground)
    machine, heard = ann.machine, []
    ann.set_speed(50, 10, name="mud")
    setup = rules(5, version=version, more=lambda game: game.on(Restored)(heard.append))
    reload_games([game], setup)
    assert heard == [Restored(1, reloaded=True)] and damage_of(game, ann) == 5
    assert game.players == [ann] == game.areas["pit"].actors and ann.character == {"hp": 94}
    assert ann.machine is machine and machine.history == ("calm", "angry")
    assert game.data["bites"] == 2 and game.data["later"].ticks_left == 98
    assert ann.speed_effects["mud"].percent == 50 and not game.errors
    copy = revived(game, setup)
    assert damage_of(copy, copy.players[0]) == 5


def upgrades(game):
    game.upgrade(2)(lambda saved: saved["data"].update(bites=saved["data"]["bites"] + 100))
    game.upgrade_character(2)(lambda saved: saved["character"].update(hp=1000))


def test_a_raised_version_runs_its_upgrades_once(ground):
    game, ann = playing(ground)
    for _ in range(2):
        reload_games([game], rules(version=2, more=upgrades))
        game.step()
    assert game.data["bites"] == 103 and ann.character == {"hp": 998}
    with pytest.raises(InputError, match="state is of version 2"):
        reload_games([game], rules())


def test_properties_stay_and_are_upgraded(ground):
    def more(game):
        game.props["weather"] = "fair"
        game.upgrade(2)(lambda saved: saved["props"].update(season=1))
        game.upgrade_character(2)(lambda saved: saved["own_props"]["bag"].append("map"))

    game, ann = playing(ground)
    guard = game.spawn(2000, 1000)
    game.props["weather"], guard.props["hp"], ann.own_props["bag"] = "rain", 7, ["key"]
    for version in (1, 2):
        reload_games([game], rules(version=version, more=more))
    assert dict(game.props) == {"weather": "rain", "season": 1} and guard.props["hp"] == 7
    assert ann.own_props["bag"] == ["key", "map"]


def fails_in_the_field(game):
    upgrades(game)
    game.upgrade_character(2)(lambda saved: 1 / (game.zone != "field"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"more": lambda game: 1 / (game.zone != "field")}, "field: ZeroDivisionError"),
        ({"more": lambda game: game.spawn(0, 0)}, "setup only registers"),
        ({"version": 2, "more": fails_in_the_field}, "field: the upgrade to version 2 failed"),
        ({"task": "sting"}, r"formerly='bite'.*drop_task\('bite'\)"),
        ({"states": ()}, "needs the spec 'mood'"),
        ({"states": ("calm",)}, "angry"),
    ],
)
def test_if_one_zone_cannot_take_the_code_none_does(ground, change, cause):
    zones = dict(playing(ground, zone) for zone in ("town", "field"))
    before = [game.save() for game in zones]
    with pytest.raises(InputError, match=cause):
        reload_games(zones, rules(5, **change))
    assert [game.save() for game in zones] == before
    assert [damage_of(*each) for each in zones.items()] == [1, 1]


def test_a_machine_that_setup_makes_goes_on_with_its_new_hooks(ground):
    entered = []

    def setup(game, label="old"):
        door = game.machines.create(Spec("door", {"shut": {}, "open": {}}))
        door.on_enter("shut", lambda *_: entered.append(label))

    game = Game(World(ground), setup)
    game.machines.by_name("door").set("open")
    reload_games([game], lambda game: setup(game, "new"))
    (door,) = game.machines
    assert door.current == "open" and door.set("shut") and entered == ["new"]


@pytest.mark.parametrize("way", ["reload", "restore"])
@pytest.mark.parametrize("is_away", [False, True])
@pytest.mark.parametrize(
    ("change", "damage"),
    [({"formerly": ["nip", "bite"]}, 5), ({"more": lambda game: game.drop_task("bite")}, 0)],
)
def test_a_renamed_or_dropped_task_locks_nobody_out(ground, way, is_away, change, damage):
    game, ann = playing(ground)
    if is_away:
        ann.remove()
        game.step()
    setup = rules(5, "sting", **change)
    if way == "reload":
        reload_games([game], setup)
    else:
        game = revived(game, setup)
    ann = join(game, 1000, 1000) if is_away else game.players[0]
    before = ann.character["hp"]
    game.step()
    assert before - ann.character["hp"] == damage
    assert (game.data["later"].ticks_left is not None) == bool(damage)
    revived(game, rules(5, "sting"))  # the former name is no longer needed


def test_a_name_has_one_meaning(ground):
    with pytest.raises(InputError, match="already given"):
        Game(World(ground), rules(more=lambda game: game.drop_task("bite")))


GAME = """
from parts import numbers
from truestep.game import Ticked

def setup(game):
    game.on(Ticked)(lambda event: game.data.update(n=numbers.N))
"""


class TestFiles:
    @pytest.fixture(autouse=True)
    def _running(self, ground, tmp_path, monkeypatch):
        monkeypatch.setattr(sys, "path", list(sys.path))
        (tmp_path / "parts").mkdir()
        self.main, self.numbers = tmp_path / "edited.py", tmp_path / "parts/numbers.py"
        self.main.write_text(GAME)
        self.numbers.write_text("N = 1")
        self.sources = Sources(self.main)
        with self.sources.importing():
            self.setup = self.sources.load()
            self.game = Game(World(ground), self.setup)
            assert not self.is_due()
            yield
        self.sources._take_modules()

    def is_due(self):
        return self.sources.look() | self.sources.look()

    def reloaded(self):
        assert self.is_due() and self.sources.reload([self.game]) and not self.is_due()
        return self.number()

    def number(self):
        """In the running zone and in one that opens now, which must agree."""
        later = Game(World(self.game.map), self.setup)
        later.step()
        self.game.step()
        assert later.data == self.game.data
        return later.data["n"]

    def refused(self, cause):
        assert self.is_due()
        with pytest.raises(InputError, match=cause):
            self.sources.reload([self.game])
        assert not self.is_due() and sys.modules["parts.numbers"].N == self.number() == 1

    def test_an_edit_that_keeps_size_and_time_beats_the_bytecode_cache(self):
        py_compile.compile(self.numbers)
        before = self.numbers.stat()
        self.numbers.write_text("N = 2")
        os.utime(self.numbers, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert self.reloaded() == 2

    def test_a_save_by_renaming_and_in_parts_is_taken_when_whole(self):
        self.numbers.rename(self.numbers.with_suffix(".py~"))
        assert not self.sources.look()
        self.numbers.write_text("N = 2")
        assert not self.sources.look() and self.sources.look()
        self.numbers.write_text("N = 25")
        assert not self.sources.reload([self.game])
        assert self.reloaded() == 25

    def test_other_files_are_not_watched(self):
        self.main.with_name("test_edited.py").write_text("")
        assert not self.is_due()

    @pytest.mark.parametrize("line", ["N = (", "N = 1 / 0", "raise SystemExit", "import absent"])
    def test_a_mistake_is_told_once_with_its_line(self, line):
        self.numbers.write_text(f"N = 2\n{line}\n")
        self.refused(r"numbers\.py, line 2")
        self.numbers.write_text("N = 3")
        assert self.reloaded() == 3

    def test_a_failed_upgrade_is_told_with_its_line(self):
        self.main.write_text(f"{GAME}    game.version = 2\n    game.upgrade(2)(lambda s: s[0])\n")
        self.refused(r"edited\.py, line 8: the zone main: the upgrade to version 2")

    def test_writing_a_missing_module_mends_the_import(self):
        self.numbers.write_text("from loot_table import N")
        self.refused("loot_table")
        self.main.with_name("loot_table.py").write_text("N = 4")
        assert self.reloaded() == 4
