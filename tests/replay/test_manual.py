import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs/reference/tools"


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for page in ("recordings.md", "replay.md"):
        (example,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
        exec(example, {})
    assert (tmp_path / "run.tsr").exists() and capsys.readouterr().out == "[]\n"
