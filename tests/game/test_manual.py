"""The manual's examples are run as they stand, and so is the benchmark that it quotes."""

import re

from commandline import truestep_json
from games import EXAMPLES


def run_examples(*pages):
    """Gives the names that they define."""
    folder, names = EXAMPLES.parent / "docs/reference/game", {}
    text = "".join((folder / page).read_text() for page in pages)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return names


def test_the_examples_of_the_manual_run(caplog):
    assert {"main", "swamp", "newer_setup"} <= set(run_examples("api.md", "saving.md"))
    assert "Traceback" not in caplog.text


def test_the_example_of_properties_plays(playtest):
    play = playtest(run_examples("properties.md")["setup"])
    ann, bo = play.join("Ann"), play.join("Bo")
    ann.send("dig")
    assert (ann.props, bo.seen(ann).props) == ({"hp": 95, "bag": ["ore"]}, {"hp": 95})
    assert (bo.heard("emote"), bo.zone_props) == (["dig"], {"last_digger": "Ann"})


def test_the_example_of_visibility_plays(playtest):
    play = playtest(run_examples("replication.md")["setup"])
    ann, bo = play.join("Ann"), play.join("Bo")
    ann.actor.character["cursed"] = True
    ann.send("sneak")
    ann.leave()
    ann.reconnect()
    assert (ann.heard("met"), bo.others) == (["Ghost"], [])
    play.until(lambda: bo.sees(ann), seconds=11)


def test_the_benchmark_reports_every_figure():
    costs = truestep_json("bench", "game", "--actors", 3000)
    assert costs["actors"] > 2500 and costs["entries_per_tick"] > 0 and costs["areas_us"] >= 0
