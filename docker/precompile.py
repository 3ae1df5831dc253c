"""Fill Truestep's cache with the demo world and with every kernel that Python code calls.

The kernels are found in the source, so that a new one needs no entry here. Benchmarks' are left
out. With NUMBA_CPU_NAME=generic, here and at run time, they suit any processor of this kind.
"""

import ast
import importlib
from collections.abc import Iterator
from pathlib import Path

import truestep
from truestep.kernel.cache import cache_folder
from truestep.kernel.compiler import prepare
from truestep.maps import load_map

PACKAGES = (
    *("maps", "sim", "protocol", "replay", "server", "client", "game", "viewer", "node"),
    "lab/load",
)
OPTIONAL = ("locust_user",)


def uses(node: ast.AST) -> Iterator[list[str]]:
    """Each name or dotted name in code that is not itself a kernel."""
    if any("kernel" in ast.unparse(mark) for mark in getattr(node, "decorator_list", ())):
        return
    if isinstance(node, ast.Name | ast.Attribute):
        yield ast.unparse(node).split(".")
    for child in ast.iter_child_nodes(node):
        yield from uses(child)


def named_values(path: Path, root: Path) -> Iterator[object]:
    parts = path.relative_to(root).with_suffix("").parts
    module = importlib.import_module(".".join(["truestep", *parts]).removesuffix(".__init__"))
    for names in uses(ast.parse(path.read_bytes())):
        value = module
        for name in names:
            value = vars(value).get(name) if isinstance(value, type(ast)) else None
        yield value


def main() -> None:
    root = Path(truestep.__file__).parent
    for package in PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            if path.stem not in OPTIONAL:
                prepare(*named_values(path, root))  # it passes over what is no kernel
    load_map()
    for part in cache_folder().glob("kernels/*.bitcode"):  # needed only while compiling
        part.unlink()


if __name__ == "__main__":
    main()
