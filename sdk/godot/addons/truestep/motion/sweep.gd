class_name TruestepSweep
extends RefCounted
## Moving by a step and sliding along walls, as the server does.
##
## Points count 256ths of a centimetre, which a [Vector2] could not hold across a map, and legs
## count centimetres. Every leg taken is clear between the whole centimetres at its ends.

## A slide that makes less than one part in this of its step has been stopped.
const SLOWEST_SLIDE := 8.0

const _SLIDES_MAX := 2
const _BACK_OFFS_CM: Array[float] = [0.5, 2.0, 8.0, 32.0]
const _STAND_OFF_CM := 1.5
const _LIP_CM := 6.0
const _PAST_LIP_CM := 8.0
const _BACK_FROM_LIP_CM := 2.0
const _OPEN_CM := 40.0


## The centimetre that holds a point.
static func whole(point: Vector2i) -> Vector2i:
	return Vector2i(point.x >> 8, point.y >> 8)


## The point in the middle of a centimetre.
static func middle_of(point_cm: Vector2i) -> Vector2i:
	return point_cm * Truestep.SUB + Vector2i(128, 128)


## The leg from one point to another.
static func leg_between(from: Vector2i, to: Vector2i) -> Vector2:
	return Vector2(to - from) / Truestep.SUB


## The end of each leg of a step. There is more than one if it has touched anything.
static func slide(ground: TruestepGround, start: Vector2i, step: Vector2) -> Array[Vector2i]:
	var points: Array[Vector2i] = []
	var point := start
	var leg := step
	for _slide: int in _SLIDES_MAX + 1:
		var hit := _hit_of(ground, point, leg)
		if not hit:
			point = _end_of(point, leg)
			break
		var part := _until_contact(ground, point, leg, hit.fraction)
		point = _end_of(point, part)
		points.append(point)
		leg = _along_wall(leg - part, hit.normal)
		if leg.dot(step) <= 0:  # A corner: sliding on would turn the walker back.
			break
	points.append(point)
	return points


## The ends of the two legs that take a slide round a lip on its wall; none if no lip stopped it.
static func round_lip(ground: TruestepGround, start: Vector2i, way: Vector2) -> Array[Vector2i]:
	var first := _hit_of(ground, start, way.normalized() * _PAST_LIP_CM)
	if not first:
		return []
	var second := _hit_of(ground, start, _along_wall(way, first.normal).normalized() * _PAST_LIP_CM)
	if not second or first.normal == second.normal:
		return []
	for normal: Vector2 in [first.normal.normalized(), second.normal.normalized()]:
		var along := way.dot(normal.orthogonal())
		if absf(along) < maxf(way.length() / SLOWEST_SLIDE, _OPEN_CM):
			continue
		var onward := normal.orthogonal() * signf(along)
		var out := normal * _LIP_CM - onward * _BACK_FROM_LIP_CM
		var aside := _end_of(start, out)
		if _hit_of(ground, start, out) or _hit_of(ground, aside, onward * _OPEN_CM):
			continue
		if not _hit_of(ground, aside, onward * _PAST_LIP_CM):
			return [aside, _end_of(aside, onward * _PAST_LIP_CM)]
	return []


static func _end_of(start: Vector2i, leg: Vector2) -> Vector2i:
	return start + Vector2i(leg * Truestep.SUB)


static func _hit_of(ground: TruestepGround, start: Vector2i, leg: Vector2) -> TruestepCollision.Hit:
	return TruestepCollision.first_hit(ground, whole(start), whole(_end_of(start, leg)))


## The part of a refused leg that can be walked.
static func _until_contact(
	ground: TruestepGround, start: Vector2i, leg: Vector2, fraction: float
) -> Vector2:
	for back_cm: float in _BACK_OFFS_CM:
		var clear_cm := fraction * leg.length() - back_cm
		if clear_cm > 0 and not _hit_of(ground, start, leg.limit_length(clear_cm)):
			return leg.limit_length(clear_cm)
	return Vector2.ZERO


## What is left of a leg once its part into a wall is taken out. It is never longer.
static func _along_wall(leg: Vector2, normal: Vector2) -> Vector2:
	var unit := normal.normalized()
	# Whole centimetres zigzag across a slanted wall, so lean a little away from it.
	var into := leg.dot(unit) - (_STAND_OFF_CM if normal.x and normal.y else 0.0)
	return (leg - unit * into).limit_length(leg.length())
