import os
import subprocess
import sys

import psutil
import pytest

LEAVES = 22
PROGRAM = """
import sys
from truestep.kernel import pool
from truestep.kernel.compiler import compiling_on_all_cores, prepare, preparing_together

if __name__ == "__main__":
    import tree
    pool.usable_cores = lambda: 2
    told = []
    with compiling_on_all_cores(lambda *parts: told.append(parts)), preparing_together():
        prepare(tree.root)
        print(flush=True)
        sys.stdin.readline()
    print(tree.root(), len(tree.root.stats.cache_misses), *told[-1])
"""


@pytest.fixture
def compiling(tmp_path):
    """A program whose pool has begun, and which waits for a line; and the pool's processes."""
    leaves = [f"@kernel\ndef leaf{n}() -> int:\n    return {n}\n" for n in range(LEAVES)]
    root = "@kernel\ndef root() -> int:\n    return " + "+".join(
        f"leaf{n}()" for n in range(LEAVES)
    )
    (tmp_path / "tree.py").write_text(
        "from truestep.kernel import kernel\n" + "".join(leaves) + root
    )
    (tmp_path / "program.py").write_text(PROGRAM)
    env = os.environ | {"TRUESTEP_CACHE": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, tmp_path / "program.py"], env=env, **pipes) as process:
        process.stdout.readline()
        yield process, psutil.Process(process.pid).children()
        process.kill()


def outcome(process):
    return map(int, process.communicate("\n")[0].split())


def test_other_processes_compile_and_progress_ends_complete(compiling):
    result, compiled_here, done, total = outcome(compiling[0])
    assert (result, compiled_here) == (sum(range(LEAVES)), 0)
    assert done == total > LEAVES


def test_what_a_killed_pool_leaves_undone_is_compiled_in_place(compiling):
    process, children = compiling
    for child in children:
        child.kill()
    result, compiled_here, _, _ = outcome(process)
    assert (result, compiled_here) == (sum(range(LEAVES)), 1)


def test_the_pool_ends_with_a_killed_program(compiling):
    process, children = compiling
    process.kill()
    assert len(children) >= 2
    assert process.stdout.read() == ""  # which ends once no child holds the pipe
