"""A running walker is put somewhere near, so its packets in flight may pass for new ones."""

import itertools

import pytest
from grids import open_map

from truestep.client import Login, Session, Walker
from truestep.lab.soak.checks.travel_monitor import TravelMonitor
from truestep.lab.soak.network import Route
from truestep.lab.soak.players.library import SessionBot
from truestep.lab.soak.players.travellers import TravelRig

HOME = (10_000, 10_000)


class Runner(SessionBot):
    def __init__(self, rig, route, *, exact, acks):
        self.exact, self.acks = exact, acks
        super().__init__(rig, "runner", HOME, route, 1)

    def _new_session(self, login):
        login = Login(place=login.place, ground=login.ground, acks=self.acks)
        return Session(self.name, Walker(exact=self.exact), login)

    def run(self, heading_degrees=0):
        self.session.player.click(HOME[0], HOME[1] + 5_000)


def warp(rig, player, place):
    rig.server.warp(player, "other", place)


def teleport(rig, player, place):
    rig.commands.teleport(player.actor, *place)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("plain"))


@pytest.mark.parametrize("move", [warp, teleport])
@pytest.mark.parametrize("exact", [True, False], ids=["exact", "classic"])
@pytest.mark.parametrize("acks", [True, False], ids=["acks", "obeys"])
def test_the_server_ends_up_where_it_put_the_player(plain, move, exact, acks):
    for latency_ms, along_cm in itertools.product((100, 400), (-400, 0, 500, 900, 5_000)):
        rig = TravelRig(plain, monitor=TravelMonitor)
        runner = Runner(rig, Route(latency_ms, latency_ms), exact=exact, acks=acks)
        rig.run(1_200)
        runner.run()
        rig.run(1_200)
        place = HOME[0], HOME[1] + along_cm
        move(rig, rig.server.players["runner"], place)
        rig.run(4_000)
        player = rig.server.players["runner"]
        shown = player.zone.world.actor(player.actor)
        assert (shown.x, shown.y) == runner.session.player.position == place
        assert runner.corrections == 0
