"""The corpus pins, for every rules version, the simulation and the map compiler."""

import pins
import pytest

from truestep.replay import verify
from truestep.sim import RULES_VERSION
from truestep.versions import Differences, MapDifferences

VERSIONS = range(1, RULES_VERSION + 1)
ADVICE = "A released rules version gives other results. Put the change behind a new version."


def each(part):
    cases = [(version, name) for version in VERSIONS for name in pins.stored(version)[part]]
    assert cases
    return pytest.mark.parametrize(("version", "name"), cases)


@each("terrain")
def test_a_generated_map_compiles_to_the_same_terrain_and_chunks(version, name):
    observed = pins.terrain(pins.golden_map(name), version)
    assert observed == pins.stored(version)["terrain"][name], ADVICE


@each("recordings")
def test_a_recording_verifies_and_gives_the_same_events_and_views(version, name):
    path = pins.corpus_folder(version) / f"{name}.tsr"
    result = verify(path, sync_test=True)
    assert result.ok and not result.truncated, f"{result}\n{ADVICE}"
    assert pins.replayed(path) == pins.stored(version)["recordings"][name], ADVICE


@each("scripts")
def test_what_no_replay_reaches_gives_the_same_results(version, name):
    observed = pins.digest(pins.SCRIPTS[name](version))
    assert observed == pins.stored(version)["scripts"][name], ADVICE


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", pins.SAMPLES)
def test_a_real_map_compiles_to_the_same_terrain_and_chunks(samples, name, version):
    assert pins.sample(samples, name, version) == pins.stored(version, "samples.json")[name], ADVICE


@pytest.mark.parametrize("name", sorted(Differences.versions()))
def test_each_difference_is_pinned(name, monkeypatch):
    """Without it, some golden file of its version gives other results."""
    version = Differences.versions()[name]
    if name in MapDifferences.versions():
        assert pins.stored(version)["terrain"]["border"] != pins.terrain(
            pins.golden_map("border"), version - 1
        )
        return
    monkeypatch.setitem(Differences._defaults, name, version + 1)
    folder = pins.corpus_folder(version)
    paths = [*sorted(folder.glob("*.tsr")), folder.parents[1] / f"crowds/rules-{version}.tsr"]
    assert not all(verify(path).ok for path in paths)
