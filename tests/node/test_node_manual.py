import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/reference/server/operations.md").read_text()


def test_the_example_of_a_feature_and_a_plugin_runs():
    (block,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(block, names := {})
    assert names["counts"] == {"main": 0}
