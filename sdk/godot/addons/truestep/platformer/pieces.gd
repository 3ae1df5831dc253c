extends RefCounted
## The convex solids that a body meets. Lengths are 256ths of a centimetre.

@warning_ignore_start("integer_division")

const Exact := preload("exact.gd")

## The height of a piece where it is not.
const NO_HEIGHT := -(1 << 60)
## Any owner above these is a platform's id.
const MAP_OWNER := 0
const DISC_OWNER := -1
## A rectangle is a box of twice this thickness.
const PLANE_HALF := 4

const _SECANTS := 4
const _LEVEL := 2

@abstract class Piece:
	## The corners of its bounding box.
	var low: Vector3i
	var high: Vector3i
	var owner := MAP_OWNER
	var grip := 0
	## A platform's vertical speed.
	var rise := 0
	## Its normal where [method top_at] last met it.
	var normal := Exact.UP

	## The vector to a point from the piece's nearest; zero from inside it.
	@abstract func away_from(point: Vector3i) -> Vector3i

	## Where a ray from above meets it.
	@abstract func top_at(x: int, y: int) -> int

	## The shortest vector to an upright segment. It is at an end, or else level, and found by secants.
	func away_from_core(point: Vector3i, high_z: int) -> Vector3i:
		var low_z := point.z
		var below := 0
		var above := 0
		var away := Vector3i.ZERO
		for attempt: int in 2 + _SECANTS:
			away = away_from(point)
			if absi(away.z) <= _LEVEL or attempt == (0 if away.z > 0 else 1):
				break
			if away.z < 0:
				low_z = point.z
				below = -away.z
			else:
				high_z = point.z
				above = away.z
			point.z = low_z + Exact.divide((high_z - low_z) * below, below + above)
		return away


## Its corners run counterclockwise about its normal, which points up.
class Triangle:
	extends Piece

	var corners: Array[Vector3i]

	func away_from(point: Vector3i) -> Vector3i:
		var start := corners[2]
		var height := -Exact.dot(point - start, normal) >> Exact.ONE_BITS
		var best := point - Exact.moved(point, normal, height)
		var best_squared := -NO_HEIGHT
		for end: Vector3i in corners:
			if Exact.dot(_inward(end - start), point - start) < 0:
				var apart := point - _nearest_on_edge(start, end - start, point)
				if Exact.dot(apart, apart) < best_squared:
					best = apart
					best_squared = Exact.dot(apart, apart)
			start = end
		return best

	func top_at(x: int, y: int) -> int:
		var start := corners[2]
		for end: Vector3i in corners:
			if (end.x - start.x) * (y - start.y) < (end.y - start.y) * (x - start.x):
				return NO_HEIGHT
			start = end
		var fall := normal.x * (x - start.x) + normal.y * (y - start.y)
		return start.z - Exact.divide(fall, maxi(normal.z, 1))

	func _inward(edge: Vector3i) -> Vector3i:
		var parts := Exact.cross(normal, edge)
		var inward := Vector3i.ZERO
		for axis: int in 3:
			inward[axis] = parts[axis] + Exact.ONE / 2 >> Exact.ONE_BITS
		return inward

	static func _nearest_on_edge(start: Vector3i, edge: Vector3i, point: Vector3i) -> Vector3i:
		var squared := maxi(Exact.dot(edge, edge), 1)
		var along := clampi(Exact.dot(point - start, edge), 0, squared)
		if squared < Exact.ONE * Exact.ONE:
			return Exact.moved(start, edge, along * Exact.ONE / squared)
		return Exact.moved(start, edge, along / (squared >> Exact.ONE_BITS))


## None of its axes points down.
class Box:
	extends Piece

	var centre: Vector3i
	var axes: Array[Vector3i] = [Vector3i(Exact.ONE, 0, 0), Vector3i(0, Exact.ONE, 0), Exact.UP]
	var halves: Vector3i

	## Takes three half axes. One may have no length, as a rectangle's third has not.
	func span(half_axes: Array[Vector3i]) -> void:
		for side: int in 3:
			var half := half_axes[side]
			var way := PackedInt64Array([half.x, half.y, half.z])
			if not half:
				way = Exact.cross(half_axes[(side + 1) % 3], half_axes[(side + 2) % 3])
			var axis := Exact.unit(way[0], way[1], way[2])
			axes[side] = axis if axis.z >= 0 else -axis
			halves[side] = maxi(Exact.dot(half, axis) >> Exact.ONE_BITS, PLANE_HALF)

	func away_from(point: Vector3i) -> Vector3i:
		var away := Vector3i.ZERO
		for side: int in 3:
			var along := Exact.dot(point - centre, axes[side]) >> Exact.ONE_BITS
			away = Exact.moved(away, axes[side], along - clampi(along, -halves[side], halves[side]))
		return away

	func top_at(x: int, y: int) -> int:
		var bottom := NO_HEIGHT
		var top := -NO_HEIGHT
		for side: int in 3:
			var axis := axes[side]
			var half := halves[side] * Exact.ONE
			var along := (x - centre.x) * axis.x + (y - centre.y) * axis.y
			if axis.z != 0:
				bottom = maxi(bottom, Exact.divide(-half - along, axis.z))
				if Exact.divide(half - along, axis.z) < top:
					top = Exact.divide(half - along, axis.z)
					normal = axis
			elif absi(along) > half:
				return NO_HEIGHT
		return centre.z + top if bottom <= top else NO_HEIGHT


class Sphere:
	extends Piece

	var centre: Vector3i
	var radius: int

	func away_from(point: Vector3i) -> Vector3i:
		var size := maxi(Exact.length(point - centre), 1)
		return Exact.scaled(point - centre, maxi(size - radius, 0), size)

	func top_at(x: int, y: int) -> int:
		var squared := radius * radius - Vector2i(x - centre.x, y - centre.y).length_squared()
		if squared < 0:
			return NO_HEIGHT
		normal = Exact.unit(x - centre.x, y - centre.y, Exact.root(squared))
		return centre.z + Exact.root(squared)


## It stands upright.
class Cylinder:
	extends Piece

	var centre: Vector3i
	var radius: int
	var half_height: int

	func away_from(point: Vector3i) -> Vector3i:
		var offset := point - centre
		var size := maxi(Exact.across(offset), 1)
		var away := Exact.scaled(offset, maxi(size - radius, 0), size)
		away.z = offset.z - clampi(offset.z, -half_height, half_height)
		return away

	func top_at(x: int, y: int) -> int:
		var squared := Vector2i(x - centre.x, y - centre.y).length_squared()
		return centre.z + half_height if squared <= radius * radius else NO_HEIGHT
