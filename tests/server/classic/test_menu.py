"""Log out, Change character and Quit."""

import pytest
from classic_client import MOVE, STUN, kinds
from classic_stage import ClassicStage
from grids import open_map

from truestep.game import Left, host_game
from truestep.sim import Gate

CIPHERED = {"first_key": b"1234abcd5678efgh", "tail": b"\xaf"}


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


def choose_again(client):
    client.others.clear()
    client.select()
    client.enter()
    return client


@pytest.mark.parametrize(("cipher", "options"), [("plain", {}), ("xtea", CIPHERED)])
@pytest.mark.parametrize("line", [b"/logout", b"/phase_select", b"/quit"])
def test_each_exit_is_answered_and_sheds_nothing(field, line, cipher, options):
    stage, reasons = ClassicStage(field, {"cipher": cipher}), []
    bob, ann = (stage.enter(name, (5_000, 5_000), **options) for name in ("bob", "ann"))
    host_game(stage.server, stage.zone).on(Left)(lambda event: reasons.append(event.reason))
    stage.run(ann, 0, 1)
    stage.commands.set_speed(ann.id, 60)
    stage.commands.apply_gate(ann.id, Gate.SLEEP, 100)
    stage.tick(10)
    ann.drain()
    ann.say(line)
    ann.move(MOVE, ann.x, ann.y + 300)
    (answer,) = ann.drain()
    if line == b"/quit":
        assert (answer.type, answer.text) == (5, b"quit")
    else:
        assert answer.phase == (0 if line == b"/logout" else 3)
    stage.tick(200)
    assert kinds(bob.drain())[-1] == "delete" and reasons == ["logout"]
    assert ann.line.closed == (line == b"/logout") and not ann.drain()
    again = choose_again(ann) if line == b"/phase_select" else stage.enter("ann", **options)
    add = [p for p in again.got if p.kind == "add" and p.id == again.id][-1]
    assert (add.y, add.speed, add.flags) == (5_450, 60, STUN)
    assert 80 < stage.world.actor(again.id).gates[Gate.SLEEP] <= 90


def test_choosing_again_at_once_takes_the_same_actor_and_plays_on(field):
    stage = ClassicStage(field)
    bob, ann = stage.enter("bob", (5_000, 5_200)), stage.enter("ann", (5_000, 5_000))
    for _ in range(3):
        ann.say(b"/phase_select")
        ann.until("phase", phase=3)
        stage.run(choose_again(ann), 90, 1)
        ann.drain()
        assert set(ann.others) == {bob.id} and stage.place(ann) == (ann.x, ann.y)
    assert ann.x == 6_350 and stage.track(ann).corrections == 0


def test_a_client_that_does_not_quit_is_dropped(field):
    stage = ClassicStage(field)
    ann = stage.enter("ann")
    ann.say(b"/quit")
    stage.tick(260)
    ann.send(b"\xfe")
    assert ann.line.closed
