"""A whole capture: which of its connections are classic ones, and what their players did."""

import heapq
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ....errors import InputError
from ....limits import Limit, LimitError
from ....maps import GameMap
from ....protocol.classic import Dialect, packets
from ..traces import TraceRow
from .decoding import Item, Loss, decode_stream
from .files import DamagedError, End, read_segments
from .following import AFRESH, Follower
from .reassembly import Conversation, Conversations, Piece

TCP = Limit(1 << 30, "bytes of TCP", 16)
"""A capture's TCP data is held in memory, each segment and connection counting 200 bytes more."""
_SEGMENT_BYTES = 200
_GREETING = packets.Phase(packets.PhaseCode.HANDSHAKE).pack() + bytes([packets.Handshake.HEADER])
_AUTH_PHASE = packets.Phase(packets.PhaseCode.AUTH).pack()


@dataclass
class Note:
    """Something that limits the audit. It accuses nobody."""

    player: str
    """A name, a client's address if it has none, or empty for the whole capture."""
    text: str
    frame: int
    """Where it first happened."""
    count: int = 1


@dataclass
class Capture:
    rows: list[TraceRow] = field(default_factory=list)
    """In order of arrival. A row's ``line`` is its frame."""
    notes: list[Note] = field(default_factory=list)


class _Notes:
    def __init__(self) -> None:
        self.kept: dict[tuple[str, str], Note] = {}

    def add(self, player: str, text: str, frame: int) -> None:
        self.kept.setdefault((player, text), Note(player, text, frame, 0)).count += 1


def read_capture(path: Path, game_map: GameMap, dialect: Dialect | None = None) -> Capture:
    """Raises InputError if the file cannot be read, or holds no play on this map to judge."""
    notes, plays = _Notes(), []
    talks = _gather(path, notes)
    for talk in talks:
        if rows := _follow(talk, game_map, dialect or Dialect(), notes):
            plays.append(rows)
    capture = Capture(_in_order(plays), sorted(notes.kept.values(), key=lambda note: note.frame))
    if not capture.rows:
        causes = list(dict.fromkeys(note.text.removesuffix(AFRESH) for note in capture.notes))
        why = "; ".join(causes[-3:]) or f"none of its {len(talks)} TCP connections enters the game"
        raise InputError(f"{path} holds no classic play that can be judged: {why}")
    return capture


def _gather(path: Path, notes: _Notes) -> list[Conversation]:
    talks, held_bytes, frame = Conversations(), 0, 0
    bytes_max = TCP.most
    try:
        for segment in read_segments(path):
            frame = segment.frame
            held_bytes += len(segment.data) + _SEGMENT_BYTES * bool(segment.data or segment.opens)
            if held_bytes + _SEGMENT_BYTES * len(talks.all) > bytes_max:
                raise LimitError(
                    f"{path} holds over {TCP}; keep only the game port, or some of the clients"
                )
            talks.add(segment)
    except DamagedError as error:
        notes.add("", str(error), frame)
    return talks.all


def _in_order(plays: list[list[TraceRow]]) -> list[TraceRow]:
    """A character's new connection ends its old one, whatever that still sends."""
    latest: dict[str, int] = {}
    rows = []
    numbered = (
        [(number, row) for row in play]
        for number, play in enumerate(sorted(plays, key=lambda play: play[0].arrival_ms))
    )
    for number, row in heapq.merge(*numbered, key=lambda pair: pair[1].arrival_ms):
        if row.event == "join":
            latest[row.player] = max(number, latest.get(row.player, 0))
        if latest[row.player] == number:
            rows.append(row)
    return rows


def _begins_with(pieces: list[Piece], start: bytes) -> bool:
    return b"".join(piece.data or b"?" for piece in pieces[: len(start)]).startswith(start)


def _client_of(talk: Conversation, pieces: dict[End, list[Piece]]) -> End:
    """The end that connected, or else the one sent the handshake, or else the higher port."""
    return talk.caller or max(
        pieces, key=lambda end: (not _begins_with(pieces[end], _GREETING), end.port)
    )


def _client_items(pieces: list[Piece], dialect: Dialect) -> list[Item]:
    """Read with sequence bytes and without. The wrong way fails at nearly every packet."""

    def merit(items: list[Item]) -> int:
        return sum(
            -1 if isinstance(item.content, Loss) else item.content[0] == packets.Move.HEADER
            for item in items
        )

    ways = (msgspec.structs.replace(dialect, sequence=on) for on in (False, True))
    return max((list(decode_stream(pieces, way, True)) for way in ways), key=merit)


def _follow(
    talk: Conversation, game_map: GameMap, dialect: Dialect, notes: _Notes
) -> list[TraceRow]:
    pieces = {end: list(stream.pieces()) for end, stream in talk.streams.items()}
    client = _client_of(talk, pieces)
    sent, heard = pieces.pop(client), pieces.popitem()[1]
    client_items = _client_items(sent, dialect)
    server_items = list(decode_stream(heard, dialect, False))
    found: list[tuple[str, int]] = []
    follower = Follower(game_map, dialect, lambda text, frame: found.append((text, frame)))
    if sent:
        for item in heapq.merge(server_items, client_items, key=lambda item: item[:2]):
            follower.take(item)
    if not follower.name:
        if why := _why_nobody(server_items, client_items, _begins_with(heard, _GREETING)):
            notes.add(str(client), why, talk.frame)
        return []
    for text, frame in found:
        notes.add(follower.name, text, frame)
    return follower.rows


def _why_nobody(server_items: list[Item], client_items: list[Item], greeted: bool) -> str:
    """Empty for a connection that is not classic, or that never was one to the game."""
    moves = sum(
        isinstance(item.content, bytes) and item.content[0] == packets.Move.HEADER
        for item in client_items
    )
    plays = moves > sum(isinstance(item.content, Loss) for item in client_items)
    if (plays and not server_items) or (greeted and not client_items and len(server_items) > 2):
        return "only one direction was captured, and both are needed"
    if plays:
        return "the capture lacks the login that says who this player is"
    contents = [item.content for item in server_items]
    if greeted and _AUTH_PHASE not in contents and any(isinstance(c, Loss) for c in contents):
        return "it cannot be read after the handshake, so it is encrypted or has other packet sizes"
    return ""
