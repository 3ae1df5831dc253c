"""The metrics of several processes as those of one server. No I/O.

Series keep the names and labels that they have without workers. Most are added up, and no counter
falls when a worker is started again.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

_HIGHEST = frozenset(
    f"truestep_{name}"
    for name in (
        "load",
        "overload_level",
        "ticks_late",
        "zone_tick",
        "saving_failed",
        "recording_failed",
        "cluster_checkpoint_age_seconds",
    )
)
_OF_THE_FRONT = frozenset({"truestep_ready", "process_start_time_seconds", "process_max_fds"})
_OF_THE_WORKERS = frozenset({"truestep_tick_work_seconds", "truestep_tick_interval_seconds"})
_GROWING = ("counter", "histogram")


class Family(NamedTuple):
    name: str
    help: str
    kind: str
    samples: list[tuple[str, dict[str, str], float]]


def plain_families(registry: Any) -> list[Family]:
    """What a ``CollectorRegistry`` holds now, as data that can be sent."""
    return [
        Family(each.name, each.documentation, each.type, [tuple(one[:3]) for one in each.samples])
        for each in registry.collect()
    ]


def _combiner(family: str, sample: str) -> Callable[[list[float]], float]:
    if sample.endswith("_created"):
        return min
    return max if family in _HIGHEST else sum


def _merged(families: Iterable[Family]) -> list[Family]:
    heads: dict[str, Family] = {}
    values: dict[str, dict[tuple[str, tuple[tuple[str, str], ...]], list[float]]] = {}
    for family in families:
        heads.setdefault(family.name, family)
        series = values.setdefault(family.name, {})
        for name, labels, value in family.samples:
            series.setdefault((name, tuple(labels.items())), []).append(value)
    return [
        head._replace(
            samples=[
                (name, dict(labels), _combiner(head.name, name)(found))
                for (name, labels), found in values[head.name].items()
            ]
        )
        for head in heads.values()
    ]


class Totals:
    """Remembers each worker's last answer. It is a collector, once ``own`` has been set."""

    def __init__(self) -> None:
        self.own: list[Family] = []
        """The front's."""
        self._latest: dict[str, list[Family]] = {}
        self._ended: list[Family] = []

    def take(self, member: str, families: Iterable[Family]) -> None:
        self._latest[member] = [each for each in families if each.name not in _OF_THE_FRONT]

    def keep_only(self, members: Iterable[str]) -> None:
        """Of a process that has ended, only the counters remain."""
        for member in self._latest.keys() - set(members):
            growing = [each for each in self._latest.pop(member) if each.kind in _GROWING]
            self._ended = _merged(self._ended + growing)

    def collect(self) -> Iterator[Any]:
        from prometheus_client import Metric

        own = [each for each in self.own if each.name not in _OF_THE_WORKERS]
        latest = (family for families in self._latest.values() for family in families)
        for family in _merged([*own, *latest, *self._ended]):
            metric = Metric(family.name, family.help, family.kind)
            for sample in family.samples:
                metric.add_sample(*sample)
            yield metric
