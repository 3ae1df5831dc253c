"""The front: the process that ``serve --workers`` runs in. It has no zone and no game."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..config import ClusterConfig, Config
from ..feature import Feature
from ..features.admin import Admin
from ..features.monitoring import Monitoring
from ..features.recovery import Recovery
from ..features.storage import DataFolder, Storage
from ..features.viewer import Viewer
from .addresses import named_host
from .converting import convert, needs_converting
from .crew import check_platform
from .leading import Leading
from .membership import Part
from .operating import FrontAdmin, FrontMonitoring
from .viewing import FrontViewer


class _Conversion(Feature):
    """It comes just before the data folder is locked, once the zones are known."""

    node: "Front"

    async def setup(self) -> None:
        node = self.node
        if needs_converting(node.config) and (lost := await convert(node.given)):
            node.losses.lost("zone", lost.removeprefix("lost: "))


class _Briefing(Feature):
    """It comes once the certificate has been checked, and before any worker starts."""

    node: "Front"

    async def setup(self) -> None:
        node, given = self.node, self.node.given
        host = named_host(given)
        cluster = ClusterConfig(
            advertise=f"[{host}]" if ":" in host else host, checkpoint_s=given.workers.checkpoint_s
        )
        node.config = replace(node.config, cluster=cluster)
        node.worker_config = replace(given, cluster=cluster, recover=True)


class Front(Part):
    """``command`` runs a worker, given the number of its socket as one more argument."""

    left_out = (Storage, Recovery)
    replaced = {  # noqa: RUF012
        DataFolder: (_Conversion, DataFolder),
        Monitoring: (FrontMonitoring,),
        Admin: (FrontAdmin,),
        Viewer: (FrontViewer,),
    }

    def __init__(self, config: Config, command: Sequence[str]) -> None:
        check_platform()
        self.given = self.worker_config = config
        self.worker_command = command
        super().__init__(replace(config, game=None, reload=False), [_Briefing, Leading])

    @property
    def clustered(self) -> bool:
        return True
