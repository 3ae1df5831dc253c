"""What is wrong with a client's stamps, by comparing them with its packets' arrivals.

Lag only ever delays a packet, so a clock is read from the quickest packets of each period.
"""

import itertools
from collections.abc import Sequence

from .conduct import Advice, Conduct, Packet, advise, stamp_difference_ms

LAG_MS_MAX = 2_000
"""A clock must be out by more than this, since lag could explain less."""
_PACKETS_MIN = 8
_SPAN_MS_MIN = 3_000
_PERIODS = 4
_DRIFT_MIN = 0.0075
"""The protocol lets a client adjust its clock by 0.5%."""
_BACK_MS_MAX = 250
_FIX = (
    "Set time_ms to Joined's time_ms plus the milliseconds since then, by a monotonic clock,"
    " and adjust it by at most 0.5%."
)


def fault_in(conduct: Conduct) -> Advice | None:
    """The one fault that best explains its stamps."""
    packets = conduct.packets
    if len(packets) < _PACKETS_MIN or _span_ms(packets) < _SPAN_MS_MIN:
        return None
    late_ms = lateness_ms(packets)
    return _frozen(packets) or _unit(packets) or _rate(packets, late_ms) or _jumps(packets, late_ms)


def lateness_ms(packets: Sequence[Packet]) -> list[int]:
    """How much longer than the first each packet took, if its stamp is true."""
    steps = (
        _span_ms((first, then)) - stamp_difference_ms(then.stamp_ms, first.stamp_ms)
        for first, then in itertools.pairwise(packets)
    )
    return list(itertools.accumulate(steps, initial=0))


def offset_of(conduct: Conduct) -> Advice | None:
    packets = conduct.packets
    if not conduct.on_server_clock or len(packets) < _PACKETS_MIN:
        return None
    ages_ms = (stamp_difference_ms(each.spot.arrival_ms, each.stamp_ms) for each in packets)
    age_ms = min(ages_ms, key=abs)
    if abs(age_ms) <= LAG_MS_MAX or _span_ms(packets) < _SPAN_MS_MIN:
        return None
    what = (
        f"Its clock is not the server's, but {abs(age_ms) / 1000:,.1f} s"
        f" {'behind' if age_ms > 0 else 'ahead'}. That is no violation, but the server cannot"
        " tell how old its packets are, so others see it late."
    )
    return advise("clock_offset", packets, what, _FIX)


def _span_ms(packets: Sequence[Packet]) -> int:
    return packets[-1].spot.arrival_ms - packets[0].spot.arrival_ms


def _frozen(packets: Sequence[Packet]) -> Advice | None:
    for stamp_ms, group in itertools.groupby(packets, lambda packet: packet.stamp_ms):
        run = list(group)
        if len(run) >= _PACKETS_MIN and _span_ms(run) >= _SPAN_MS_MIN:
            what = f"Its clock stands still: time_ms was {stamp_ms} for {_span_ms(run):,} ms."
            return advise("clock_frozen", run[1:], what, _FIX)
    return None


def _unit(packets: Sequence[Packet]) -> Advice | None:
    span_ms = _span_ms(packets)
    counted = span_ms - lateness_ms(packets)[-1]
    pairs = itertools.pairwise(packets)
    longest = max(stamp_difference_ms(then.stamp_ms, first.stamp_ms) for first, then in pairs)
    for unit, per_ms in (("seconds", 0.001), ("microseconds", 1_000)):
        if 0.5 < counted / span_ms / per_ms < 2 and longest < 0.9 * counted:  # or it is one jump
            what = f"Its clock counts {unit}: time_ms rose by {counted:,} in {span_ms:,} ms."
            return advise("clock_unit", packets[1:], what, _FIX)
    return None


def _rate(packets: Sequence[Packet], late_ms: Sequence[int]) -> Advice | None:
    """A wrong rate gains or loses evenly, which neither a stall nor a jump does."""
    start_ms, span_ms = packets[0].spot.arrival_ms, _span_ms(packets) + 1
    periods = itertools.groupby(
        zip(late_ms, (packet.spot.arrival_ms for packet in packets), strict=True),
        lambda pair: (pair[1] - start_ms) * _PERIODS // span_ms,
    )
    quickest = [min(period) for _, period in periods]
    if len(quickest) < _PERIODS or abs(quickest[-1][0] - quickest[0][0]) <= LAG_MS_MAX:
        return None
    gain = (quickest[0][0] - quickest[-1][0]) / (quickest[-1][1] - quickest[0][1])
    gains = ((a[0] - b[0]) / (b[1] - a[1]) for a, b in itertools.pairwise(quickest))
    if abs(gain) < _DRIFT_MIN or not all(0.6 < each / gain < 1.6 for each in gains):
        return None
    pace = "fast" if gain > 0 else "slow"
    what = f"Its clock runs {abs(gain):.1%} {pace}: it counts {1000 * (1 + gain):,.0f} ms a second."
    out = [packet for packet, ms in zip(packets, late_ms, strict=True) if abs(ms) > LAG_MS_MAX]
    return advise(f"clock_{pace}", out or packets, what, _FIX)


def _jumps(packets: Sequence[Packet], late_ms: Sequence[int]) -> Advice | None:
    jumps: list[tuple[Packet, int]] = []
    least_ms, start_ms = 0, packets[0].spot.arrival_ms
    for at, (first, then) in enumerate(itertools.pairwise(packets), 1):
        advance_ms = stamp_difference_ms(then.stamp_ms, first.stamp_ms)
        # The first packets may all have been held up by one stall.
        has_baseline = first.spot.arrival_ms - start_ms >= LAG_MS_MAX
        if advance_ms < -_BACK_MS_MAX or (has_baseline and late_ms[at] < least_ms - LAG_MS_MAX):
            jumps.append((then, late_ms[at - 1] - late_ms[at]))
            least_ms = late_ms[at]
        least_ms = min(least_ms, late_ms[at])
    if not jumps:
        return None
    size_ms = jumps[0][1]
    what = f"Its clock jumped {abs(size_ms):,} ms {'ahead' if size_ms > 0 else 'back'}."
    return advise("clock_jumps", [packet for packet, _ in jumps], what, _FIX)
