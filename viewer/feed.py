"""The conversation with one page: it asks, and is given one frame.

Nothing is sent unasked, so a slow or hidden page gets fewer frames and no queue grows. The page
ships with this code, and the format is theirs alone.
"""

import abc
from typing import Annotated, Any, Protocol

import msgspec
import numpy as np

from ..kernel.compiler import prepare
from ..maps import GameMap
from ..maps.terrain import HEIGHT_SCALE_BITS
from ..replay.suspects import compile_watch
from ..sim import Gate, World
from ..sim.codes import ACTORS_MAX
from ..sim.platformer.platforms import is_there, platform_at
from ..sim.platformer.timing import now_beat
from ..sim.platformer.views import platform_boxes
from ..sim.validator.speeds import allowance_sub
from .census import Census
from .inspector import inspect_actor
from .lists import Row, Topic
from .overlays import routes_in
from .people import Choice, People
from .witness import TRAIL_TICKS, Witness

_HEIGHT_SAMPLES_MAX = 5_000


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the page wants to see. A live server has no use for ``seek`` and ``speed``."""

    zone: str = ""
    player: str = ""
    actor: Annotated[int, msgspec.Meta(ge=0, lt=ACTORS_MAX)] = 0
    serial: Annotated[int, msgspec.Meta(ge=-1, le=2**53)] = 0
    seek: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None = None
    speed: Annotated[float, msgspec.Meta(ge=0, le=1_000)] = 0
    """Times real time; 0 is paused."""

    @property
    def choice(self) -> Choice:
        return Choice(self.player) if self.player else Choice("", self.actor, self.serial)


class Feed(abc.ABC):
    """One page's view of a source."""

    def begin(self, people: People) -> None:
        """Start on a world, before its first frame."""
        self.witness = Witness(people)
        self.census = Census()

    @abc.abstractmethod
    def answer(self, request: Request) -> dict[str, Any]:
        """The next frame. One with a ``scene`` tells the page to forget all before it."""

    async def encoded(self, request: Request) -> bytes:
        return msgspec.msgpack.encode(self.answer(request))

    @abc.abstractmethod
    def close(self) -> None:
        """The page has gone."""

    def frame(self, world: World) -> dict[str, Any]:
        """What every frame holds, live or not."""
        return self.witness.take() | {
            "tick": world.tick,
            "now_ms": world.now_ms,
            "actors": self.census.take(world),
            "platforms": _platforms(world),
            "routes": routes_in(world, self.witness.actor),
            "choice": self.witness.choice._asdict(),
            "chosen": self.witness.actor,
            "inspected": inspect_actor(world, self.witness),
        }


class Frames(Protocol):
    """A feed as the site sees it. It may be in another process."""

    async def encoded(self, request: Request) -> bytes: ...

    def close(self) -> None: ...


class Source(Protocol):
    """A live server, or a recording."""

    def open_feed(self) -> Frames: ...

    def find_map(self, digest: str) -> GameMap | None: ...

    async def listing(self, topic: Topic, text: str) -> Row:
        """Its ``rows``, and a ``note`` if any may be missing. With ``more``, ask again at once."""


def _platforms(world: World) -> list[tuple[float, ...]]:
    """Each moving platform's middle, width and depth."""
    if not world.state.platforms.rows.top:
        return []
    boxes = platform_boxes(world.state.platforms, now_beat(world.state))
    return [(*box.at[:2], *box.size[:2]) for box in boxes.values()]


def compile_kernels() -> None:
    """Those that the viewer calls, so that no tick has to wait for a compiler."""
    prepare(allowance_sub, now_beat, is_there, platform_at)
    compile_watch()


def describe_scene(zone: str, game_map: GameMap, world: World) -> dict[str, Any]:
    """What stays the same for as long as a page looks at one zone."""
    terrain = game_map.terrain
    heights = np.asarray(terrain.heights)
    sample = heights[:: len(heights) // _HEIGHT_SAMPLES_MAX | 1] if len(heights) else np.zeros(1)
    ranked_cm = np.sort(sample).astype(np.float64) * (
        terrain.height_scale / (1 << HEIGHT_SCALE_BITS)
    )
    return {
        "zone": zone,
        "map": game_map.name,
        "digest": game_map.digest,
        "columns": game_map.columns,
        "rows": game_map.rows,
        "heights_cm": [float(ranked_cm[len(ranked_cm) * part // 100]) for part in (5, 99)],
        "tick_hz": world.rules.tick_hz,
        "trail_ticks": TRAIL_TICKS,
        "gates": [gate.name.lower().replace("_", " ") for gate in Gate],
    }
