"""Every public name has a docstring, from which `make docs` builds the API reference."""

import ast
import dataclasses
import functools
import inspect
import itertools
import pkgutil
import re
import sys
import textwrap
from pathlib import Path

LIST = Path(__file__).with_name("surface.txt")


@functools.cache
def described_values(holder):
    """The fields or constants that a string follows, or that are listed under `Attributes:`."""
    listed = (inspect.getdoc(holder) or "").partition("Attributes:")[2]
    names = set(re.findall(r"\w+", " ".join(re.findall(r"^    ([\w, ]+):", listed, re.MULTILINE))))
    tree = ast.parse(textwrap.dedent(inspect.getsource(holder)))
    for node in ast.walk(tree) if inspect.isclass(holder) else [tree]:
        body = getattr(node, "body", None)
        for line, after in itertools.pairwise(body if isinstance(body, list) else ()):
            text = after.value if isinstance(after, ast.Expr) else None
            if isinstance(line, ast.Assign | ast.AnnAssign) and isinstance(text, ast.Constant):
                target = line.targets[0] if isinstance(line, ast.Assign) else line.target
                names.add(ast.unparse(target).removeprefix("self."))
    return names


def has_docstring(owner, name):
    value = getattr(owner, name)
    if inspect.isclass(value):  # a dataclass or a named tuple that has none makes one up
        return bool(value.__doc__) and not value.__doc__.startswith(f"{name}(")
    if inspect.isroutine(value) or inspect.ismodule(value) or isinstance(value, property):
        return bool(inspect.getdoc(value))
    if inspect.isclass(owner):
        holders = [base for base in owner.__mro__ if name in vars(base)]
    else:
        ours = [module for key, module in sys.modules.items() if key.startswith("truestep")]
        holders = [module for module in ours if vars(module).get(name) is value]
    return any(name in described_values(holder) for holder in holders)


def test_every_public_name_has_a_docstring():
    lines = LIST.read_text().splitlines()
    names = [line.partition(":")[0].rpartition(".") for line in lines if line[0] != "$"]
    assert len(names) > 900
    lacking = [name for name in names if not has_docstring(pkgutil.resolve_name(name[0]), name[2])]
    assert ["".join(name) for name in lacking] == []


@dataclasses.dataclass
class HalfDescribed:
    told: int = 0
    """It has one."""
    untold: int = 0

    def silent(self):
        pass


def test_a_missing_docstring_is_noticed():
    found = [has_docstring(HalfDescribed, name) for name in ("told", "untold", "silent")]
    assert found == [True, False, False]
    assert not has_docstring(sys.modules[__name__], "HalfDescribed")
