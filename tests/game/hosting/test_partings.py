"""What a game says as a player, an instance or the server goes."""

import pytest

from truestep.errors import InputError
from truestep.game import Closing, Left, Message, ZoneMessage
from truestep.replay.tools.spans import recordings_at

CRYPT = {"instances.name": "crypt", "instances.monsters": False}


@pytest.mark.parametrize("to", ["town", "field"])
def test_a_message_sent_before_a_warp_arrives(playtest, to):
    def setup(game):
        @game.on(Message, "go")
        def go(event):
            event.actor.send("farewell", 1)
            event.actor.warp(to)

    play = playtest(setup, zones=["town", "field"])
    ann = play.join("Ann")
    ann.send("go", None)
    play.run(1)
    assert (ann.zone, ann.heard("farewell")) == (to, [1])


def test_a_closing_instance_can_still_tell_its_players(playtest):
    def setup(game):
        game.on(Closing)(lambda _event: game.broadcast("reward", 1))

    play = playtest(setup, zones=["town"], flags=CRYPT)
    ann = play.join("Ann")
    ann.warp(crypt := play.game("town").open_instance("crypt", ["Ann"]))
    play.game("town").close_instance(crypt)
    play.run(1)
    assert (ann.zone, ann.heard("reward")) == ("town", [1])


def test_what_leavers_send_as_the_server_stops_is_heard_once_after_it(playtest):
    def setup(game):
        @game.on(Left)
        def tell(event):
            for zone in ("town", "field"):
                game.send_to_zone(zone, "gone", event.actor.name)

        @game.on(ZoneMessage)
        def note(event):
            game.data.setdefault("gone", []).append(event.data)

    play = playtest(setup, zones=["town", "field"])
    play.join("Ann", zone="town")
    play.join("Bo", zone="field")
    play.restart()
    play.run(1)
    for zone in ("town", "field"):
        assert sorted(play.game(zone).data["gone"]) == ["Ann", "Bo"]


def test_asking_for_a_templates_recordings_names_an_instance(tmp_path):
    (instance := tmp_path / "instances" / "crypt~1").mkdir(parents=True)
    for file in (tmp_path / "town.000001.tsr", instance / "crypt~1.000001.tsr"):
        file.touch()
    with pytest.raises(InputError, match="town, instances such as crypt~1"):
        recordings_at(tmp_path, "crypt")
