"""The manual's examples are run as they stand."""

import re
from pathlib import Path


def test_the_examples_of_the_manual_run():
    page = (Path(__file__).parents[2] / "docs/reference/game/state-machines.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(blocks) >= 4
    exec("\n".join(blocks), {})
