"""A classic client finishes a warp on a new connection, and its game hears of no logout."""

import pytest
from classic_stage import ClassicStage
from grids import open_map

from truestep.game import Joined, Left, host_game
from truestep.server.classic.stand_in import RETURN_MS

RETURN_TICKS = RETURN_MS // 40


@pytest.fixture
def warped(field, tmp_path):
    """A stage, a client that has hung up for a warp, and what the new zone's game has heard."""
    stage, heard = ClassicStage(field), []

    def setup(game):
        game.on(Joined)(lambda event: heard.append("resumed" if event.resumed else event.reason))
        game.on(Joined)(lambda event: event.resumed or event.actor.send("talk", "Welcome"))
        game.on(Left)(lambda event: heard.append(f"left: {event.reason}"))

    host_game(stage.server, stage.server.add_zone("other", open_map(tmp_path)), setup)
    ann = stage.enter("ann", (5_000, 5_000))
    stage.server.warp(stage.server.players["ann"], "other", (900, 800))
    ann.until("warp")
    ann.line.hang_up()
    return stage, ann, heard


@pytest.mark.parametrize("away_ticks", [0, 5, RETURN_TICKS - 50])
def test_a_client_that_returns_in_time_has_not_logged_out(warped, away_ticks):
    stage, ann, heard = warped
    stage.tick(away_ticks)
    again = stage.dial().play(b"ann", ann.key)
    stage.tick(RETURN_TICKS + 50)
    assert (again.x, again.y, heard) == (900, 800, ["warp", "resumed"])
    assert [p.text for p in again.drain() if p.kind == "chat"] == [b"Welcome"]
    assert not {"replaced", "timeout"} & stage.server.drops.keys()
    again.line.hang_up()
    stage.tick(3)
    assert heard[2:] == ["left: logout"]


def test_a_client_that_stays_away_has_logged_out(warped):
    stage, _, heard = warped
    stage.tick(RETURN_TICKS + 50)
    assert (heard, stage.server.players) == (["warp", "left: logout"], {})
    assert not stage.server.connections.keys() - {warped[1].auth.line.connection}


def test_a_second_warp_meanwhile_is_where_the_client_arrives(warped):
    stage, ann, heard = warped
    stage.server.warp(stage.server.players["ann"], "main", (7_000, 6_000))
    stage.tick(5)
    again = stage.dial().play(b"ann", ann.key)
    assert (again.x, again.y, heard) == (7_000, 6_000, ["warp", "left: warp"])


def test_a_client_may_hang_up_just_as_its_player_is_warped_on(field, tmp_path):
    stage, reasons = ClassicStage(field), []
    stage.server.add_zone("hall", field)
    cave = stage.server.add_zone("cave", open_map(tmp_path))
    host_game(stage.server, cave, lambda game: game.on(Joined)(lambda e: reasons.append(e.reason)))
    ann = stage.enter("ann", (5_000, 5_000))
    stage.server.warp(stage.server.players["ann"], "hall")
    ann.until("warp")
    stage.server.warp(stage.server.players["ann"], "cave", (900, 800))
    ann.line.hang_up()
    stage.tick(5)
    assert reasons == ["warp"]
    again, closed = stage.dial().play(b"ann", ann.key), stage.server.drops["closed"]
    assert (again.x, again.y, closed) == (900, 800, 1)


@pytest.mark.parametrize("ending", ["kicked", "shutdown"])
def test_a_player_who_is_awaited_can_be_kicked_and_is_saved_at_a_stop(warped, ending):
    stage, _, heard = warped
    if ending == "kicked":
        stage.server.players["ann"].link.drop("kicked")
        stage.tick(3)
    else:
        stage.server.close()
    saved = []
    stage.server.characters.load("ann", saved.append)
    assert (heard, saved[0].zone) == (["warp", f"left: {ending}"], "other")
