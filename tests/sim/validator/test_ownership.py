"""Each of the validator's columns is written by one module: the one that its group is named for."""

import ast
from pathlib import Path

import pytest

import truestep
from truestep.sim.validator.tables import Exemptions, Tracks

ROOT = Path(truestep.__file__).parent
GROUPS = {"tracks": Tracks.__bases__, "exemptions": (Exemptions,)}


def module_of(group):
    name = group.__name__.lower()
    return f"sim/{'status' if name == 'changes' else 'validator'}/{name}.py"


OWNERS = {
    (table, column): module_of(group)
    for table, groups in GROUPS.items()
    for group in groups
    for column in group.column_dtypes()
}


def last_name(node):
    return getattr(node, "attr", None) or getattr(node, "id", None)


def aliases(tree):
    """Local names for a table, as in ``rows, other = state.tracks, 1``."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            sides = (getattr(side, "elts", [side]) for side in (node.targets[0], node.value))
            pairs = zip(*sides, strict=False)
            found |= {last_name(a): last_name(b) for a, b in pairs if last_name(b) in GROUPS}
    return found


def foreign_writes(module, source):
    """The columns of others that a module writes or, in ``sim``, takes whole and so could write."""
    tree = ast.parse(source)
    tables = aliases(tree)
    uses = {node.value: node.ctx for node in ast.walk(tree) if isinstance(node, ast.Subscript)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            table = tables.get(last_name(node.value), last_name(node.value))
            written = isinstance(uses.get(node, node.ctx), ast.Store)
            taken = node not in uses and module.startswith("sim/")
            if (written or taken) and OWNERS.get((table, node.attr), module) != module:
                yield f"{module}:{node.lineno} {node.attr}"


def test_every_column_is_in_exactly_one_group_with_a_module():
    declared = [column for group in Tracks.__bases__ for column in group.column_dtypes()]
    assert sorted(declared) == sorted(Tracks.column_dtypes())
    assert all((ROOT / module).is_file() for module in OWNERS.values())


def test_only_its_owner_writes_a_column():
    packages = [path.parent for path in ROOT.glob("*/__init__.py")]
    sources = {
        path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
        for package in packages
        for path in package.rglob("*.py")
    }
    assert set(OWNERS.values()) <= set(sources)
    suspects = [item for item in sources.items() if any(table in item[1] for table in GROUPS)]
    assert [found for item in suspects for found in foreign_writes(*item)] == []


@pytest.mark.parametrize(
    "fault",
    [
        "state.tracks.credit_sub[actor] = 0",
        "tracks.credit_sub[actor] += 1",
        "x, tracks.credit_sub[actor] = 1, 2",
        "rows, x = state.tracks, 1; rows.credit_sub[actor] = 0",
        "column = tracks.credit_sub",
        "fill(state.tracks.credit_sub)",
    ],
)
def test_a_planted_write_is_found_anywhere_but_in_the_owner(fault):
    found = list(foreign_writes("sim/validator/hints.py", fault))
    assert found == ["sim/validator/hints.py:1 credit_sub"]
    assert list(foreign_writes("sim/validator/credit.py", fault)) == []
