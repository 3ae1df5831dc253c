"""Which member runs which zone, as pure changes to a roster.

Anyone may place a zone that has no owner. A zone leaves its owner only by the owner's own write,
made after closing it, or with the owner's lease.
"""

import collections
import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from ...server.interzone.instances import Charter, is_instance
from .records import Member, Roster


def with_member(roster: Roster, member: str, details: Member) -> Roster:
    return replace(roster, members=roster.members | {member: details})


def without_members(roster: Roster, ended: Collection[str]) -> Roster:
    members = {member: details for member, details in roster.members.items() if member not in ended}
    zones = {zone: owner for zone, owner in roster.zones.items() if owner in members}
    return replace(roster, members=members, zones=zones)


def without_zones(roster: Roster, member: str, zones: Collection[str]) -> Roster:
    kept = {z: owner for z, owner in roster.zones.items() if owner != member or z not in zones}
    return replace(roster, zones=kept)


def with_instance(roster: Roster, name: str, charter: Charter) -> Roster:
    if name in roster.instances or name in roster.closed:  # an earlier try got through
        return roster
    return replace(roster, instances=roster.instances | {name: charter})


def with_amended(roster: Roster, name: str, changes: Mapping[str, Any]) -> Roster:
    if name not in roster.instances:
        return roster
    amended = replace(roster.instances[name], **changes)
    return replace(roster, instances=roster.instances | {name: amended})


def with_closed(roster: Roster, name: str, member: str) -> Roster:
    return replace(
        roster,
        instances={other: charter for other, charter in roster.instances.items() if other != name},
        zones={zone: owner for zone, owner in roster.zones.items() if zone != name},
        closed=roster.closed | {name: member},
    )


def without_closed(roster: Roster, names: Collection[str]) -> Roster:
    return replace(roster, closed={n: by for n, by in roster.closed.items() if n not in names})


def _lasting_counts(roster: Roster) -> collections.Counter[str]:
    """Instances come and go, so no other zone is placed or moved for their sake."""
    return collections.Counter(by for zone, by in roster.zones.items() if not is_instance(zone))


def offered_zones(roster: Roster) -> list[str]:
    """Those that the fewest members offer come first, since they have the least choice."""
    offers = collections.Counter(z for details in roster.members.values() for z in details.offers)
    return sorted(offers, key=offers.__getitem__)


def _takers(roster: Roster, zone: str, late: Collection[str]) -> list[str]:
    members = roster.members.items()
    return [member for member, details in members if details.takes(zone) and member not in late]


def with_zones_placed(
    roster: Roster, late: Collection[str], loads: Mapping[str, int] | None = None
) -> Roster:
    """Give each free zone to the member that offers it and runs the fewest.

    Where the members' ``loads`` are measured, those count first, and one that has none yet gets
    no zone.
    """
    loads = dict.fromkeys(roster.members, 0) if loads is None else loads
    late = {*late, *(roster.members.keys() - loads.keys())}
    roster = _with_placed(roster, offered_zones(roster), _lasting_counts(roster), late, loads)
    counts = collections.Counter(roster.zones.values())
    return _with_placed(roster, roster.instances, counts, late, loads)


def _with_placed(
    roster: Roster,
    names: Iterable[str],
    counts: collections.Counter[str],
    late: Collection[str],
    loads: Mapping[str, int],
) -> Roster:
    zones = dict(roster.zones)
    for zone in names:
        if zone not in zones and (takers := _takers(roster, zone, late)):
            zones[zone] = owner = min(takers, key=lambda each: (loads[each], counts[each]))
            counts[owner] += 1
    return replace(roster, zones=zones)


def zone_to_spare(
    roster: Roster, member: str, candidates: Iterable[str], late: Collection[str]
) -> str | None:
    """The first of a member's zones that another, with at least two fewer, could run."""
    counts = _lasting_counts(roster)
    for zone in itertools.filterfalse(is_instance, candidates):
        if any(counts[taker] + 1 < counts[member] for taker in _takers(roster, zone, late)):
            return zone
    return None
