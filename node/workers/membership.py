"""What the front and its workers share: each is a node of a cluster over the embedded store."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from ..cluster.records import Member
from ..feature import Feature, Metric
from ..features import features_for
from ..features.cluster import Cluster
from ..root import Node
from .addresses import host_for
from .balancing import Cost

REPORT_S = 1
"""A worker reports this often, and the front then looks over them all."""
STOP_S = 60
"""How long the workers get to save and end. Then they are killed, which counts as a loss."""
_CLUSTER_METRICS = (
    "cluster_nats_up",
    "cluster_lease_seconds",
    "cluster_lapses_total",
    "cluster_nodes",
)


class Report(msgspec.Struct, frozen=True):
    """From a worker, once it ticks."""

    member: str
    cpu_s: float
    load: float
    """Of its tick's thread."""
    zones: dict[str, Cost]
    """Those that are open, instances too."""
    refused: dict[str, str]
    """The zones whose checkpoints it cannot use, and why."""
    problems: list[str]
    """Why it is not ready."""
    ports: dict[str, int]


class Part(Node):
    """A node with only some of the features that its settings turn on."""

    left_out: ClassVar[tuple[type[Feature], ...]] = ()
    replaced: ClassVar[Mapping[type[Feature], tuple[type[Feature], ...]]] = {}

    def _feature_kinds(self, extra: Sequence[type[Feature]]) -> list[type[Feature]]:
        kinds = [kind for kind in features_for(self.config, extra) if kind not in self.left_out]
        return [new for kind in kinds for new in self.replaced.get(kind, (kind,))]


class LocalCluster(Cluster):
    """It begins by offering no zone."""

    finish_s = STOP_S / 2
    first_loads = MappingProxyType({})  # so nothing is placed until every worker has joined

    @staticmethod
    def wanted(config: object) -> bool:
        return True

    async def start(self) -> None:
        await super().start()
        self.gateway.host_for = lambda link, _host: host_for(link, self.node.config)

    def _details(self) -> Member:
        return replace(super()._details(), offers=())

    def _rebalance(self) -> None:
        """The front decides that."""

    def weigh(self, loads: Mapping[str, int]) -> None:
        """Take each member's load, by which instances are placed."""
        before, self.membership.loads = self.membership.loads or {}, loads
        if before.keys() != loads.keys():
            self.hosting.wake()

    def metrics(self) -> list[Metric]:
        return [metric for metric in super().metrics() if metric.name not in _CLUSTER_METRICS]

    async def stopping(self) -> None:
        """No zone is handed over: either all stop, or the front gives them out."""
