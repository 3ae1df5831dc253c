class_name TruestepCollision
extends RefCounted
## What stands in a walker's way: blocked cells, barriers, stones and doors.
##
## These must agree with the server on whether a way is clear, so every sign is decided on
## integers. A point is a whole centimetre of the map, and stands for the middle of its square.


## Where a way is first blocked.
class Hit:
	## The part of the way that is clear.
	var fraction: float
	## Of any length. It faces the mover.
	var normal: Vector2

	func _init(clear: float, facing: Vector2) -> void:
		fraction = clear
		normal = facing


## The first thing met on a short way; null if it is clear.
static func first_hit(ground: TruestepGround, from: Vector2i, to: Vector2i) -> Hit:
	var first := _cell_hit(ground, from, to)
	for corners: Array[Vector2i] in barriers_near(ground, from.min(to), from.max(to)):
		var is_wall := corners.size() == 2
		first = _sooner(
			first, _wall_hit(corners, from, to) if is_wall else _solid_hit(corners, from, to)
		)
	for obstacle: TruestepStatus in ground.obstacles.values():
		if obstacle.is_solid():
			first = _sooner(first, _disc_hit(obstacle, from, to))
	return first


## Whether a point is in a blocked cell or inside a solid barrier.
static func is_blocked(ground: TruestepGround, point: Vector2i) -> bool:
	for corners: Array[Vector2i] in barriers_near(ground, point, point):
		var at := 0
		while at < corners.size() and _side_of_edge(corners[at - 1], corners[at], point) > 0:
			at += 1
		if at == corners.size():
			return true
	return ground.is_blocked(point)


## The corners of each barrier that may reach into a rectangle. Some may come more than once.
static func barriers_near(ground: TruestepGround, low: Vector2i, high: Vector2i) -> Array:
	var found := []
	var first := TruestepChunk.bucket_at(low)
	var last := TruestepChunk.bucket_at(high)
	for row: int in range(first.y, last.y + 1):
		for column: int in range(first.x, last.x + 1):
			var bucket := Vector2i(column, row)
			var chunk := ground.chunk_of(bucket * (1 << TruestepChunk.BUCKET_BITS))
			if chunk and bucket in chunk.barrier_buckets:
				found.append_array(chunk.barrier_buckets[bucket])
	return found


static func _sooner(first: Hit, other: Hit) -> Hit:
	return other if other and (not first or other.fraction < first.fraction) else first


static func _side_of_edge(a: Vector2i, b: Vector2i, point: Vector2i) -> int:
	return (b.x - a.x) * (2 * (point.y - a.y) + 1) - (b.y - a.y) * (2 * (point.x - a.x) + 1)


## The least and the greatest sign of the side of a way's line on which the corners lie.
static func _spread(corners: Array[Vector2i], from: Vector2i, to: Vector2i) -> Vector2i:
	var way := to - from
	var spread := Vector2i(1, -1)
	for corner: Vector2i in corners:
		var offset := corner - from
		var side := signi(way.x * (2 * offset.y - 1) - way.y * (2 * offset.x - 1))
		spread = Vector2i(mini(spread.x, side), maxi(spread.y, side))
	return spread


static func _wall_hit(ends: Array[Vector2i], from: Vector2i, to: Vector2i) -> Hit:
	var before := _side_of_edge(ends[0], ends[1], from)
	var after := _side_of_edge(ends[0], ends[1], to)
	if (before > 0) == (after > 0):
		return null
	var spread := _spread(ends, from, to)
	if spread.x > 0 or spread.y < 0:
		return null
	var normal := Vector2(ends[1] - ends[0]).orthogonal()
	return Hit.new(absf(float(before) / (after - before)), -normal if before > 0 else normal)


## A solid can be left but not entered. The last edge to be crossed is the way in.
static func _solid_hit(corners: Array[Vector2i], from: Vector2i, to: Vector2i) -> Hit:
	var fraction := -1.0
	var edge := Vector2i.ZERO
	for at: int in corners.size():
		var before := _side_of_edge(corners[at - 1], corners[at], from)
		if before > 0:
			continue
		var after := _side_of_edge(corners[at - 1], corners[at], to)
		if after <= 0:
			return null
		if float(before) / (before - after) > fraction:
			fraction = float(before) / (before - after)
			edge = corners[at] - corners[at - 1]
	if fraction < 0 or _spread(corners, from, to) != Vector2i(-1, 1):
		return null
	return Hit.new(fraction, Vector2(edge).orthogonal())


static func _disc_hit(disc: TruestepStatus, from: Vector2i, to: Vector2i) -> Hit:
	var centre := Vector2i(disc.point_cm.x, disc.point_cm.y) - from
	var way := to - from
	var squared := disc.radius_cm * disc.radius_cm
	var along := centre.x * way.x + centre.y * way.y
	if along <= 0 or centre.length_squared() < squared:
		return null
	var aside := centre.x * way.y - centre.y * way.x
	var chord_squared := squared * way.length_squared() - aside * aside
	var ends_inside := (centre - way).length_squared() < squared
	if not ends_inside and (along >= way.length_squared() or chord_squared <= 0):
		return null
	var fraction := maxf(0, (along - sqrt(maxi(chord_squared, 0))) / way.length_squared())
	return Hit.new(fraction, way * fraction - Vector2(centre))


## Visits the way's cells in order. Reaches and spans are in half centimetres.
static func _cell_hit(ground: TruestepGround, from: Vector2i, to: Vector2i) -> Hit:
	if ground.is_blocked(from):
		return Hit.new(0, from - to)
	var cell_step := (to - from).sign() * ground.cell_cm
	var span := (to - from).abs() * 2
	var reach := from % ground.cell_cm * 2 + Vector2i.ONE
	for axis: int in 2:
		if cell_step[axis] > 0:
			reach[axis] = 2 * ground.cell_cm - reach[axis]
	var point := from
	while reach.x <= span.x or reach.y <= span.y:
		var x_sooner_by := reach.y * span.x - reach.x * span.y
		var step := cell_step * Vector2i(int(x_sooner_by >= 0), int(x_sooner_by <= 0))
		var normal := _refusal(ground, point, step)
		if normal:
			return Hit.new(float(reach.x) / span.x if step.x else float(reach.y) / span.y, normal)
		point += step
		reach += step.abs() * 2
	return null


## The normal of what stops a step to the next cell, or zero. Two cells that touch leave no gap.
static func _refusal(ground: TruestepGround, point: Vector2i, step: Vector2i) -> Vector2i:
	var target := ground.is_blocked(point + step)
	if not step.x or not step.y:
		return -step if target else Vector2i.ZERO
	var beside_x := ground.is_blocked(point + Vector2i(step.x, 0))
	var beside_y := ground.is_blocked(point + Vector2i(0, step.y))
	if not target and not (beside_x and beside_y):
		return Vector2i.ZERO
	return -step if beside_x == beside_y else -step * Vector2i(int(beside_x), int(beside_y))
