"""Wolfwood, played through the test kit. ``playtest`` is the fixture that Truestep gives pytest."""

from pathlib import Path

import pytest

from truestep.game import Gate, Kind

SETTINGS = Path(__file__).with_name("server.toml")
BY_A_WOLF = (9_800, 19_500)
OUT_OF_SIGHT = (9_800, 19_000)


@pytest.fixture
def play(playtest):
    return playtest(settings=SETTINGS)


def take_portal(player, name):
    player.walk_to(name)
    assert player.props["portal"] == name
    player.send("enter")


def slay(play, player, monster):
    for _ in range(60):
        player.walk_to(monster)
        player.attack(monster)
        play.run(0.3)
        if monster.props["hp"] == 0:
            return
    raise AssertionError(f"{player} has not slain {monster.name}")


def test_a_newcomer_hunts_and_keeps_the_loot_through_a_crash(play):
    ann = play.join("Ann", lag_ms=150)
    assert ann.zone_props["title"] == "Town"
    assert ann.props == {"hp": 100, "hp_max": 100, "gold": 0}
    take_portal(ann, "To the field")
    assert ann.zone == "field" and "portal" not in ann.props

    slay(play, ann, ann.seen("Wolf"))
    assert ann.props["gold"] == 5 and 50 < ann.props["hp"] < 100

    play.run(0.4)
    play.crash()
    ann.reconnect()
    assert ann.zone == "field" and ann.props["gold"] == 5 and ann.props["hp"] < 100
    assert ann.corrections == 0


def test_a_slain_wolf_goes_and_another_comes(play):
    ann = play.join("Ann", "field", BY_A_WOLF)
    wolf = ann.seen("Wolf")
    slay(play, ann, wolf)
    play.until(lambda: not ann.sees(wolf), 3)
    field = play.game("field")
    survivors = len(field.actors(Kind.MONSTER))
    play.until(lambda: len(field.actors(Kind.MONSTER)) == survivors + 1)


def test_a_wolf_chases_bites_and_gives_up_at_its_leash(play):
    ann = play.join("Ann", "field", BY_A_WOLF)
    wolf = ann.seen("Wolf")
    assert ann.wait_for("hurt") == {"damage": 7}
    ann.attack(wolf)
    assert wolf.props["hp"] == 75
    ann.walk_to((9_800, 16_000))
    play.until(lambda: ann.position_of(wolf) == (9_800, 20_200), 20)
    assert wolf.props["hp"] == 90


def test_a_sword_misses_behind_and_cannot_be_hurried(play):
    ann = play.join("Ann", "field", BY_A_WOLF)
    wolf = ann.seen("Wolf")
    ann.wait_for("hurt")
    ann.attack((9_800, 0))
    play.run(0.4)
    assert wolf.props["hp"] == 90
    ann.attack(wolf)
    ann.attack(wolf)
    assert wolf.props["hp"] == 75


def test_an_arrow_is_judged_by_what_a_lagging_archer_saw(play):
    ann = play.join("Ann", "field", (9_800, 18_500), lag_ms=300)
    wolf = play.game("field").actor(ann.seen("Wolf").id)
    wolf.teleport(9_800, 21_000)  # out of reach, which Ann has yet to hear
    play.run(ticks=2)
    ann.send("shoot", wolf.id)
    assert ann.heard("cast") == [{"skill": "shoot", "target": wolf.id}]
    wolf.teleport(9_800, 21_000)
    wolf.apply_gate(Gate.LOCK)
    play.run(1)
    ann.send("shoot", wolf.id)
    assert ann.heard("notice")[-1] == "That is out of reach."


def test_paralysis_holds_a_wolf_and_its_cooldown_outlasts_a_logout(play):
    ann = play.join("Ann", "field", BY_A_WOLF)
    ann.wait_for("hurt")
    ann.send("paralyse", wolf_id := ann.seen("Wolf").id)
    play.run(2.7)
    assert ann.heard("hurt") == []
    ann.wait_for("hurt", 2)
    ann.leave()
    ann.reconnect()
    ann.send("paralyse", wolf_id)
    assert ann.heard("cooldown") == [{"skill": "paralyse", "seconds": 8}]


def test_stealth_hides_from_players_and_wolves_until_an_attack(play):
    ann, bo = (play.join(name, "field", OUT_OF_SIGHT) for name in ("Ann", "Bo"))
    ann.send("stealth")
    ann.walk_to("Wolf")
    play.run(2)
    assert ann.props["stealth"] and not bo.sees(ann) and ann.heard("hurt") == []
    ann.attack()
    assert "stealth" not in ann.props and bo.sees(ann)


def test_the_dead_cannot_act_and_revive_in_town_even_after_a_logout(play):
    ann = play.join("Ann", "field", BY_A_WOLF)
    ann.actor.props["hp"] = 1
    play.until(lambda: Gate.DEAD in ann.gates)
    ann.send("shoot", ann.seen("Wolf").id)
    assert ann.heard("cast") == []
    ann.reconnect()
    ann.leave()
    play.run(5)
    ann.reconnect()
    assert ann.props["hp"] == 0 and Gate.DEAD in ann.gates
    play.until(lambda: ann.zone == "town", 5)
    ann.catch_up()
    assert ann.props["hp"] == 100 and not ann.gates


def test_a_party_has_a_crypt_of_its_own_and_shares_its_loot(play):
    herald = play.join("Herald")
    ann, bo, cy = (play.join(name, "field", (12_800, 18_000)) for name in ("Ann", "Bo", "Cy"))
    for friend in (ann, bo):
        friend.send("party", "red")
    for player in (ann, bo, cy):
        take_portal(player, "To the crypt")
    assert ann.zone == bo.zone != cy.zone and cy.zone.startswith("crypt~")

    crypt = ann.zone
    play.run(0.4)
    play.crash()
    for player in (herald, ann, bo):
        player.reconnect()
    assert ann.zone == crypt and ann.sees(bo)

    ann.send("stealth")
    ann.walk_to((9_800, 12_600), seconds=8)
    lich = ann.seen("Lich")
    play.game(crypt).actor(lich.id).props["hp"] = 20
    ann.send("shoot", lich.id)
    assert bo.props["gold"] == 100 and "dead" in bo.zone_props["goal"]
    assert herald.heard("notice")[-1] == "Ann has slain the Lich!"

    take_portal(bo, "Way out")
    ann.leave()
    play.game(crypt).close_instance()
    play.until(lambda: crypt not in play.zones)
    ann.reconnect()
    assert (ann.zone, bo.zone) == ("town", "field")


def test_chat_reaches_the_zone_and_cannot_flood_it(play):
    ann, bo, cy = play.join("Ann"), play.join("Bo"), play.join("Cy", "field", OUT_OF_SIGHT)
    ann.send("chat", "hello")
    ann.send("chat", "hello again")
    assert bo.heard("chat") == [{"name": "Ann", "text": "hello"}] and cy.heard("chat") == []


def test_nonsense_from_a_client_changes_nothing(play):
    ann = play.join("Ann", "field", OUT_OF_SIGHT)
    before, portal = dict(ann.props), ann.seen("To the town")
    for data in (-1, 2**63, 1.5, True, "", "\n", "x" * 201, b"x", [1], {"a": 1}, ann.id, portal.id):
        for topic in ("shoot", "paralyse", "enter", "party", "chat", "unknown"):
            ann.send(topic, data, wait=False)
        ann.catch_up()
    assert ann.connected and ann.props == before
    assert ann.heard("chat") == ann.heard("cast") == []
