"""Measures how much of the rules' code the golden files run: `python tests/golden/reach.py`.

The JIT is off, so it is very slow. It reports the lines that replays run, and then those that the
pins add. It fails if either part is under 95% with both.
"""

import functools
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import coverage

HERE = Path(__file__).resolve().parent
RECORDINGS = sorted(HERE.rglob("*.tsr"), reverse=True)  # the later rules are the slower
PARTS = ("*/sim/*", "*/maps/compile/*")
NOT_RULES = ("*/tests/*", "*/sim/nearby.py", "*/sim/triggers.py")
"""The last two only read a world, for the server and the game."""
PERCENT_MIN = 95


def check_pins():
    import pins

    from truestep.sim import RULES_VERSION

    for version in range(1, RULES_VERSION + 1):
        stored = pins.stored(version)
        for name, wanted in stored["terrain"].items():
            assert pins.terrain(pins.golden_map(name), version) == wanted, name
        for name, wanted in stored["scripts"].items():
            assert pins.digest(pins.SCRIPTS[name](version)) == wanted, name
        observed = pins.replayed(pins.corpus_folder(version) / "fast-ticks.tsr")
        assert observed == stored["recordings"]["fast-ticks"]


def check_recording(path):
    from truestep.replay import verify

    assert verify(path).ok, path


def build_graphs():
    """With the JIT on: navigation graphs are not measured, and take minutes each without it."""
    from truestep.maps.store import maps_folder

    check_pins()
    for path in RECORDINGS:
        check_recording(path)
    return list(maps_folder().glob("*-graph*.map"))


def measure(graphs, data_file, check, *arguments):
    """In a new process, which imports Truestep under the meter and compiles every map itself."""
    meter = coverage.Coverage(data_file, include=PARTS, omit=NOT_RULES)
    with tempfile.TemporaryDirectory() as cache, meter.collect():
        Path(cache, "maps").mkdir()
        for graph in graphs:
            Path(cache, "maps", graph.name).symlink_to(graph)
        os.environ |= {"NUMBA_DISABLE_JIT": "1", "TRUESTEP_CACHE": cache}
        check(*arguments)
    meter.save()


def report(title, data_files):
    """A file that nothing has imported counts too."""
    meter = coverage.Coverage(None, omit=NOT_RULES)
    meter.combine(list(map(str, data_files)), keep=True)
    package = Path(min(meter.get_data().measured_files())).parents[2]  # of maps/compile/__init__.py
    print(f"\n{title}")
    options = {"show_missing": True, "skip_covered": True, "precision": 1}
    parts = (map(str, (package / part.strip("*/")).rglob("*.py")) for part in PARTS)
    return [meter.report(list(files), **options) for files in parts]


def main(folder):
    sys.path.insert(0, str(HERE.parent / "support"))
    jobs = [(folder / str(at), check_recording, path) for at, path in enumerate(RECORDINGS)]
    jobs.append((folder / "pins", check_pins))
    with multiprocessing.Pool(maxtasksperchild=1) as pool:
        graphs = pool.apply(build_graphs)
        pool.starmap(functools.partial(measure, graphs), jobs, chunksize=1)
    data_files = [job[0] for job in jobs]
    report("By replay alone", data_files[:-1])
    if min(report("With the pins", data_files)) < PERCENT_MIN:
        sys.exit(f"The golden files run under {PERCENT_MIN}% of the lines.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
