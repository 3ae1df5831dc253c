import pytest
from nodes import ask, hosted

from truestep.errors import InputError
from truestep.node.losses import UNREADY_AFTER_LOSS_S, Losses


def test_a_failure_shows_everywhere_until_it_is_mended(tmp_path, caplog):
    with hosted(tmp_path, "http.port = 0") as node:
        port = node.addresses["http"][1]
        for _ in range(3):
            node.losses.failing("game", "a socket", "town")
        problem = "not saved: game (town): a socket"
        assert ask(port, "/ready") == (503, {"ok": False, "problems": [problem]})
        metrics = ask(port, "/metrics")[1]
        assert "truestep_saving_failed 1" in metrics and 'losses_total{what="game"} 1' in metrics
        assert caplog.text.count("not_saved") == 1
        node.losses.mended("game", "town")
        assert ask(port, "/ready")[0] == 200


@pytest.mark.parametrize("report", [Losses.failing, Losses.lost])
def test_a_stop_fails_after_a_loss_or_during_a_failure(tmp_path, report):
    with pytest.raises(InputError, match="game: a socket"), hosted(tmp_path) as node:
        report(node.losses, "game", "a socket")


def test_a_loss_keeps_players_away_for_a_while_and_is_never_forgotten():
    now_ms = 0
    losses = Losses(lambda: now_ms)
    losses.lost("zone", "damaged", "town")
    assert losses.present() == "lost: zone (town): damaged"
    now_ms = UNREADY_AFTER_LOSS_S * 1000
    assert losses.present() is None
    with pytest.raises(InputError, match="damaged"):
        losses.check()
