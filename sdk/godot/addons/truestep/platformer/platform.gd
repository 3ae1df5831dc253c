class_name TruestepPlatform
extends RefCounted
## A moving platform: an upright box whose place depends on the beat alone.

@warning_ignore_start("integer_division")

const Exact := preload("exact.gd")

## How many integers a row of a Platforms message has.
const WORDS := 16
## Ids run from 1 to this.
const ID_MAX := 255

## Its number in the zone.
var id: int
## Half of its size along the map's axes, in 256ths of a centimetre.
var half_size: Vector3i
## As a percentage.
var grip: int

var _start_cm: Vector3i
var _route_cm: Vector3i
var _travel_ticks: int
var _pause_ticks: int
var _phase_ticks: int
var _from_beat: int
var _until_beat: int


func _init(row: Array) -> void:
	id = row[0]
	_start_cm = Vector3i(row[1], row[2], row[3])
	half_size = Vector3i(2 * row[4], 2 * row[5], row[6]) * Truestep.SUB / 2
	grip = row[7]
	_route_cm = Vector3i(row[8], row[9], row[10])
	_travel_ticks = row[11]
	_pause_ticks = maxi(row[12], 0)
	_phase_ticks = row[13]
	_from_beat = row[14]
	_until_beat = row[15]


## Whether it exists on a beat.
func is_there(beat: int) -> bool:
	return _from_beat <= beat and beat < _until_beat


## The middle of its top on a beat, in 256ths of a centimetre.
func top_at(beat: int) -> Vector3i:
	if _travel_ticks <= 0:
		return _start_cm * Truestep.SUB
	var half_period := _travel_ticks + _pause_ticks
	var phase := posmod(beat + _phase_ticks, 2 * half_period)
	var out := phase if phase < half_period else _travel_ticks + half_period - phase
	var gone := Exact.scaled(_route_cm * Truestep.SUB, clampi(out, 0, _travel_ticks), _travel_ticks)
	return _start_cm * Truestep.SUB + gone


## Whether it ever comes within a distance of a point, seen from above.
func comes_near(point_cm: Vector3i, reach_cm: int) -> bool:
	var beyond := (2 * (point_cm - _start_cm) - _route_cm).abs() - _route_cm.abs()
	beyond -= 2 * (half_size / Truestep.SUB)
	return maxi(beyond.x, beyond.y) <= 2 * reach_cm
