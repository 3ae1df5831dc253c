"""Legs: how far a player has come between two packets, by what those packets say.

The validator's track is no use for this, since it never goes faster than is legal. Legs are timed
by the client's own stamps, so lag has no part in them.
"""

import enum

from ...kernel import kernel
from ...kernel.intmath import SUB, TURN, UNIT, cosine, isqrt, length, sine
from .state import Lookout, Said, legal_sub

SILENCE_MS = 1_000
"""A running client sends three times as often."""
_UNREPORTED_MS_MAX = 500  # the longest that a client runs before it says that it has set off
_SAME_POINT_CM = 2
_SAME_PACE_PERCENT = 4
_PACE_PERCENT_MIN = 50
_ARC_TURN_MAX = TURN // 30  # 12 degrees; a held key turns a runner by 6 between two packets
_ARC_CM_MIN = 120  # in a shorter leg, the swing of the destination hides the progress
_LEG_MS_MAX = 60_000


class LegKind(enum.IntEnum):
    NONE = 0
    FIXED = 1
    """From one position to another."""
    STEADY = 2
    """A destination has moved straight on, twice at one pace, so it keeps its lead."""
    LEAP = 3
    """Across a time in which the client sent nothing."""


@kernel
def forget_way(lookout: Lookout, actor: int) -> None:
    """No leg begins before now."""
    followed = lookout.followed
    followed.said[actor], followed.fix_said[actor], followed.pace_percent[actor] = 0, 0, 0


@kernel
def _set_leg(lookout: Lookout, kind: int, distance_sub: int) -> None:
    leg, report = lookout.leg, lookout.report
    leg.kind, leg.distance_sub = kind, distance_sub
    leg.elapsed_ms, leg.waited_ms = report.elapsed_ms, report.waited_ms


@kernel
def _turn(lookout: Lookout) -> int:
    """Since the previous packet, the short way round."""
    before = lookout.followed.heading[lookout.report.actor]
    return int((lookout.report.heading - before + TURN // 2) % TURN - TURN // 2)


@kernel
def _progress_sub(lookout: Lookout, heading: int) -> int:
    """How far the packet's point lies beyond the previous one, along a heading."""
    followed, report = lookout.followed, lookout.report
    dx, dy = report.x_cm - followed.x_cm[report.actor], report.y_cm - followed.y_cm[report.actor]
    return int((dx * sine(heading) + dy * cosine(heading)) * SUB // UNIT)


@kernel
def _between_destinations(lookout: Lookout) -> None:
    """Keys and far clicks name a point at a fixed lead, which moves as fast as its player."""
    followed, report = lookout.followed, lookout.report
    actor, turn, legal = report.actor, _turn(lookout), legal_sub(report, report.elapsed_ms)
    before_percent, followed.pace_percent[actor] = followed.pace_percent[actor], 0
    if legal < SUB or abs(turn) > (_ARC_TURN_MAX if legal >= _ARC_CM_MIN * SUB else 0):
        return
    progress_sub = _progress_sub(lookout, (report.heading - turn // 2) % TURN)
    followed.pace_percent[actor] = percent = 100 * progress_sub // legal
    rounding_percent = 100 * _SAME_POINT_CM * SUB // legal
    agrees = abs(percent - before_percent) <= _SAME_PACE_PERCENT + rounding_percent
    if agrees and min(percent, before_percent) >= _PACE_PERCENT_MIN:
        _set_leg(lookout, LegKind.STEADY, progress_sub)
        followed.fix_said[actor] = Said.NOTHING  # or this time would be counted twice


@kernel
def _across_silence(lookout: Lookout) -> None:
    """A player was no farther on than its destination, so it has come at least the rest."""
    followed, report = lookout.followed, lookout.report
    followed.pace_percent[report.actor] = 0
    if report.said != Said.HEADS_FOR or _turn(lookout) == 0:
        _set_leg(lookout, LegKind.LEAP, _progress_sub(lookout, followed.heading[report.actor]))


@kernel
def _from_fix(lookout: Lookout) -> None:
    followed, report, leg = lookout.followed, lookout.report, lookout.leg
    actor = report.actor
    dx, dy = report.x_cm - followed.fix_x_cm[actor], report.y_cm - followed.fix_y_cm[actor]
    _set_leg(lookout, LegKind.FIXED, isqrt((dx * dx + dy * dy) * 256) * (SUB // 16))
    leg.elapsed_ms = followed.stamp_ms[actor] - followed.fix_stamp_ms[actor]
    leg.waited_ms = followed.arrival_ms[actor] - followed.fix_arrival_ms[actor]
    if followed.said[actor] == Said.STANDS and leg.elapsed_ms >= SILENCE_MS:
        leg.kind, leg.elapsed_ms, leg.waited_ms = LegKind.LEAP, _UNREPORTED_MS_MAX, 0
    elif not 0 <= leg.elapsed_ms <= _LEG_MS_MAX:
        leg.kind = LegKind.NONE


@kernel
def has_moved(lookout: Lookout) -> bool:
    """Whether the packet names another point than the previous one did."""
    followed, report = lookout.followed, lookout.report
    dx, dy = report.x_cm - followed.x_cm[report.actor], report.y_cm - followed.y_cm[report.actor]
    return length(dx, dy) > _SAME_POINT_CM


@kernel
def measure_leg(lookout: Lookout) -> None:
    """Fill in the leg that ends with the packet at hand."""
    followed, report = lookout.followed, lookout.report
    before, lookout.leg.kind = followed.said[report.actor], LegKind.NONE
    if report.said == Said.HEADS_FOR and before == Said.STANDS and not has_moved(lookout):
        report.said = Said.RUNS  # a run opens with a MOVE that names the position
    if report.said != Said.HEADS_FOR and followed.fix_said[report.actor] != Said.NOTHING:
        _from_fix(lookout)
    elif before == Said.HEADS_FOR and SILENCE_MS <= report.elapsed_ms <= _LEG_MS_MAX:
        _across_silence(lookout)
    elif before == Said.HEADS_FOR and report.said == Said.HEADS_FOR:
        _between_destinations(lookout)


@kernel
def begin_leg(lookout: Lookout) -> None:
    followed, report = lookout.followed, lookout.report
    actor = report.actor
    followed.said[actor], followed.heading[actor] = report.said, report.heading
    followed.x_cm[actor], followed.y_cm[actor] = report.x_cm, report.y_cm
    if report.said != Said.HEADS_FOR:
        followed.fix_said[actor], followed.pace_percent[actor] = report.said, 0
        followed.fix_x_cm[actor], followed.fix_y_cm[actor] = report.x_cm, report.y_cm
        followed.fix_stamp_ms[actor] = followed.stamp_ms[actor]
        followed.fix_arrival_ms[actor] = followed.arrival_ms[actor]
