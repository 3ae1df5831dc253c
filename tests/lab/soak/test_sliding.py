"""The model of the stock client's slide, with the classic wire's two aids and without them."""

import pytest
from grids import map_from_rows, open_map

from truestep.lab.soak.players.bots import Manner, ModelBot, Profile
from truestep.lab.soak.rig import Rig


@pytest.mark.parametrize("unaided", [False, True])
def test_a_short_push_leaves_a_runner_behind_unless_its_wire_helps(tmp_path, unaided):
    rig = Rig(open_map(tmp_path))
    bot = ModelBot(rig, "ann", (3_000, 3_000), Profile(manner=Manner.OBEYS, slides=True))
    bot.set(unaided=unaided)
    rig.run(500)
    bot.run(90)
    bot.set(camera=1.57, key_angle=0)
    rig.run(1_500)
    rig.commands.knock_back(bot.actor, -60, 0, 0)
    rig.run(2_800)
    assert bot.disagreement_cm > 1_000 if unaided else bot.disagreement_cm < 60
    assert bot.corrections == 0


def test_a_correction_across_a_wall_is_not_left_to_a_slide(tmp_path):
    rig = Rig(map_from_rows(tmp_path, ["#####", "#.###", "##.##", "#####"]))
    bot = ModelBot(rig, "ann", (190, 190), Profile(manner=Manner.OBEYS, slides=True))
    rig.run(4_000)
    bot.set(x=205, y=240)
    bot.rest()
    rig.run(2_000)
    assert bot.corrections == 1 and bot.disagreement_cm < 2
