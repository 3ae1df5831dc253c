"""Writes the golden recordings of the present rules version: `python tests/golden/record.py`.

Each file carries its own map, so nothing but the simulation can change its hashes. Once a rules
version has been released its files must never be written again: raise the version instead.
"""

import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "support"))

from recordings import record_scene  # noqa: E402

from truestep.lab.soak.cheats import CHEATS  # noqa: E402
from truestep.lab.soak.faults import Weather  # noqa: E402
from truestep.lab.soak.honest import add_player  # noqa: E402
from truestep.lab.soak.model_client.state import STONES_MAX  # noqa: E402
from truestep.lab.soak.places import Places  # noqa: E402
from truestep.lab.soak.rig import Rig  # noqa: E402
from truestep.maps import load_map, load_packed_map  # noqa: E402
from truestep.maps.generator import generate_world  # noqa: E402
from truestep.replay import RecordSettings  # noqa: E402
from truestep.server.recording import Recording  # noqa: E402
from truestep.sim import RULES_VERSION  # noqa: E402


def record_crowd(path, game_map):
    """Honest players in bad weather, and every cheat: the validator's rarer paths."""
    rig, places = Rig(game_map, "golden", players_max=200), Places(game_map)
    recording = Recording(path, RecordSettings(embed_map=True, snapshot_seconds=600))
    rig.zone.add_plugin(recording)
    weather = Weather(rig, places)
    bots = [add_player(rig, places, weather, number) for number in range(48)]
    rig.start(weather.hitches())
    for row in range(STONES_MAX):
        rig.start(weather.stones(row, bots))
    for cheat in CHEATS:
        list(cheat.enter(rig, places))
    rig.run(90_000)
    recording.recorder.close()


def main():
    target = HERE / f"rules-{RULES_VERSION}.tsr"
    with tempfile.TemporaryDirectory() as scratch:
        generate_world(Path(scratch, "golden"), size=(1, 1))
        # Packed and unpacked, so that the header names no folder.
        game_map = load_packed_map(load_map(Path(scratch, "golden")).pack())
        path = Path(scratch, target.name)
        played = record_scene(path, game_map=game_map, settings={"embed_map": True})
        target.write_bytes(path.read_bytes())
        path.unlink()
        record_crowd(path, game_map)
        (HERE / "crowds" / target.name).write_bytes(path.read_bytes())
    print(f"Wrote {target}: {len(played)} ticks, last hash {played[-1][1]:016x}")


if __name__ == "__main__":
    main()
