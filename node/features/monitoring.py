"""``/health``, ``/ready`` and ``/metrics`` on the operators' listener."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..config import Config
from ..feature import Feature, Metric, by_template

if TYPE_CHECKING:
    from aiohttp import web

STALLED_S = 5
"""With no tick for this long, the server is unhealthy."""
_TICK_BUCKETS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.08, 0.16, 0.32, 1)


class Monitoring(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.http.port is not None

    async def setup(self) -> None:
        from prometheus_client import CollectorRegistry, Histogram, ProcessCollector

        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        options: dict[str, Any] = {"registry": registry, "buckets": _TICK_BUCKETS_S}
        self._work = Histogram("truestep_tick_work_seconds", "Time spent in a tick.", **options)
        self._interval = Histogram(
            "truestep_tick_interval_seconds", "From one tick's start to the next's.", **options
        )
        self._started_ms: float | None = None
        self._ticked_ms = self.node.server.clock()
        self.node.server.times.observers.append(self._ticked)

    def _ticked(self, start_ms: float, work_ms: float) -> None:
        self._work.observe(work_ms / 1000)
        if self._started_ms is not None:
            self._interval.observe((start_ms - self._started_ms) / 1000)
        self._started_ms, self._ticked_ms = start_ms, self.node.server.clock()

    async def start(self) -> None:
        self._ticked_ms = self.node.server.clock()

    def _stalled(self) -> list[str]:
        age_s = (self.node.server.clock() - self._ticked_ms) / 1000
        return [f"no tick for {age_s:.1f} s"] if age_s > STALLED_S else []

    def _unready(self) -> list[str]:
        if not self.node.ready:
            return ["starting or stopping"]
        causes = (feature.unready() for feature in self.node.features)
        return [*self._stalled(), *filter(None, causes)]

    def unready(self) -> str | None:
        return "overloaded" if self.node.server.governor.level.refuses_joins else None

    def add_routes(self, app: "web.Application") -> None:
        from aiohttp import web
        from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

        def verdict(problems: list[str]) -> web.Response:
            body = {"ok": not problems, "problems": problems}
            return web.json_response(body, status=503 if problems else 200)

        async def health(_request: web.Request) -> web.Response:
            return verdict(self._stalled())

        async def ready(_request: web.Request) -> web.Response:
            return verdict(self._unready())

        async def metrics(_request: web.Request) -> web.Response:
            headers = {"Content-Type": CONTENT_TYPE_LATEST}
            return web.Response(body=generate_latest(await self.collector()), headers=headers)

        app.add_routes(
            [web.get("/health", health), web.get("/ready", ready), web.get("/metrics", metrics)]
        )

    async def collector(self) -> Any:
        """What a scrape is answered from."""
        return self.registry

    def collect(self) -> Iterator[Any]:
        """Called by the registry."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        for feature in self.node.features:
            for name, text, value, label in feature.metrics():
                kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                family = kind(f"truestep_{name}", text, labels=[label] if label else [])
                for key, number in (value if isinstance(value, Mapping) else {"": value}).items():
                    family.add_metric([key] if label else [], float(number))
                yield family

    def metrics(self) -> Iterable[Metric]:
        server = self.node.server
        zones = server.zones.values()
        yield Metric("ready", "1 while /ready answers 200.", not self._unready())
        yield Metric("connections", "Open connections of clients.", len(server.connections))
        yield Metric("drops_total", "Ended connections.", server.drops, "reason")
        yield Metric("ticks_skipped_total", "Ticks given up.", server.times.skipped_in_all)
        governor = server.governor
        yield Metric("load", "The share of a tick's period spent working.", governor.load)
        yield Metric("overload_level", "0 while not overloaded.", governor.step)
        yield Metric("ticks_late", "1 while clients are told that ticks are late.", governor.late)
        ticks = by_template(((z.name, z.world.tick) for z in zones), max)
        yield Metric("zone_tick", "The zone's tick number.", ticks, "zone")
        for name, text, values in (
            ("zone_asleep", "1 while the zone sleeps.", [int(z.asleep) for z in zones]),
            ("players", "Players in the zone.", [len(z.players) for z in zones]),
            ("actors", "Players and all others.", [len(z.world.ids()) for z in zones]),
            (
                "waiting_packets",
                "Waiting for search budget.",
                [len(z.world.waiting) for z in zones],
            ),
        ):
            yield Metric(name, text, by_template(zip(server.zones, values, strict=True)), "zone")
        by_zone = server.totals.by_zone()
        totals = by_zone.values()
        for name, text, values in (
            ("packets_total", "Movement packets judged.", [t.counts["packets"] for t in totals]),
            ("desyncs_total", "Checksums that did not match.", [t.desyncs for t in totals]),
            ("view_bytes_total", "Sent about actors.", [t.view_bytes for t in totals]),
            ("chunk_bytes_total", "Sent of terrain.", [t.chunk_bytes for t in totals]),
        ):
            yield Metric(name, text, dict(zip(by_zone, values, strict=True)), "zone")
        refusals = server.totals.in_all().counts
        del refusals["packets"]
        yield Metric("refusals_total", "Refused movement packets.", refusals, "reason")
