import re
from pathlib import Path

from truestep.maps import load_map
from truestep.server import Server, serve


async def test_the_manuals_example_walks_there_and_back():
    manual = (Path(__file__).parents[2] / "docs/reference/clients/python.md").read_text(
        encoding="utf-8"
    )
    example = {"__name__": "example"}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], example)
    server = Server()
    server.add_zone("main", load_map())
    async with serve(server, port=0) as port:
        assert await example["main"](port)
