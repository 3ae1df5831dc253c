class_name TruestepClock
extends RefCounted
## An estimate of one zone's clock, from the answers to pings.
##
## Once a stamp has been sent the estimate never jumps, since that would look like a fast clock.

## The most that the estimate gains or loses, as a part of the time that passes.
const SLEW := 0.005
## A time on the wire keeps these bits.
const STAMP_MASK := 0xffffffff

const _SAMPLES_KEPT := 8

## Set once a stamp has been sent. Until then a measurement is adopted at once.
var steady := false
## Of the latest ping, without the server's own wait; -1 until there is one.
var round_trip_ms := -1

var _offset_ms: float
var _wanted_ms: float
var _local_ms: float
var _round_trips_ms: Array[int] = []
var _offsets_ms: Array[float] = []


func _init(server_ms: int = 0, local_ms: float = 0.0) -> void:
	_offset_ms = server_ms - local_ms
	_wanted_ms = _offset_ms
	_local_ms = local_ms


## The signed difference of two 32-bit stamps.
static func stamps_apart(later: int, earlier: int) -> int:
	return (later - earlier + 0x80000000 & STAMP_MASK) - 0x80000000


## The server's time, not wrapped to 32 bits.
func now_ms(local_ms: float) -> float:
	_offset_ms = move_toward(_offset_ms, _wanted_ms, maxf(0, local_ms - _local_ms) * SLEW)
	_local_ms = maxf(_local_ms, local_ms)
	return local_ms + _offset_ms


## Takes in the fields of a Pong. The quickest recent round trip says the most about the clock.
func measure(client_ms: int, received_ms: int, sent_ms: int, local_ms: float) -> void:
	var waited_ms := stamps_apart(sent_ms, received_ms)
	round_trip_ms = maxi(0, stamps_apart(int(local_ms), client_ms) - waited_ms)
	var estimate_ms := int(now_ms(local_ms))
	var left_ms := estimate_ms + stamps_apart(sent_ms, estimate_ms)
	_round_trips_ms.push_front(round_trip_ms)
	_offsets_ms.push_front(left_ms + round_trip_ms / 2.0 - local_ms)
	if _offsets_ms.size() > _SAMPLES_KEPT:
		_round_trips_ms.pop_back()
		_offsets_ms.pop_back()
	_wanted_ms = _offsets_ms[_round_trips_ms.find(_round_trips_ms.min())]
	if not steady:
		_offset_ms = _wanted_ms
