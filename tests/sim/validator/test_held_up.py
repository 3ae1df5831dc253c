"""Places at which the server's picture of a client and the client's own can part."""

import pytest
from fairness import EAST, Hand
from grids import open_map

from truestep.maps import load_map
from truestep.sim import Gate, Rules, Trait, Verdict


@pytest.mark.parametrize(("version", "is_refused"), [(1, True), (2, False)])
def test_a_client_short_of_its_hint_may_say_so_under_a_gate(tmp_path, version, is_refused):
    player = Hand(open_map(tmp_path), (5_000, 5_000), rules=Rules(version=version))
    for _ in range(12):
        player.move(5_600, 5_000, EAST)
    player.commands.apply_gate(player.actor, Gate.PARALYSIS)
    player.step(100)
    player.wait(5_200, 5_000)
    player.wait(5_200, 5_000, after_ms=4_000)
    assert (bool(player.refusals), player.position) == (is_refused, (5_600, 5_000))
    assert player.wait(4_000, 5_000, after_ms=4_000) != Verdict.ACCEPTED


@pytest.mark.parametrize(("version", "steps_back"), [(1, False), (2, True)])
def test_a_stop_steps_back_from_where_a_fence_meets_a_blocked_cell(samples, version, steps_back):
    town = load_map(samples / "client/maps/metin2_map_a1", assets=[samples / "client/assets"])
    player = Hand(town, tip := (71_954, 57_099), Trait.OBEYS, Rules(version=version))
    player.commands.apply_gate(player.actor, Gate.LOCK)
    player.step()
    assert (player.position != tip) == steps_back and town.can_walk(tip, player.position)
