"""The site gives a folder's files to browsers, and nothing else."""

import pytest
from nodes import ask, hosted

from truestep.errors import InputError

SITE = 'site.port = 0\nsite.folder = "page"\n'


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "page/more").mkdir(parents=True)
    for name in ("page/index.html", "page/more/index.html", "page/a b.js", "page/.env", "key"):
        (folder / name).write_text(name)
    (folder / "page/link").symlink_to(folder / "key")
    with hosted(folder, f"{SITE}websocket.port = 0") as node:
        yield node


def test_it_serves_files_and_tells_where_the_websocket_is(node):
    port, websocket = node.addresses["site"][1], node.addresses["websocket"][1]
    assert ask(port, "/") == (200, "page/index.html")
    assert ask(port, "/more/") == (200, "page/more/index.html")
    assert ask(port, "/a%20b.js?v=2") == (200, "page/a b.js")
    assert ask(port, "/server.json") == (200, {"scheme": "ws", "port": websocket})


@pytest.mark.parametrize(
    "path", ["/.env", "/../key", "/%2e%2e%2fkey", "/..%5ckey", "/link", "/a%00", "/" + "a" * 300]
)
def test_nothing_hidden_or_outside_the_folder_is_served(node, path):
    assert ask(node.addresses["site"][1], path)[0] == 404


@pytest.mark.parametrize(
    ("toml", "cause"), [(SITE, "page is not a folder"), ("site.port = 0", "without a folder")]
)
def test_a_site_with_no_folder_is_refused(tmp_path, toml, cause):
    with pytest.raises(InputError, match=cause), hosted(tmp_path, toml):
        pass
