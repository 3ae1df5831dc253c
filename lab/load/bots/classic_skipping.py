"""The classic wire's bulk job for a bot, compiled: passing over the packets about other actors."""

from collections.abc import Callable
from typing import Self, cast

import numpy as np

from ....kernel import I32, U8, Struct, kernel
from ....protocol.classic import Dialect, packets

SOLID_TYPES = (packets.ActorType.STONE.value, packets.ActorType.DOOR.value)
_ADD = packets.Add.HEADER
_ABOUT_ONE_ACTOR = (
    *(packets.Add, packets.Info, packets.Update, packets.Delete, packets.Moved),
    *(packets.WalkMode, packets.Dead),
)


class Others(Struct):
    """A dialect's packets that are about one actor."""

    size: I32
    """By header; 0 for any other packet."""
    actor_offset: I32
    add_type_offset: int

    @classmethod
    def of(cls, dialect: Dialect) -> Self:
        size, actor_offset = np.zeros((2, 256), np.int32)
        layouts = {kind.HEADER: kind.layout() for kind in _ABOUT_ONE_ACTOR}
        layouts |= {h: layout for h, layout in dialect.layouts(False).items() if h in layouts}
        for header, layout in layouts.items():
            size[header], actor_offset[header] = layout.packet_bytes, 1 + layout.offset_of("actor")
        add_type_offset = 1 + layouts[_ADD].offset_of("type")
        return cls(size=size, actor_offset=actor_offset, add_type_offset=add_type_offset)

    def skipper(self, actor: int) -> Callable[[bytes, int], int]:
        """For ``Reader.frames``."""
        return lambda data, at: skip_others(self, cast(U8, data), at, actor)


@kernel
def skip_others(others: Others, data: U8, at: int, actor: int) -> int:
    """Pass over filler and whole packets about others, but for the add of a door or a stone."""
    while at < len(data):
        header, size = data[at], others.size[data[at]]
        if header == 0:
            at += 1
            continue
        if size == 0 or at + size > len(data):
            break
        field = at + others.actor_offset[header]
        about = data[field] | data[field + 1] << 8 | data[field + 2] << 16 | data[field + 3] << 24
        if about == actor or (header == _ADD and data[at + others.add_type_offset] in SOLID_TYPES):
            break
        at += size
    return at
