"""Positions, destinations and headings in the wrong units, axes or fields."""

import itertools
import math
from collections.abc import Callable, Iterator

from ....sim import Trait, Verdict
from ....sim.codes import DESTINATION_CM_MAX
from .conduct import Advice, Conduct, Packet, Point, advise, is_habit, median, stamp_difference_ms

_OPENING_PACKETS = 3
_NEAR_CM = 1_500
"""The first packets name points this near the join: a destination, and a second's run."""
_ROUNDING_CM = 50
_UNSEEN_CM = 600
"""How far a client may be from its latest claim or placement, after a lunge or a slide."""
_COURSE_CM_MIN = 60
_HEADING_DEGREES_MAX = 20
_CASES_MIN = 8
_PLACEMENTS_MIN = 3
_MOST = 0.8

_HEADINGS: dict[str, Callable[[int], float]] = {
    # A mistake, and the true heading of a rot that has it.
    "are in degrees": lambda rot: rot,
    "are in radians": lambda rot: math.degrees(rot + 0.5),
    "are mirrored in x": lambda rot: -5 * rot,
    "are mirrored in y": lambda rot: 180 - 5 * rot,
    "have x and y swapped": lambda rot: 90 - 5 * rot,
    "point backward": lambda rot: 180 + 5 * rot,
    "are 90 degrees too large": lambda rot: 5 * rot - 90,
    "are 90 degrees too small": lambda rot: 5 * rot + 90,
}


def _text(point: Point) -> str:
    return "{},{}".format(*point)


def wrong_units(conduct: Conduct, base_cm: Point) -> Advice | None:
    """Judged by the first packets, while it is known where the client must be."""
    home, opening = conduct.joined_at, conduct.packets[:_OPENING_PACKETS]
    if home is None or not opening or any(math.dist(p.point, home) <= _NEAR_CM for p in opening):
        return None
    mistakes: dict[str, Callable[[int, int], tuple[float, float]]] = {
        "are in metres": lambda x, y: (100 * x, 100 * y),
        "are in millimetres": lambda x, y: (x / 10, y / 10),
        "are in 256ths of a centimetre": lambda x, y: (x / 256, y / 256),
        "are global, with the map's base added": lambda x, y: (x - base_cm[0], y - base_cm[1]),
        "have x and y swapped": lambda x, y: (y, x),
        "have y negated": lambda x, y: (x, -y),
    }
    for mistake, mended in mistakes.items():
        if all(math.dist(mended(*packet.point), home) <= _NEAR_CM for packet in opening):
            what = (
                f"Its coordinates {mistake}: it sent {_text(opening[0].point)} after joining at"
                f" {_text(home)}."
            )
            fix = "Send map-local whole centimetres, on the axes of a Change's x and y."
            return advise("coordinates", opening, what, fix)
    return None


def wrong_exact(conduct: Conduct) -> Advice | None:
    if not conduct.traits & Trait.EXACT:
        return None
    fix = "In each MOVE, put the present position in exact_x, exact_y and the destination in x, y."
    moves = [packet for packet in conduct.packets if packet.is_move]
    if bare := [packet for packet in moves if not packet.exact]:
        what = f"It offers exact, but {len(bare)} of {len(moves)} MOVEs have no exact position."
        return advise("exact_missing", bare, what, f"{fix} Or leave exact out of Hello.")
    pairs = [(a, b) for a, b in conduct.steps() if a.is_move and b.is_move and a.rot == b.rot]
    onward = [(a, b) for a, b in pairs if (a.point, a.claim) != (b.point, b.claim)]
    mistakes = {
        "is the same as x, y": [b for _, b in onward if b.claim == b.point],
        "stays where it was while x, y move on": [b for a, b in onward if a.claim == b.claim],
        "is ahead of x, y, as if they were swapped": [b for a, b in onward if _is_past(a, b)],
    }
    if home := conduct.joined_at:
        opening = [move for move in moves[:1] if math.dist(move.point, home) <= _NEAR_CM]
        if opening and opening[0].told.place == home and _is_astray(opening[0], home):
            what = (
                f"Its exact position was {_text(opening[0].claim)} while it was at {_text(home)}."
            )
            return advise("exact_wrong", opening, what, f"{fix} Both are in centimetres.")
    for mistake, cases in mistakes.items():
        if is_habit(cases, len(onward), _CASES_MIN, _MOST):
            what = f"In {len(cases)} of {len(onward)} MOVEs of a run, its exact position {mistake}."
            return advise("exact_wrong", cases, what, fix)
    return None


def _is_astray(move: Packet, home: Point) -> bool:
    return math.dist(move.claim, home) > _NEAR_CM + DESTINATION_CM_MAX + _ROUNDING_CM


def _is_past(first: Packet, then: Packet) -> bool:
    """Whether its position is moving away from its destination."""
    moved = complex(*then.claim) - complex(*first.claim)
    ahead = complex(*then.point) - complex(*then.claim)
    return (moved * ahead.conjugate()).real < 0


def uncut_destinations(conduct: Conduct) -> Advice | None:
    far = [(move, cm) for move, cm in _reaches(conduct) if cm > DESTINATION_CM_MAX + _ROUNDING_CM]
    if len(far) < 2:
        return None
    ahead_cm = median(cm for _, cm in far)
    what = f"Its destinations are not cut: they lie about {ahead_cm:,.0f} cm ahead."
    fix = f"In a MOVE, name a point at most {DESTINATION_CM_MAX:,} cm along the way."
    return advise("destinations_uncut", [move for move, _ in far], what, fix)


def _reaches(conduct: Conduct) -> Iterator[tuple[Packet, float]]:
    """MOVEs, each with how far ahead it aims. With no exact position, only those plainly far."""
    known: Point | None = None  # where the player last was for certain
    ran_cm = 0.0  # the most that it can have run since
    for before, packet in zip([None, *conduct.packets], conduct.packets, strict=False):
        told = packet.told
        if told.place and not (before and before.told is told):
            known, ran_cm = told.place, _run_since_change_cm(packet)
        elif before:
            ran_cm += _run_cm(before, packet)
        if packet.verdict == Verdict.ACCEPTED and (not packet.is_move or packet.point == known):
            known, ran_cm = packet.point, 0
        elif packet.is_move and packet.exact:
            yield packet, math.dist(packet.exact, packet.point)
        elif known and packet.is_move and packet.is_current:
            away_cm = math.dist(known, packet.point)
            is_first_fault = not before or before.verdict == Verdict.ACCEPTED
            if is_first_fault and _is_beyond(away_cm - DESTINATION_CM_MAX, ran_cm):
                yield packet, away_cm - ran_cm


def _run_cm(first: Packet, then: Packet) -> float:
    """By the longer of the two clocks, since a stall delivers packets together."""
    stamped_ms = stamp_difference_ms(then.stamp_ms, first.stamp_ms)
    gap_ms = max(stamped_ms, then.spot.arrival_ms - first.spot.arrival_ms)
    return max(first.told.speed_cm_s, then.told.speed_cm_s) * gap_ms / 1000


def _run_since_change_cm(packet: Packet) -> float:
    return packet.told.speed_cm_s * (packet.spot.arrival_ms - packet.told.issued_ms) / 1000


def _is_beyond(away_cm: float, ran_cm: float) -> bool:
    """Twice the run, so that a client that is merely too fast is not taken for anything else."""
    return away_cm > 2 * ran_cm + _UNSEEN_CM


def ignored_placements(conduct: Conduct) -> Advice | None:
    """Judged by its first packet after each, against the one before."""
    firsts = [
        (before, packet, place)
        for before, packet in itertools.pairwise(
            each for each in conduct.packets if each.is_current
        )
        if (place := packet.told.place) and packet.told is not before.told
    ]
    stayed = [
        (packet, place)
        for before, packet, place in firsts
        if packet.verdict != Verdict.ACCEPTED
        and not _aims_from(place, packet)
        and _is_beyond(math.dist(place, packet.claim), _run_since_change_cm(packet))
        and math.dist(before.claim, packet.claim) < math.dist(place, packet.claim)
    ]
    if not (conduct.traits & Trait.ACKS and is_habit(stayed, len(firsts), _PLACEMENTS_MIN)):
        return None
    what = (
        f"It does not go where the server puts it: put at {_text(stayed[0][1])}, it went on from"
        f" {_text(stayed[0][0].claim)}."
    )
    fix = "When a Change's cause is 2 or more, go to its x, y before you acknowledge it."
    return advise("placements_ignored", [packet for packet, _ in stayed], what, fix)


def _aims_from(place: Point, packet: Packet) -> bool:
    """Whether it may be a far destination, named from that place."""
    return packet.is_move and not packet.exact and _agree(5 * packet.rot, _way(place, packet.point))


def _way(start: Point, end: Point) -> float:
    return math.degrees(math.atan2(end[0] - start[0], end[1] - start[1])) % 360


def wrong_headings(conduct: Conduct) -> Advice | None:
    courses = list(_courses(conduct))
    wrong = [(move, degrees) for move, degrees in courses if not _agree(5 * move.rot, degrees)]
    if not is_habit(wrong, len(courses), _CASES_MIN):
        return None
    fits = {
        mistake: sum(_agree(mended(move.rot), degrees, mistake) for move, degrees in courses)
        for mistake, mended in _HEADINGS.items()
    }
    # On one or two courses, sliding along a wall could look like any mistake.
    varied = len({round(degrees / 45) for _, degrees in wrong}) > 2
    mistake = max(fits, key=lambda each: fits[each])
    if not (varied and fits[mistake] >= _MOST * len(courses)):
        if not (conduct.traits & Trait.EXACT or varied) or len(wrong) < 0.95 * len(courses):
            return None
        mistake = "do not match its course"
    move, degrees = wrong[0]
    what = f"Its headings {mistake}: it sent rot {move.rot} where {int(degrees // 5)} was due."
    fix = "Send atan2(dx, dy) in degrees from 0 to 360, divided by 5: 0 is along +y, 18 along +x."
    return advise("headings", [move for move, _ in wrong], what, fix)


def _courses(conduct: Conduct) -> Iterator[tuple[Packet, float]]:
    """The MOVEs whose direction shows, each with that in degrees."""
    for first, then in conduct.steps():
        if first.is_move and then.is_move and first.rot == then.rot:
            start = then.exact or first.point
            if math.dist(start, then.point) >= _COURSE_CM_MIN:
                yield then, _way(start, then.point)


def _agree(one: float, other: float, mistake: str = "") -> bool:
    """A whole radian is coarser than the usual tolerance."""
    most = 30 if mistake.endswith("radians") else _HEADING_DEGREES_MAX
    return abs((one - other + 180) % 360 - 180) <= most
