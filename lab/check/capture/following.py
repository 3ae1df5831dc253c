"""Following one connection's player: classic packets in, trace rows out.

Whatever is unknown counts for the player. After a loss nothing is judged until the client next says
exactly where it is; and if the loss may have hidden updates about it, it is allowed a
rider's top speed until the server states one again.
"""

import math
from collections.abc import Callable
from typing import Any

from ....maps import GameMap
from ....protocol.classic import Dialect, Reader, packets
from ....protocol.classic.players import base_speed_cm_s
from ....server.classic.stamps import Stamps
from ....sim import Func, Gate, Rules
from ....sim.codes import ABSENT
from ..traces import TraceRow
from .decoding import Item, Loss

AFRESH = "; started afresh"
IN_FLIGHT_MS = Rules().lag_window_ms
"""How long after a lost server update a client's packets may still predate it."""
_MAIN_CHARACTER_HEADERS = frozenset({15, 113, 137, 138})
"""Its variants, which all begin with the id, the race and the name."""
_UNJUDGED = "a movement packet was not judged"
_DYING_HEADER = 13
_IGNORES_PUSHES_FLAG = 0x10000
_SPEED_PERCENT_MAX = 200
"""The most that the original server gives a player."""
_JOIN_RADIUS_CM = 1_000
_NEVER_MS = 1 << 62
_EVENTS: dict[int, str] = {Func.WAIT: "wait", Func.MOVE: "move", Func.COMBO: "combo"}


class Follower:
    def __init__(self, game_map: GameMap, dialect: Dialect, note: Callable[[str, int], None]):
        """``note`` takes what a reader should be told, and the frame that it is about."""
        self.name = ""
        """Empty until the server has said who the player is."""
        self.rows: list[TraceRow] = []
        self._map, self._dialect, self._note = game_map, dialect, note
        self._readers = {side: Reader(dialect, from_client=side) for side in (False, True)}
        self._main_layout = dialect.layouts(False).get(packets.MainCharacter.HEADER)
        self._item = Item(0, 0, False, b"")
        self._stamps = Stamps()
        self._actor: int | None = None
        self._race = self._affects = self._blind_until_ms = 0
        self._speed_percent: int | None = None
        self._walking = self._mounted = self._judging = self._has_entered = False
        self._may_name = True
        self._skipped_own = False
        """Whether the player's id is in the packets skipped since the last that was read."""
        self._told: dict[str | Gate, int] = {}
        self._named = 0, 0

    def take(self, item: Item) -> None:
        self._item, content = item, item.content
        if isinstance(content, Loss):
            self._lose(content, item.from_client)
        elif item.from_client:
            if isinstance(move := self._readers[True].decode(content), packets.Move):
                self._move(move)
        else:
            self._hear(content)

    def _row(self, event: str, point: tuple[int, int] = (0, 0), **fields: Any) -> None:
        item = self._item
        row = TraceRow(item.time_ms, self.name, event, *point, line=item.frame, **fields)
        self.rows.append(row)

    def _start_afresh(self, why: str, blind_ms: int = 0) -> None:
        if why:
            self._note(why + AFRESH, self._item.frame)
        self._judging = False
        if blind_ms:
            self._blind_until_ms = self._item.time_ms + blind_ms

    def _lose(self, loss: Loss, from_client: bool) -> None:
        side = "client" if from_client else "server"
        self._start_afresh(loss.cause and f"from the {side}, {loss.cause}")
        if from_client:
            return
        self._may_name = False
        # A fork's packet may be shorter than the table says, so that skipping it swallowed others.
        if loss.skipped is None or self._skipped_own or self._names_player(loss.skipped):
            if self._speed_percent is not None:
                self._note(
                    "updates about the player may be lost, so its speed is unknown",
                    self._item.frame,
                )
            self._speed_percent, self._walking = None, False
            is_open_gap = loss.skipped is None and loss.cause
            self._start_afresh("", _NEVER_MS if is_open_gap else IN_FLIGHT_MS)

    def _names_player(self, data: bytes) -> bool:
        return (self._actor or 0).to_bytes(4, "little") in data

    def _join(self, point: tuple[int, int]) -> None:
        if self._map.nearest_free(*point, _JOIN_RADIUS_CM) is None:
            self._start_afresh(f"the player is not on open ground of {self._map.name}")
            return
        self._row("join", point, afresh=True)
        self._judging, self._named = True, point
        self._told = {"speed": 100}
        self._restate()

    def _move(self, move: packets.Move) -> None:
        if Func.EMOTION < move.func < Func.SKILL or not self.name:
            return
        self._has_entered = True
        point, now_ms = self._map.to_local(move.x, move.y), self._item.time_ms
        can_start = self._actor is not None and now_ms >= self._blind_until_ms
        if not self._judging and can_start and move.func != Func.MOVE:
            self._join(point)
        if not self._judging:
            self._note(_UNJUDGED, self._item.frame)
            return
        is_skill = move.func >= Func.SKILL
        event = "skill" if is_skill else _EVENTS.get(move.func, "attack")
        value = move.func - Func.SKILL if is_skill else move.arg * (move.func == Func.COMBO)
        stamp_ms = self._stamps.place(move.time_ms, now_ms)
        self._row(event, point, rot=move.rot, time_ms=stamp_ms, value=value)
        self._named = point

    def _hear(self, frame: bytes) -> None:
        header, may_name = frame[0], self._may_name
        is_skipped = header not in packets.FROM_SERVER
        self._skipped_own = is_skipped and (self._skipped_own or self._names_player(frame))
        if header in _MAIN_CHARACTER_HEADERS and may_name:
            self._meet(packets.MainCharacter.unpack(frame, self._main_layout))
        elif header == _DYING_HEADER:
            self._take_own(packets.Dead.unpack(frame))
        elif header != packets.Moved.HEADER and (packet := self._readers[False].decode(frame)):
            self._hear_packet(packet)

    def _hear_packet(self, packet: packets.Packet) -> None:
        match packet:
            case packets.Phase(phase=packets.PhaseCode.LOADING):
                self._may_name = True
            case packets.Warp():
                self._start_afresh("the server sent a warp")
                self._actor = None
            case packets.TimeAccepted():
                self._stamps.loosen(self._item.time_ms)
            case packets.Sync(entries=entries):
                for actor, x, y in entries:
                    if actor == self._actor and not self._affects & _IGNORES_PUSHES_FLAG:
                        self._slide(self._map.to_local(x, y))
            case _:
                self._take_own(packet)

    def _meet(self, main: packets.MainCharacter) -> None:
        text = "".join(filter(str.isprintable, self._dialect.to_text(main.name)))
        self.name, self._actor, self._race = text or f"actor {main.actor}", main.actor, main.race
        self._speed_percent, self._affects, self._blind_until_ms = None, 0, 0
        self._walking = self._mounted = self._judging = self._has_entered = False

    def _take_own(self, packet: packets.Packet) -> None:
        if self._actor is None or getattr(packet, "actor", None) != self._actor:
            return
        match packet:
            case packets.Add():
                self._add(packet)
            case packets.Update():
                self._speed_percent, self._affects = packet.speed_percent, packet.affects
                self._mounted = packet.mount != 0
                self._hold(Gate.SLEEP, bool(packet.affects & packets.STUN_FLAG))
            case packets.Info():
                self._mounted = packet.mount != 0
            case packets.WalkMode():
                self._walking = packet.walking != 0
            case packets.Dead():
                self._hold(Gate.DEAD, True)
                self._told[Gate.SLEEP] = 0
        self._restate()

    def _add(self, add: packets.Add) -> None:
        """The first add is where play begins, and a later one is the server moving its player."""
        point = self._map.to_local(add.x, add.y)
        is_player = add.type == packets.ActorType.PLAYER
        self._speed_percent = add.speed_percent if is_player else None
        self._race, self._affects, self._walking = add.race, add.affects, False
        if not (self._has_entered or self._judging):
            self._join(point)
        elif self._judging and self._map.nearest_free(*point, _JOIN_RADIUS_CM) is not None:
            self._row("teleport", point)
            self._named = point
        else:
            self._start_afresh("", IN_FLIGHT_MS)
        self._has_entered = True
        self._hold(Gate.DEAD, bool(add.state & packets.STATE_DEAD))
        self._hold(Gate.SLEEP, bool(add.affects & packets.STUN_FLAG))

    def _slide(self, point: tuple[int, int]) -> None:
        """Other servers push through walls, and a client then stays where it was."""
        if self._judging and self._map.can_walk(self._named, point):
            self._row("teleport", point)
            self._named = point
        else:
            why = "the server pushed the player where its client may not have followed"
            self._start_afresh(why * self._judging, IN_FLIGHT_MS)

    def _hold(self, gate: Gate, held: bool) -> None:
        if self._judging and self._told.get(gate, 0) != held:
            self._told[gate] = held
            self._row("gate" if held else "clear", gate=gate, value=ABSENT * held)

    def _restate(self) -> None:
        """A trace's player has a warrior's gait, so another race's walk is put into its speed."""
        percent, mounted = self._speed_percent, self._mounted
        if percent is None:
            percent, mounted = _SPEED_PERCENT_MAX, True
        if not mounted:
            ratio = base_speed_cm_s(self._race, self._walking) / base_speed_cm_s(0, self._walking)
            percent = math.ceil(percent * round(ratio, 4))
        for event, value in ("mount", mounted), ("walk", self._walking), ("speed", percent):
            if self._judging and self._told.get(event, 0) != value:
                self._told[event] = value
                self._row(event, value=int(value))
