"""An upgrade: the first release's server writes a data folder, and this checkout's takes over."""

import contextlib
import json
import re
import time
from pathlib import Path

import jwt
import pytest
import release
from nodes import Caller, Served, ask, eventually

from truestep.protocol import messages
from truestep.replay import verify
from truestep.server.auth.accounts import Accounts

HERE = Path(__file__).parent
SECRET, ADMIN = "s" * 32, "a" * 16


def zone_tick(server):
    metrics = ask(server.ports["http"], "/metrics")[1]
    return float(re.search(r"^truestep_zone_tick\b.* (\S+)$", metrics, re.MULTILINE)[1])


def let_the_recording_catch_up(server):
    """A crash may lose up to a second."""
    tick = zone_tick(server)
    eventually(lambda: zone_tick(server) > tick + 50)


def token(name):
    return jwt.encode({"sub": name, "exp": time.time() + 600}, SECRET)


def once_gated(caller, change):
    while not change.gates:
        change = caller.next(messages.Change)
    return change


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_data_folder_comes_up_whole_and_the_client_reconnects(tmp_path, ending):
    data, key, ann, bo = tmp_path / "data", tmp_path / "secret.key", token("ann"), token("bo")
    key.write_text(SECRET)
    release.truestep("account", "add", "cy", "--data", data, typed="open sesame\n")
    flags = "--data", data, "--key", key, "--game", HERE / "treasury.py", "--http-port", 0

    with Served(
        *flags, environment=release.ENVIRONMENT | {"TRUESTEP_HTTP_ADMIN_TOKEN": ADMIN}
    ) as old:
        with Caller(old.port) as caller:  # Bo falls asleep, and leaves before the upgrade
            place = caller.join("bo", token=bo)
            orders = {"teleport": {"x": place.x, "y": place.y - 400}, "gate": {"gate": "sleep"}}
            for name, order in orders.items():
                ask(old.ports["http"], f"/admin/{name}", order | {"name": "bo"}, ADMIN)
            asleep = once_gated(caller, place)
        resident = release.start(HERE / "players.py", "resident", old.port, ann)
        try:
            before = json.loads(resident.stdout.readline() or release.finish(resident))
            let_the_recording_catch_up(old)
            assert not getattr(old, ending)()
            written = sorted(data.glob("recordings/**/*.tsr"))
            with Served(*flags, "--port", old.port) as new:
                after = json.loads(release.finish(resident))
                with Caller(new.port) as caller:
                    back = once_gated(caller, caller.join("bo", token=bo))
                assert new.stop() == 0 and "Traceback" not in new.log, new.log
        finally:
            resident.kill()

    game = before["game"]
    assert (game["gold"], game["keeper"][2:]) == (7, ["open", {"paid_by": "ann"}])
    assert game["monsters"] and before["speed_cm_s"] == 675
    assert after == before
    assert (back.x, back.y, back.gates) == (place.x, place.y - 400, asleep.gates)
    with contextlib.closing(Accounts(data / "accounts.db")) as book:
        assert book.check("cy", "open sesame") and not book.check("cy", "open barley")
    recordings = sorted(data.glob("recordings/**/*.tsr"))
    assert 0 < len(written) < len(recordings)
    for path in recordings:
        result = verify(path)
        assert result.ok and result.ticks, result
