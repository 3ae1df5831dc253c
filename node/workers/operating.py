"""The operators' listener on the front: each request is answered from the workers."""

import asyncio
import contextlib
import json
from typing import Any

import msgspec

from ..cluster.store import Unavailable
from ..feature import Feature
from ..features.admin import Admin, Answer, refusal
from ..features.monitoring import Monitoring
from .crew import WorkerProcess
from .leading import Leading
from .metrics import Family, Totals, plain_families

SCRAPE_S = 2
"""A worker that takes longer is shown as it was at its last answer."""
_NOT_FOUND, _UNAVAILABLE = 404, 503


def leading_of(feature: Feature) -> Leading:
    leading = feature.node.find(Leading)
    assert leading is not None
    return leading


class FrontMonitoring(Monitoring):
    async def setup(self) -> None:
        await super().setup()
        self._totals = Totals()

    async def collector(self) -> Any:
        leading = leading_of(self)
        await asyncio.gather(*map(self._scrape, leading.up))
        self._totals.keep_only(report.member for report in leading.reports.values())
        self._totals.own = plain_families(self.registry)
        return self._totals

    async def _scrape(self, worker: WorkerProcess) -> None:
        with contextlib.suppress(Unavailable):
            families = await worker.call("metrics", wait_s=SCRAPE_S)
            if worker.report:
                self._totals.take(worker.report.member, (Family(*each) for each in families))


class FrontAdmin(Admin):
    async def answer(self, what: str, given: bytes, address: str) -> Answer:
        if not self.node.ready:
            return refusal(_UNAVAILABLE, "the server is starting or stopping")
        try:
            if what in ("players", "zones", "instances"):
                return Answer(200, msgspec.json.encode(await self._list(what)))
            return await self._from_whoever_can(what, given, address)
        except Unavailable as error:
            return refusal(_UNAVAILABLE, str(error))

    async def _list(self, what: str) -> list[dict[str, Any]]:
        leading = leading_of(self)
        workers = leading.up
        answers = await asyncio.gather(*(each.call("admin", what, b"", "") for each in workers))
        rows = [
            row | {"worker": worker.number}
            for worker, (_, body) in zip(workers, answers, strict=True)
            for row in msgspec.json.decode(body)
        ]
        if what == "players":
            return sorted(rows, key=lambda row: row["name"])
        if what == "zones":
            order = {zone: at for at, zone in enumerate(leading.open_zones())}
            return sorted(rows, key=lambda row: order.get(row["name"], len(order)))
        running = {row["name"]: row for row in rows if row["players"] is not None}
        return [running.get(row["name"], row | {"worker": None}) for row in self._instances()]

    async def _from_whoever_can(self, what: str, given: bytes, address: str) -> Answer:
        """One worker at a time, or an order could follow a player and be carried out twice."""
        silence = None
        for worker in self._candidates(what, given):
            try:
                answer = Answer(*await worker.call("admin", what, given, address))
            except Unavailable as error:
                silence = error
                continue
            is_saved_copy = what == "character" and not json.loads(answer.body).get("playing")
            if answer.status != _NOT_FOUND and not is_saved_copy:
                return answer
        if silence:
            raise silence
        return await super().answer(what, given, address)

    def _candidates(self, what: str, given: bytes) -> list[WorkerProcess]:
        leading = leading_of(self)
        if what == "close":  # by its own worker, which notes that in its recording
            with contextlib.suppress(ValueError, LookupError, TypeError):
                return list(filter(None, [leading.worker_with(msgspec.json.decode(given)["name"])]))
        return sorted(leading.up, key=lambda worker: worker.silent_rounds)
