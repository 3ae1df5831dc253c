"""How an optional part takes its place in a node.

To add one: give it a section in ``config.py``, subclass ``Feature``, and list it in
``features/__init__.py``. A feature's module is imported at each start, so import a heavy library
inside the method that needs it.
"""

import collections
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ..maps import GameMap
from ..server import Zone
from ..server.interzone.instances import template_of
from ..server.transport.listening import Listener
from ..sim import World
from .config import Config, ZoneConfig

if TYPE_CHECKING:
    from aiohttp import web

    from .root import Node


class Metric(NamedTuple):
    """It is served as ``truestep_NAME``: a counter if that ends in ``_total``, or else a gauge."""

    name: str
    help: str
    value: float | Mapping[str, float]
    label: str = ""
    """What the keys of a mapping are."""


def by_template(
    values: Iterable[tuple[str, float]], combine: Callable[[list[float]], float] = sum
) -> dict[str, float]:
    """A metric's values by zone, in which the instances of a template count as one zone."""
    groups = collections.defaultdict(list)
    for zone, value in values:
        groups[template_of(zone)].append(value)
    return {zone: combine(group) for zone, group in groups.items()}


@dataclass(slots=True)
class Opening:
    """What features tell one another while a zone opens."""

    config: ZoneConfig
    """The zone's settings."""
    map: GameMap
    """Its map, loaded."""
    world: World
    """New and empty, unless a feature replaces it in ``prepare_zone``."""
    restored: bool = False
    """Whether the world is from an earlier run, with its monsters in it."""
    saved: dict[str, bytes] = field(default_factory=dict)
    """What ``Zone.saved_parts`` gave beside a restored world, by name."""
    slept_ticks: int = 0
    """How long that world has slept since those parts were saved."""
    game_actors: frozenset[int] = frozenset()
    """Those that a restored game has handles on."""

    @property
    def game_state(self) -> bytes | None:
        """The game's own state that belongs to a restored world: the part ``game`` of ``saved``."""
        return self.saved.get("game")

    @game_state.setter
    def game_state(self, state: bytes | None) -> None:
        if state is None:
            self.saved.pop("game", None)
        else:
            self.saved["game"] = state


class Feature:
    """Override what you need. The hooks stand in the order in which they are called.

    Any of them up to ``start`` may raise InputError, which stops the node cleanly.
    """

    def __init__(self, node: "Node") -> None:
        self.node = node

    @staticmethod
    def wanted(config: Config) -> bool:
        """Whether the configuration turns this feature on."""
        return True

    async def setup(self) -> None:
        """No zone is open yet. Put what must be undone on ``node.exits``."""

    async def open_ports(self) -> None:
        """Use ``node.listen``. It comes before any zone, so a taken port leaves no recording."""

    def listener_opened(self, name: str, listener: Listener) -> None:
        """A port for players has been opened, and has yet to accept anyone."""

    def add_routes(self, app: "web.Application") -> None:
        """Called only if the operators' HTTP listener is on."""

    def prepare_zone(self, opening: Opening) -> None:
        """A zone is about to open."""

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        """The zone has yet to tick. Add plug-ins now."""

    async def start(self) -> None:
        """Ticks are about to begin. Use ``node.spawn``."""

    def unready(self) -> str | None:
        """Why new players should go elsewhere at present, if they should."""
        return None

    def metrics(self) -> Iterable[Metric]:
        """Asked at each scrape."""
        return ()

    def reload(self) -> None:
        """Read keys and certificates again. InputError is logged, and must change nothing."""

    async def stopping(self) -> None:
        """The node takes no new connection, but still ticks and has its players."""
