"""The templates in the settings, offered to the games; and closed instances' recordings."""

import asyncio
import collections
import contextlib
import logging
import math
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from ...replay.format.segments import INSTANCES_FOLDER
from ...server import Zone
from ...server.interzone.instances import Template, is_instance, template_of
from ...server.logs import log_sparingly
from ...server.players import Destination
from ..config import Config, TemplateConfig
from ..feature import Feature, Metric, Opening
from .storage import Storage

RETENTION_S = 30
"""Closed instances' recordings are looked over this often."""
_MEGABYTE = 1_000_000


def _age_and_size(folder: Path) -> tuple[float, int]:
    files = [path.stat() for path in folder.iterdir()]
    written_s = max(status.st_mtime for status in files or [folder.stat()])
    return time.time() - written_s, sum(status.st_size for status in files)


def delete_oldest(closed: list[Path], config: Config) -> None:
    """Apply retention to closed instances' folders, each template's together."""
    record, found = config.record, collections.defaultdict(list)
    for folder in closed:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            found[template_of(folder.name)].append((*_age_and_size(folder), folder))
    age_s_max, bytes_max = record.keep_hours * 3600, record.keep_mb * _MEGABYTE
    for folders in found.values():
        total = 0
        for count, (age_s, size, folder) in enumerate(sorted(folders), 1):
            total += size
            limits = (count, record.keep_instances), (age_s, age_s_max), (total, bytes_max)
            if any(value > (limit or math.inf) for value, limit in limits):
                with contextlib.suppress(FileNotFoundError):  # nodes may share a folder
                    shutil.rmtree(folder)


class Templates(Feature):
    """It comes before the games, which find a restored instance's members in place."""

    async def setup(self) -> None:
        node = self.node
        node.server.expected_zones = {zone.full_name for zone in node.config.zones}
        templates = {each.name: self._template(each) for each in node.config.instances}
        node.server.instances.offer(templates, node.open_instance)
        if not node.clustered:
            for each in node.config.instances:
                node.map_of(each)  # now, so that no tick waits for it

    def _template(self, config: TemplateConfig) -> Template:
        way_out = None if config.exit is None else Destination(config.exit, config.exit_place)
        return Template(config.empty_s, way_out, config.open_max)

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        self.node.server.restore_parts(zone, opening.saved)
        if charter := self.node.server.instances.charters.get(zone.name):
            channel = int((charter.origin or charter.opened_by).partition(".")[2] or 1)
            opening.config = replace(opening.config, channel=channel)  # which its warps keep

    async def start(self) -> None:
        node = self.node
        node.server.expected_zones = ()
        node.server.instances.on_end.append(node.losses.forget)
        if node.config.record_path:
            node.spawn(self._keep_to_retention())

    async def _keep_to_retention(self) -> None:
        while True:
            await asyncio.sleep(RETENTION_S)
            try:
                await self.apply_retention()
            except OSError as error:
                log_sparingly(logging.WARNING, "retention_failed", cause=str(error))

    async def apply_retention(self) -> None:
        """An instance counts as closed once no crash can bring it back. Raises OSError."""
        node, loop = self.node, asyncio.get_running_loop()
        folder = Path(node.config.record_path or "", INSTANCES_FOLDER)
        listed = await loop.run_in_executor(None, lambda: list(folder.glob("*")))
        if node.losses.present():  # the folder may by now be somebody else's
            return
        storage = node.find(Storage)
        needed = {*node.server.instances.charters, *(storage.store.zones.copy() if storage else ())}
        closed = [path for path in listed if is_instance(path.name) and path.name not in needed]
        await loop.run_in_executor(None, delete_oldest, closed, node.config)

    def metrics(self) -> Iterable[Metric]:
        server = self.node.server
        instances, post = server.instances, server.post
        running = collections.Counter(dict.fromkeys(instances.templates, 0))
        running.update(template_of(name) for name in server.zones if is_instance(name))
        waiting = sum(len(outbox.letters) for outbox in post.sending.values())
        yield Metric("instances", "Open on this server.", running, "template")
        yield Metric("instances_opened_total", "By its games.", instances.opened, "template")
        yield Metric("zone_messages_total", "Messages between zones.", post.counts, "outcome")
        yield Metric("zone_messages_waiting", "Yet to leave their zones.", waiting)
