extends RefCounted
## What a body would touch at a point: the floor under its feet, and whatever is in its capsule.
##
## The feet are a point. The capsule begins a step above them, so it passes over kerbs and stairs.

const Exact := preload("exact.gd")
const Pieces := preload("pieces.gd")
const Scenery := preload("scenery.gd")
const Tuning := preload("tuning.gd")

## The floor that was last traced. Its piece is null if it is the terrain.
var floor_z := 0
var floor_piece: Pieces.Piece
var floor_walkable := false
## The way out of what was last met.
var normal := Exact.UP
## Where an unsettled body began its step. What it overlapped there lets it through.
var anchor := Vector3i.ZERO
## Set on meeting a door or a stone.
var bumped := false

var _body: TruestepBody
var _scenery: Scenery
var _tuning: Tuning


func _init(body: TruestepBody, scenery: Scenery, tuning: Tuning) -> void:
	_body = body
	_scenery = scenery
	_tuning = tuning


## Finds the highest surface at a point that is below the body's knees, or else the terrain.
func trace_floor(x: int, y: int) -> void:
	var terrain := _scenery.terrain_under(x, y)
	var rise_max := _tuning.walkable_slope * Scenery.TILE >> Exact.ONE_BITS
	floor_z = terrain.z
	floor_piece = null
	floor_walkable = terrain.x * terrain.x + terrain.y * terrain.y <= rise_max * rise_max
	if not floor_walkable:
		normal = Exact.unit(-terrain.x, -terrain.y, Scenery.TILE)
	for piece: Pieces.Piece in _scenery.pieces:
		if x < piece.low.x or x > piece.high.x or y < piece.low.y or y > piece.high.y:
			continue
		var z := Pieces.NO_HEIGHT if _is_leaving(piece) else piece.top_at(x, y)
		if floor_z <= z and z <= _body.feet.z + _tuning.legs and piece.normal.z >= _tuning.steep_z:
			floor_z = z
			floor_piece = piece
			floor_walkable = piece.normal.z >= _tuning.walkable_z
			normal = piece.normal


## Puts the body at the point that was last traced, with its weight on the floor if it is there.
func arrive(feet: Vector3i) -> void:
	_body.feet = feet
	var can_land := _body.velocity.z <= 0 or (floor_piece and floor_piece.rise != 0)
	if floor_walkable and feet.z == floor_z and can_land:
		var grip := floor_piece.grip if floor_piece else _scenery.terrain_grip(feet)
		_body.land(TruestepBody.Footing.GROUND, grip)
		_body.platform = maxi(floor_piece.owner, 0) if floor_piece else 0
	elif _body.footing == TruestepBody.Footing.GROUND:
		_body.leave_ground()


## How deep the deepest piece is in the capsule, or 0.
func capsule_depth(feet: Vector3i) -> int:
	if _scenery.pieces.size() > Scenery.PIECES_MAX:
		normal = Exact.UP
		return _tuning.radius
	var deepest := 0
	for piece: Pieces.Piece in _scenery.pieces:
		var away := _away(piece, feet)
		var depth := _tuning.radius - Exact.length(away)
		if depth > deepest and not (_body.unsettled and _overlaps(piece, anchor)):
			deepest = depth
			normal = Exact.unit(away.x, away.y, away.z)
			bumped = bumped or piece.owner == Pieces.DISC_OWNER
	return deepest


## After [method trace_floor]: how deep the feet are in a steep floor, or the capsule in anything.
func obstruction(feet: Vector3i) -> int:
	if not floor_walkable and feet.z < floor_z:
		return ((floor_z - feet.z) * normal.z >> Exact.ONE_BITS) + 1
	return capsule_depth(feet)


## As far toward a point as the grid and a reach allow, taking x first and then y.
func fence(point: Vector3i, reach: int) -> Vector3i:
	var next := Vector3i(_body.feet.x, _body.feet.y, point.z)
	for axis: int in 2:
		var from := next[axis]
		next[axis] = clampi(point[axis], from - reach, from + reach)
		if _scenery.is_closed(next.x, next.y):
			next[axis] = _scenery.cell_edge(from, next[axis])
			_body.velocity[axis] = 0
			_body.drift[axis] = 0
	return next


## A lift makes all of its move before the body begins its own, so the two may seem to touch.
func _is_leaving(piece: Pieces.Piece) -> bool:
	var airborne := _body.footing != TruestepBody.Footing.GROUND
	return piece.rise != 0 and airborne and _body.velocity.z > piece.rise


func _overlaps(piece: Pieces.Piece, feet: Vector3i) -> bool:
	return Exact.length(_away(piece, feet)) < _tuning.radius


## From a piece to the capsule's core. It is at least a radius long if they do not overlap.
func _away(piece: Pieces.Piece, feet: Vector3i) -> Vector3i:
	var radius := _tuning.radius
	var beyond := (piece.low - feet).max(feet - piece.high)
	var clear := piece.high.z <= feet.z + _tuning.legs or piece.low.z >= feet.z + _tuning.height
	if clear or maxi(beyond.x, beyond.y) >= radius:
		return Vector3i(0, 0, radius)
	var core := feet + Vector3i(0, 0, _tuning.legs + radius)
	return piece.away_from_core(core, feet.z + _tuning.height - radius)
