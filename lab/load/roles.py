"""Who each bot is, and where it starts."""

import itertools
import random
from typing import NamedTuple

from ...errors import InputError
from ...maps.query.queries import Queries
from .behaviours import CHEATS, Behaviour, Mix
from .plan import Plan
from .scripts import Scripts
from .survey import Area, Point, Site

_DRAWS_MAX = 20_000
"""An area in which this many random points in a row are blocked counts as having no open ground."""
_WALL_CM = 300
_WATCHING = (Behaviour.WALK, Behaviour.KEYS, Behaviour.IDLE, Behaviour.SCRIPT)


class Role(NamedTuple):
    name: str
    behaviour: Behaviour
    place: Point
    seed: int
    watches: bool = False
    """Whether it decodes all that it is sent."""
    script: tuple[int, int, int] = (0, 0, 0)
    """For a replayed player: its first row, the row at which this bot starts, and its end."""

    @property
    def cheats(self) -> bool:
        return self.behaviour in CHEATS


def _open_point(ground: Queries, area: Area, draw: random.Random) -> Point:
    left, top, right, bottom = area
    for _ in range(_DRAWS_MAX):
        point = draw.randrange(left, right), draw.randrange(top, bottom)
        if not ground.blocked(*point):
            return point
    raise InputError(f"the map has next to no open ground from {left}, {top} to {right}, {bottom}")


def _point_by_wall(ground: Queries, area: Area, draw: random.Random) -> Point:
    for _ in range(_DRAWS_MAX // 20):
        x, y = _open_point(ground, area, draw)
        if ground.blocked(x + _WALL_CM, y):
            break
    return x, y


def _behaviours(mix: Mix, count: int) -> list[Behaviour]:
    """Each behaviour's share of the count, to within one."""
    totals = list(itertools.accumulate(share for _, share in mix))
    kinds: list[Behaviour] = []
    for (kind, _), total in zip(mix, totals, strict=True):
        kinds += [kind] * (round(count * total / totals[-1]) - len(kinds))
    return kinds


def assign_roles(plan: Plan, site: Site, tag: str, scripts: Scripts) -> list[Role]:
    """All bots, in the order of joining. Only their names differ between runs of one seed."""
    draw, ground = random.Random(plan.seed), site.ground()
    kinds = _behaviours(((Behaviour.SCRIPT, 1),) if plan.replay else plan.mix, plan.bots)
    kinds += itertools.islice(itertools.cycle(CHEATS), plan.cheaters)
    draw.shuffle(kinds)
    watching = [index for index, kind in enumerate(kinds) if kind in _WATCHING] or [
        index for index, kind in enumerate(kinds) if kind not in CHEATS
    ]
    watchers, replayed, roles = set(watching[: plan.watchers]), 0, []
    for index, kind in enumerate(kinds):
        script = 0, 0, 0
        if kind == Behaviour.SCRIPT:
            script, place = scripts.part(replayed, draw)
            replayed += 1
        else:
            find = _point_by_wall if kind == Behaviour.WALL else _open_point
            place = find(ground, site.area, draw)
        name = f"{kind.name.lower() if kind in CHEATS else 'bot'}-{tag}-{index}"
        roles.append(Role(name, kind, place, draw.getrandbits(32), index in watchers, script))
    return roles
