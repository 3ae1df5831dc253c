"""The validator's state. Each group of columns is written only by the module of the same name."""

from typing import ClassVar

from ...kernel import I32, I64, U8, U16
from ..tables import Table

SLOWS_MAX = 4
"""Reductions of speed remembered per player; a further one is merged into the last, leniently."""
WAYPOINTS_MAX = 24
"""Corners of its latest walks remembered per player; the oldest is forgotten."""
EXEMPTIONS_MAX = 4
"""Solids that one player can be exempt from at once; a further one blocks it."""


class Client(Table):
    traits: U8
    named_x_cm: I32  # the point in the latest packet, or its exact position if it gave one
    named_y_cm: I32
    named_heading: U16
    named_func: U8
    aim_x_cm: I32  # the destination in the latest MOVE
    aim_y_cm: I32


class Clock(Table):
    has_stamp: U8
    stamp_ms: I64  # of the latest packet
    arrival_ms: I64
    clock_since_ms: I64  # when this connection's first packet arrived
    lateness_us: I64
    catch_up_ms: I32  # the time that a burst of packets has made up
    lagged: U8  # whether lag may explain a refusal


class Speeds(Table):
    slows: U8
    slow_from_sub_s: I32  # the speed before each slow, fastest first
    slow_number: U16
    slow_until_ms: I64  # the old speed earns credit until then
    slow_excused_ms: I64  # and slack until then


class Credit(Table):
    distance_sub: I64  # the length of the track so far
    credit_sub: I64
    earned_until_ms: I64
    slack_sub: I64
    trail_sub: I64  # how far the client may be ahead of the track
    stop_cost_sub: I64  # what the way to an offered stop will cost if the client takes it
    pace_sub: I64
    paced: U8  # whether pace is enforced
    lock_ms: I32  # what is left of a fight motion's lock
    lunge_cm: I32  # and its displacement, until the next packet
    grant_sub: I64
    grant_until_ms: I64
    older_grant_until_ms: I64  # when the older of overlapping grants end, or 0
    newer_grant_sub: I64  # the others' total, which is all that may be kept then
    recent_grant_sub: I64  # the distance of recent grants, spent or not
    recent_grant_until_ms: I64  # when that is forgotten; 0 until a packet follows their end


class Track(Table):
    x_cm: I32  # where checked and paid walks have brought the player
    y_cm: I32
    waypoints: U8
    waypoint_x_cm: I32  # the latest first
    waypoint_y_cm: I32
    detouring: U8  # the waypoints lie ahead: they are the rest of a way that credit did not cover


class Anchor(Table):
    anchor_x_cm: I32
    anchor_y_cm: I32
    anchor_credit_sub: I64
    anchor_pace_sub: I64
    anchor_pushed: U8  # the server put the player there, or at a wall that it has not left since
    off_course: U8  # the track was left trailing the anchor, or has met a wall since
    held_back_sub: I32  # how far hints have run on while a wall held the track back
    lunged_sub: I64  # how much of the trail is from lunges that outran a slow
    lost_since_ms: I64  # since when no way has been found from the track to its client, or 0


class Budget(Table):
    search_debt_nodes: I32
    appeal_debt_nodes: I32


class Changes(Table):
    change_number: U16
    unacked: I32
    awaits_join: U8  # its client has acknowledged no change since the actor was spawned
    changed_at_ms: I64
    placement: U8
    placed_number: U16
    placed_at_ms: I64
    placement_unsure: U8  # the client cannot acknowledge, so it may or may not have moved there
    overdue_since_ms: I64  # when it was resynced for lag; 0 once it has taken a placement


class Refusals(Table):
    corrections: I32
    violations: I32


class Tracks(Client, Clock, Speeds, Credit, Track, Anchor, Budget, Changes, Refusals):
    """A row for each actor that a client controls."""

    WIDTHS: ClassVar[dict[str, int]] = dict.fromkeys(
        ("slow_from_sub_s", "slow_number", "slow_until_ms", "slow_excused_ms"), SLOWS_MAX
    ) | dict.fromkeys(("waypoint_x_cm", "waypoint_y_cm"), WAYPOINTS_MAX)


class Exemptions(Table):
    """The solids that a player whose position is unsure may be inside or past. 0 is none."""

    WIDTHS: ClassVar[dict[str, int]] = {"solid": EXEMPTIONS_MAX}

    solid: I32
    until_ms: I64
