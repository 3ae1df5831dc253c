"""The package as a user gets it."""

import json
import re
import shutil

from nodes import hosted
from web import BUNDLE, PACKAGE, ROOT, need_tools, run


def example(page, number):
    return re.findall(r"```ts\n(.*?)```", page.read_text(), re.DOTALL)[number]


def test_the_committed_bundle_matches_the_source_and_stands_alone():
    need_tools()
    run("node", "bundle.js", "--check")
    assert not re.search(r"^import |\bimport\(|\brequire\(", BUNDLE.read_text(), re.MULTILINE)


def test_the_tarball_installs_into_a_fresh_project_where_the_manual_runs_and_has_types(tmp_path):
    need_tools()
    source, project = tmp_path / "source", tmp_path / "project"
    shutil.copytree(PACKAGE, source, ignore=shutil.ignore_patterns("node_modules", "dist", "build"))
    (source / "node_modules").symlink_to(PACKAGE / "node_modules")
    project.mkdir()
    (project / "package.json").write_text('{"type": "module"}')
    # Its dependencies are packed from node_modules, so that no registry is needed.
    needed = json.loads((PACKAGE / "package.json").read_text())["dependencies"]
    run("npm", "pack", "--pack-destination", tmp_path, cwd=source)
    for number, name in enumerate(needed):
        shutil.make_archive(
            tmp_path / str(number),
            "gztar",
            (PACKAGE / "node_modules" / name).parent,
            name.split("/")[-1],
        )
    tarballs = [*tmp_path.glob("*.tgz"), *tmp_path.glob("*.tar.gz")]
    run("npm", "install", "--offline", "--no-audit", "--ignore-scripts", *tarballs, cwd=project)

    tsc = (
        PACKAGE / "node_modules/.bin/tsc",
        "--strict",
        "--skipDefaultLibCheck",
        "--target",
        "es2022",
    )
    pages = {
        "readme.ts": example(PACKAGE / "README.md", 0),
        "draw.ts": example(ROOT / "docs/reference/clients/web.md", 1),
    }
    pages["wrong.ts"] = """import { Client } from "truestep-client";
        // @ts-expect-error
        new Client("", { name: "ada" }).on("chunk", (chunk) => chunk.heights.toUpperCase());"""
    for name, text in pages.items():
        (project / name).write_text(text)
    run(*tsc, "--noEmit", "--module", "preserve", *pages, cwd=project)
    with hosted(tmp_path, "websocket.port = 0") as node:
        port = str(node.addresses["websocket"][1])
        (project / "main.ts").write_text(
            example(ROOT / "docs/reference/clients/web.md", 0).replace("13501", port)
        )
        run(*tsc, "--module", "nodenext", "main.ts", cwd=project)
        assert run("node", "main.js", cwd=project, timeout=60) == "ada ran 300 cm\n"
