import pytest

from truestep.errors import InputError
from truestep.lab.drills import harness
from truestep.lab.drills.harness import Players, ServerProcess, Stuck, isolated_environment


async def test_a_server_that_does_not_start_is_reported_with_its_own_error(tmp_path):
    arguments = ["--config", tmp_path / "absent.toml"]
    server = ServerProcess("node7", tmp_path / "log", arguments, isolated_environment())
    with pytest.raises(InputError, match=r"node7 did not start: .*absent\.toml"):
        await server.start()
    assert await server.stop() == 2


def test_the_callers_settings_do_not_reach_a_drill_but_its_cache_does(monkeypatch):
    monkeypatch.setenv("TRUESTEP_DATA", "in-use")
    monkeypatch.setenv("TRUESTEP_CACHE", "compiled")
    environment = isolated_environment()
    assert "TRUESTEP_DATA" not in environment
    assert environment["TRUESTEP_CACHE"] == "compiled"


async def test_a_wait_ends_with_the_name_of_a_player_that_failed():
    async def fail():
        raise OSError("refused")

    async with Players() as players:
        players.start("ada", fail())
        with pytest.raises(Stuck, match=r"ada gave up.*refused"):
            await players.until("a return", lambda: False)


async def test_a_wait_for_what_never_happens_ends(monkeypatch):
    monkeypatch.setattr(harness, "PATIENCE_S", 0)
    with pytest.raises(Stuck, match="a return did not happen"):
        await Players().until("a return", lambda: False)
