"""The viewer with workers: the front has its port, and a zone's own worker makes the frames.

A list is every worker's rows, joined.
"""

import asyncio
import itertools
from typing import TYPE_CHECKING, Any

import msgspec

from ...maps import GameMap
from ..cluster.store import Unavailable
from ..features.viewer import Viewer
from .crew import WorkerProcess
from .operating import leading_of

if TYPE_CHECKING:
    from ...viewer.feed import Feed, Frames, Request, Source
    from ...viewer.lists import Row, Topic

FRAME_S = 2
"""A page waits this long for a worker's frame or list."""


class Watched(Viewer):
    """In a worker. It has a feed for each page that looks at one of its zones."""

    async def setup(self) -> None:
        from ...viewer.feed import compile_kernels

        compile_kernels()
        self._make_live()
        self._feeds: dict[int, Feed] = {}

    async def start(self) -> None:
        """The front says how to play."""

    def answer(self, page: int, request: object) -> dict[str, Any]:
        from ...viewer.feed import Request

        asked = msgspec.convert(request, Request)
        if asked.zone not in self.node.server.zones:
            raise Unavailable("the zone has just left it")
        if page not in self._feeds:
            self._feeds[page] = self._live.open_feed()
        return self._feeds[page].answer(asked)

    def rows(self, topic: "Topic", text: str) -> "list[Row]":
        return self._live.rows(topic, text)

    def close(self, page: int) -> None:
        if feed := self._feeds.pop(page, None):
            feed.close()


class FrontViewer(Viewer):
    """It is the site's ``Source`` too."""

    def _source(self) -> "Source":
        self._pages = itertools.count(1)
        return self

    def open_feed(self) -> "Frames":
        return _Relay(self, next(self._pages))

    def find_map(self, digest: str) -> GameMap | None:
        config = self.node.config
        maps = map(self.node.map_of, (*config.zones, *config.instances))
        return next((game_map for game_map in maps if game_map.digest == digest), None)

    async def listing(self, topic: "Topic", text: str) -> "Row":
        from ...viewer.lists import JOINS

        leading, faults = leading_of(self), []

        async def rows_of(worker: WorkerProcess) -> "list[Row]":
            try:
                found = await worker.call("view_rows", topic, text, wait_s=FRAME_S)
            except Unavailable as error:
                faults.append(str(error))
                return []
            return [row | {"worker": worker.number} for row in found]

        answers = await asyncio.gather(*map(rows_of, leading.workers))
        rows = JOINS[topic](list(itertools.chain(*answers)), text)
        if topic == "zones":
            order = {zone: at for at, zone in enumerate(leading.open_zones())}
            rows.sort(key=lambda row: order.get(row["name"], len(order)))
        return {"rows": rows, "note": f"Some may be missing: {'; '.join(faults)}." * bool(faults)}

    @property
    def play(self) -> dict[str, Any] | None:
        return self._live.play


class _Relay:
    def __init__(self, viewer: FrontViewer, page: int) -> None:
        self._viewer, self._page = viewer, page
        self._worker: WorkerProcess | None = None

    async def encoded(self, request: "Request") -> bytes:
        try:
            frame = await self._frame(request)
        except Unavailable as error:
            self.close()  # so that the next frame has a scene, in case one was lost
            frame = {"idle": f"This zone cannot be shown at present: {error}."}
        return msgspec.msgpack.encode(frame)

    async def _frame(self, request: "Request") -> dict[str, Any]:
        if not self._viewer.node.ready:
            raise Unavailable("the server is starting or stopping")
        leading, server = leading_of(self._viewer), self._viewer.node.server
        zone = request.zone
        if not server.has_zone(zone):
            zone = self._viewer.node.config.zones[0].full_name
        if (worker := leading.worker_with(zone)) is None:
            raise Unavailable("no worker runs it")
        if worker is not self._worker:
            self.close()
            self._worker = worker
        asked = msgspec.structs.replace(request, zone=zone)
        frame: dict[str, Any] = await worker.call("view", self._page, asked, wait_s=FRAME_S)
        return frame | {"play": self._viewer.play}

    def close(self) -> None:
        if self._worker is not None:
            self._worker.tell("view_closed", self._page)
            self._worker = None
