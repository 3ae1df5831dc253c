"""Writing the parts of a Props frame in compiled code, in the manner of ``view_writing``."""

from ...kernel import U8, unchecked_kernel
from .framing import PREFIX_BYTES
from .view_writing import put_big_endian, put_bytes

PROPS_HEAD_BYTES = PREFIX_BYTES + 5
NIL = 0xC0
_PROPS_TAG = 77
_PAIR, _FIXMAP, _UINT16, _UINT32, _ARRAY16, _MAP16 = 0x92, 0x80, 0xCD, 0xCE, 0xDC, 0xDE


@unchecked_kernel
def put_props_head(out: U8, start: int, end: int, rows: int) -> None:
    """Fill in the head of a frame whose rows run from PROPS_HEAD_BYTES past its start."""
    at = put_bytes(out, start, end - start - PREFIX_BYTES, PREFIX_BYTES)
    put_big_endian(out, at, _PAIR << 32 | _PROPS_TAG << 24 | _ARRAY16 << 16 | rows, 5)


@unchecked_kernel
def put_row_head(out: U8, at: int, actor: int, names: int) -> int:
    """All of a row but its names and values. Actor 0 stands for the zone."""
    if actor == 0:
        at = put_big_endian(out, at, _PAIR << 8 | NIL, 2)
    elif actor < 1 << 16:
        at = put_big_endian(out, at, _PAIR << 24 | _UINT16 << 16 | actor, 4)
    else:
        at = put_big_endian(out, at, _PAIR << 40 | _UINT32 << 32 | actor, 6)
    if names < 16:
        return put_bytes(out, at, _FIXMAP | names, 1)
    return put_big_endian(out, at, _MAP16 << 16 | names, 3)
