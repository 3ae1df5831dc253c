"""Writes the golden files that the present rules version lacks: `python tests/golden/record.py`.

Each recording carries its own map, so nothing but the rules can change its hashes. No file is
written twice. To record an unreleased version again, delete its files first; for a released one,
raise the version instead. The pins of the sample maps need TRUESTEP_SAMPLES.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "support"))

import pins  # noqa: E402
from melee import PLANS, Melee  # noqa: E402
from recordings import record_scene, start_recorder  # noqa: E402
from yards import make_maps  # noqa: E402

from truestep.lab.soak.faults import FaultInjector  # noqa: E402
from truestep.lab.soak.places import Places  # noqa: E402
from truestep.lab.soak.players.cheats import CHEATS  # noqa: E402
from truestep.lab.soak.players.honest import add_player  # noqa: E402
from truestep.lab.soak.players.model_client.state import STONES_MAX  # noqa: E402
from truestep.lab.soak.rig import Rig  # noqa: E402
from truestep.maps import load_map, load_packed_map  # noqa: E402
from truestep.maps.generator import generate_world  # noqa: E402
from truestep.replay import RecordSettings  # noqa: E402
from truestep.server.recording import Recording  # noqa: E402
from truestep.sim import RULES_VERSION  # noqa: E402


def record_crowd(path, game_map):
    """Honest players under injected faults, and every cheat: the validator's rarer paths."""
    rig, places = Rig(game_map, "golden", players_max=200), Places(game_map)
    recording = Recording(path, RecordSettings(embed_map=True, snapshot_seconds=600))
    rig.zone.add_plugin(recording)
    faults = FaultInjector(rig, places)
    bots = [add_player(rig, places, faults, number) for number in range(48)]
    faults.start_shared_faults(bots, STONES_MAX)
    for cheat in CHEATS:
        list(cheat.enter(rig, places))
    rig.run(90_000)
    recording.recorder.close()


def town(scratch):
    generate_world(scratch / "golden", size=(1, 1))
    # Packed and unpacked, so that the header names no folder.
    return load_packed_map(load_map(scratch / "golden").pack())


def record_melee(path, name):
    scene = Melee(name, pins.golden_map(PLANS[name].map))
    with start_recorder(path, scene, settings={"embed_map": True, "snapshot_seconds": 10}) as to:
        for _ in range(PLANS[name].seconds * scene.world.rules.tick_hz):
            to.record(scene.step())


def write_pins(path, table):
    path.write_text(json.dumps(table, indent=2) + "\n")


def writers(version):
    """For each file, in order, what writes it to a path in an empty folder."""
    for name in pins.MAPS:
        yield (
            HERE / "maps" / f"{name}.tsmp",
            lambda path, name=name: path.write_bytes(make_maps(path.parent)[name].pack()),
        )
    yield (
        HERE / f"rules-{version}.tsr",
        lambda path: record_scene(path, game_map=town(path.parent), settings={"embed_map": True}),
    )
    yield HERE / f"crowds/rules-{version}.tsr", lambda path: record_crowd(path, town(path.parent))
    folder = pins.corpus_folder(version)
    for name in PLANS:
        yield folder / f"{name}.tsr", lambda path, name=name: record_melee(path, name)
    yield folder / "pins.json", lambda path: write_pins(path, pins.observe_all(version))
    if samples := os.environ.get("TRUESTEP_SAMPLES"):
        table = {name: (Path(samples), name, version) for name in pins.SAMPLES}
        yield (
            folder / "samples.json",
            lambda path: write_pins(path, {name: pins.sample(*table[name]) for name in table}),
        )


def main():
    for target, write in writers(RULES_VERSION):
        if not target.exists():
            with tempfile.TemporaryDirectory() as scratch:
                write(path := Path(scratch, target.name))
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(path.read_bytes())
            print(f"Wrote {target.relative_to(HERE)}")


if __name__ == "__main__":
    main()
