"""Comparing clients' checksums with the world, and what follows a mismatch.

A checksum names the client's latest packet and the latest change that it knew. It is compared only
if, at the end of the tick in which it arrives, those are the server's latest too. Lag can therefore
make a checksum useless, but never wrong. A mismatch is not a violation.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...kernel.intmath import SUB
from ...protocol import encode, messages
from ...protocol.native.checksums import CLASSIC_FIELDS, PLATFORMER_FIELDS, checksum
from ...sim import Tick, Trait
from ...sim.platformer.views import BODY_FIELDS, body_words
from ..logs import log
from ..players import Player
from ..plugin import Reactive
from ..zone import Zone

PAUSE_MS = 10_000
"""After a mismatch, a player's checksums are ignored for this long, and its state is awaited."""
PAUSE_MS_MAX = 320_000
"""The pause doubles up to this with each mismatch, until a checksum matches."""
REPORTS_PER_MINUTE_MAX = 60
"""Per zone. Further mismatches are resynced and counted, but not reported."""

_MINUTE_MS = 60_000
_EXACT_TRAITS = Trait.ACKS | Trait.EXACT

Fields = dict[str, int]
Send = Callable[[bytes], None]


def _classic_state(zone: Zone, actor: int, claim: messages.Checksum) -> Fields | None:
    actors, tracks = zone.world.state.actors, zone.world.state.tracks
    moment = int(tracks.stamp_ms[actor]) if tracks.has_stamp[actor] else None
    if moment != claim.moment or int(tracks.traits[actor]) & _EXACT_TRAITS != _EXACT_TRAITS:
        return None
    # A packet from before a placement that is later than the window is not dropped as stale.
    overdue_ms = tracks.arrival_ms[actor] - tracks.placed_at_ms[actor]
    if claim.placed and overdue_ms > zone.rules.lag_window_ms:
        return None
    x, y = int(tracks.x_cm[actor]), int(tracks.y_cm[actor])
    # After lag, the validator lets the track trail a claim that it has accepted.
    trails = (x, y) != (int(tracks.named_x_cm[actor]), int(tracks.named_y_cm[actor]))
    if trails and not (claim.placed or actors.gates[actor]):
        return None
    ground_z_sub = round((zone.map.height(x, y) or 0) * SUB)
    words = x, y, ground_z_sub, int(actors.speed_sub_s[actor]), int(actors.gates[actor])
    return dict(zip(CLASSIC_FIELDS, words, strict=True))


def _platformer_state(zone: Zone, actor: int, claim: messages.Checksum) -> Fields | None:
    state, pilots = zone.world.state, zone.world.state.pilots
    in_step = claim.moment == int(pilots.input_beat[actor]) == int(state.bodies.beat[actor])
    in_doubt = pilots.placing[actor] or pilots.excused[actor] or state.tracks.lagged[actor]
    if in_doubt or not in_step or int(pilots.known_number[actor]) != claim.ack:
        return None
    body = dict(zip(BODY_FIELDS, body_words(state, actor) or (), strict=True))
    return {name: body[name] for name in PLATFORMER_FIELDS}


def _state_at(zone: Zone, actor: int, claim: messages.Checksum) -> Fields | None:
    """The server's side of the moment that a checksum names; None unless that is now."""
    state = zone.world.state
    if actor not in zone.world or int(state.tracks.change_number[actor]) != claim.ack:
        return None
    is_platformer = actor < state.pilots.rows.top and state.pilots.rows.live[actor]
    return (_platformer_state if is_platformer else _classic_state)(zone, actor, claim)


@dataclass(slots=True)
class _Mismatch:
    tick: int
    claim: messages.Checksum
    server: Fields
    until_ms: int


class DesyncWatch(Reactive):
    """Each of its tables has at most one entry for each player in the zone."""

    def __init__(self) -> None:
        self.compared = self.mismatches = 0
        """Running totals of checksums."""
        self.note: Callable[[str, object], None] | None = None
        """Given each report besides the log, as ``Recorder.note`` takes it."""
        self._claims: dict[Player, tuple[messages.Checksum, Send]] = {}
        self._pauses: dict[Player, tuple[int, int]] = {}
        """When each pause ends, and its length."""
        self._awaited: dict[Player, _Mismatch] = {}
        self._minute = self._reports = 0

    @classmethod
    def of(cls, zone: Zone) -> "DesyncWatch":
        """A zone's watch, which is added when the first client needs it."""
        return zone.plugin_of(cls, cls)

    def take(
        self, player: Player, message: messages.Checksum | messages.PredictedState, send: Send
    ) -> None:
        """Take a client's message. Of several checksums in one tick, the last counts."""
        if isinstance(message, messages.Checksum):
            self._claims[player] = message, send
        elif mismatch := self._awaited.get(player):
            words, server = message.words, mismatch.server
            if len(words) == len(server) and checksum(words) == mismatch.claim.value:
                self._report(player, dict(zip(server, words, strict=True)))

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        if not (self._claims or self._awaited):
            return
        claims, self._claims = self._claims, {}
        for player in [p for p, one in self._awaited.items() if one.until_ms <= tick.now_ms]:
            self._report(player, None)
        for player, (claim, send) in claims.items():
            paused_until_ms, _ = self._pauses.get(player, (0, 0))
            if tick.now_ms < paused_until_ms or player.link is None:
                continue
            if (server := _state_at(zone, player.actor, claim)) is None:
                continue
            self.compared += 1
            if checksum(list(server.values())) == claim.value:
                self._pauses.pop(player, None)
            else:
                mismatch = _Mismatch(tick.number, claim, server, tick.now_ms + PAUSE_MS)
                self._resync(player, mismatch, send)

    def left(self, player: Player) -> None:
        self._claims.pop(player, None)
        self._pauses.pop(player, None)
        if player in self._awaited:
            self._report(player, None)

    def _resync(self, player: Player, mismatch: _Mismatch, send: Send) -> None:
        zone, now_ms = player.zone, player.zone.world.now_ms
        self.mismatches += 1
        _, last_pause_ms = self._pauses.get(player, (0, 0))
        pause_ms = min(2 * last_pause_ms or PAUSE_MS, PAUSE_MS_MAX)
        self._pauses[player] = now_ms + pause_ms, pause_ms
        if zone.rules.enforce:
            zone.commands.resync(player.actor)
        if self._minute != now_ms // _MINUTE_MS:
            self._minute, self._reports = now_ms // _MINUTE_MS, 0
        if self._reports < REPORTS_PER_MINUTE_MAX:
            self._reports += 1
            self._awaited[player] = mismatch
            send(encode(messages.Desync(mismatch.claim.value)))

    def _report(self, player: Player, client: Fields | None) -> None:
        """``client`` is None if the client has not given the state behind its checksum."""
        mismatch = self._awaited.pop(player)
        server = mismatch.server
        report: dict[str, Any] = {
            "player": player.name,
            "actor": player.actor,
            "tick": mismatch.tick,
            "moment": mismatch.claim.moment,
            "change": mismatch.claim.ack,
            "differing": [name for name in server if client and client[name] != server[name]],
            "server": server,
            "client": client,
        }
        log(logging.WARNING, "desync", zone=player.zone.name, **report)
        if self.note is not None:
            self.note("desync", report)
