"""The built-in features of a node, in the order in which each hook reaches them."""

from collections.abc import Sequence

from ..config import Config
from ..feature import Feature
from .admin import Admin
from .classic import Classic
from .gameplay import Games, Spawns
from .guards import Guards
from .http import Http
from .instances import Templates
from .losses import LossReport
from .monitoring import Monitoring
from .recording import Recordings
from .recovery import Recovery
from .sign_in import SignIn
from .site import Site
from .storage import DataFolder, Storage
from .viewer import Viewer
from .warp_npcs import WarpNpcs
from .warps import Warps
from .websocket import WebSockets
from .world import WorldFolder

_LOCAL_FEATURES: tuple[type[Feature], ...] = (
    WorldFolder,
    Guards,
    SignIn,
    DataFolder,
    Storage,
    Recovery,
    Templates,
    Games,
    Spawns,
    Warps,
    WarpNpcs,
    Monitoring,
    LossReport,
    WebSockets,
    Site,
    Classic,
    Viewer,
    Http,
    Admin,
)
DOORS: tuple[type[Feature], ...] = (
    SignIn,
    Monitoring,
    WebSockets,
    Classic,
    Site,
    Viewer,
    Http,
    Admin,
)
"""Those that are there only for clients and operators. A worker must open no port but its own."""


def features_for(config: Config, extra: Sequence[type[Feature]]) -> list[type[Feature]]:
    """The features that a configuration turns on."""
    kinds: list[type[Feature]] = list(_LOCAL_FEATURES)
    if config.cluster.urls:
        from .cluster import Cluster

        kinds.append(Cluster)  # after every listener, whose ports it tells the other nodes
    # The recording is last, so that it takes a tick once every other plug-in has seen it.
    kinds += [*extra, Recordings]
    return [kind for kind in kinds if kind.wanted(config)]
