import collections

from hypothesis import given
from hypothesis import strategies as st

from truestep.node.cluster import placement
from truestep.node.cluster.records import Member, Roster


def roster_of(zones=None, **offers):
    members = {name: Member(host="", port=1, offers=tuple(each)) for name, each in offers.items()}
    return Roster(members=members, zones=zones or {})


def test_a_zone_that_only_one_node_offers_is_placed_first():
    placed = placement.with_zones_placed(roster_of(one="ab", two="a"), late=())
    assert placed.zones == {"b": "one", "a": "two"}


def test_a_late_member_keeps_its_zones_but_gets_no_more():
    roster = roster_of({"a": "one"}, one="abcd", two="abc")
    placed = placement.with_zones_placed(roster, late={"one"})
    assert placed.zones == {"a": "one", "b": "two", "c": "two"}


def test_only_its_owner_can_give_a_zone_away():
    roster = roster_of({"a": "one"}, one="a", two="a")
    assert placement.without_zones(roster, "two", {"a"}) == roster
    assert placement.without_zones(roster, "one", {"a"}).zones == {}
    assert placement.without_members(roster, {"one"}).zones == {}


@given(st.lists(st.sets(st.sampled_from("abcdefgh")), min_size=1, max_size=5))
def test_rebalancing_comes_to_rest_with_every_offered_zone_placed(offers):
    roster = Roster()
    for number, zones in enumerate(offers):
        details = Member(host="", port=1, offers=tuple(sorted(zones)))
        roster = placement.with_zones_placed(
            placement.with_member(roster, str(number), details), ()
        )
    for _ in range(32):
        owned = collections.defaultdict(list)
        for zone, owner in roster.zones.items():
            assert zone in roster.members[owner].offers
            owned[owner].append(zone)
        gifts = [(m, placement.zone_to_spare(roster, m, zones, ())) for m, zones in owned.items()]
        if not (gifts := [(member, {zone}) for member, zone in gifts if zone]):
            break
        roster = placement.with_zones_placed(placement.without_zones(roster, *gifts[0]), ())
    assert not gifts
    assert roster.zones.keys() == set().union(*offers)
