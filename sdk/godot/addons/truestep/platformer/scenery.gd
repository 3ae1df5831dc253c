extends RefCounted
## The terrain, and the pieces within a body's reach. Lengths are 256ths of a centimetre.
##
## Gentle terrain cannot touch the capsule while the feet are on or above it, so it makes no piece.

@warning_ignore_start("integer_division")

const Exact := preload("exact.gd")
const Pieces := preload("pieces.gd")
const Tuning := preload("tuning.gd")

const TILE := TruestepChunk.TILE_CM * Truestep.SUB
## Among more pieces than this, a body cannot move.
const PIECES_MAX := 512

const _BUCKET := Truestep.SUB << TruestepChunk.BUCKET_BITS
const _MARGIN := 4 * Truestep.SUB
const _DISC_HALF_HEIGHT := 1 << 29

var pieces: Array[Pieces.Piece] = []
## How many of the first pieces are platforms, doors and stones, which last the whole step.
var actor_pieces := 0

var _ground: TruestepGround
var _tuning: Tuning
## The box of foot positions for which the pieces are complete.
var _low := Vector3i.ONE
var _high := Vector3i.ZERO


func _init(ground: TruestepGround, tuning: Tuning) -> void:
	_ground = ground
	_tuning = tuning


## The centimetre in which a point lies.
static func cell_of(x: int, y: int) -> Vector2i:
	return Vector2i(x >> 8, y >> 8)


## Begins a step with the platforms, doors and stones within a distance of the body.
func set_stage(body: TruestepBody, platforms: Array, reach_cm: int) -> void:
	pieces.clear()
	_low = Vector3i.ONE
	_high = Vector3i.ZERO
	var point_cm := body.feet / Truestep.SUB
	for platform: TruestepPlatform in platforms:
		if platform.is_there(body.beat) and platform.comes_near(point_cm, reach_cm):
			_add_platform(platform, body.beat)
	for disc: TruestepStatus in _ground.obstacles.values():
		var apart := (disc.point_cm - point_cm).abs()
		if (
			disc.radius_cm
			and disc.is_solid()
			and maxi(apart.x, apart.y) <= disc.radius_cm + reach_cm
		):
			_add_disc(disc)
	actor_pieces = pieces.size()


## Makes the pieces complete for a move, or for as much of it as the longest probe covers.
func look_ahead(feet: Vector3i, move: Vector3i = Vector3i.ZERO) -> void:
	var end := feet + move.clampi(-Tuning.STRIDE_MAX, Tuning.STRIDE_MAX)
	if _covers(feet) and _covers(end):
		return
	var margin := Vector3i(_MARGIN, _MARGIN, 2 * _tuning.snap_max + _tuning.legs)
	_low = feet.min(end) - margin
	_high = feet.max(end) + margin
	pieces.resize(actor_pieces)
	var first := (_low - Vector3i.ONE * _tuning.radius).maxi(0)
	var last := _high + Vector3i.ONE * _tuning.radius
	for row: int in range(first.y / TILE, last.y / TILE + 1):
		for column: int in range(first.x / TILE, last.x / TILE + 1):
			_add_tile(column * TILE, row * TILE)
	for row: int in range(first.y / _BUCKET, last.y / _BUCKET + 1):
		for column: int in range(first.x / _BUCKET, last.x / _BUCKET + 1):
			_add_bucket(Vector2i(column, row))


## The terrain's rise over a tile along x and along y, and its height; all 0 where unknown.
func terrain_under(x: int, y: int) -> Vector3i:
	var chunk := _ground.chunk_of(cell_of(x, y))
	if not chunk:
		return Vector3i.ZERO
	var below := x % TILE <= y % TILE
	var near := _corner(chunk, x, y).z
	var far := _corner(chunk, x + TILE, y + TILE).z
	var side := (_corner(chunk, x, y + TILE) if below else _corner(chunk, x + TILE, y)).z
	var rise_x := far - side if below else side - near
	var rise_y := far - near - rise_x
	var height := near + Exact.divide(x % TILE * rise_x + y % TILE * rise_y, TILE)
	return Vector3i(rise_x, rise_y, height)


## Whether the grid keeps a body off a point, whatever its height.
func is_closed(x: int, y: int) -> bool:
	if _tuning.geometry_only:
		return not _ground.chunk_of(cell_of(x, y))
	return _ground.is_blocked(cell_of(x, y))


## The middle of the last centimetre of a point's cell, toward a point beyond; never back.
func cell_edge(inside: int, outside: int) -> int:
	var cell := _ground.cell_cm * Truestep.SUB
	var start := inside - posmod(inside, cell)
	if outside > inside:
		return maxi(inside, start + cell - Truestep.SUB / 2)
	return mini(inside, start + Truestep.SUB / 2) if outside < inside else inside


func terrain_grip(feet: Vector3i) -> int:
	var point := cell_of(feet.x, feet.y)
	var chunk := _ground.chunk_of(point)
	return _tuning.grips[chunk.attribute(point) if chunk else 255]


## The vertex of the terrain at or before a point.
static func _corner(chunk: TruestepChunk, x: int, y: int) -> Vector3i:
	var vertex := Vector2i(x, y) / TILE - chunk.key * TruestepChunk.TILES
	var raw := chunk.heights.decode_u16(2 * (vertex.y * TruestepChunk.VERTICES + vertex.x))
	return Vector3i(x, y, int(raw * chunk.cm_per_raw * Truestep.SUB))


func _covers(feet: Vector3i) -> bool:
	var low := _low + Vector3i(0, 0, _tuning.snap_max)
	var high := _high - Vector3i(0, 0, _tuning.legs)
	return feet.max(low) == feet and feet.min(high) == feet


func _is_within_reach(low: Vector3i, high: Vector3i) -> bool:
	var radius := _tuning.radius
	var most := _high + Vector3i(radius, radius, _tuning.height)
	return low.min(most) == low and high.max(_low - Vector3i(radius, radius, 0)) == high


func _add(piece: Pieces.Piece, low: Vector3i, high: Vector3i) -> void:
	piece.low = low
	piece.high = high
	piece.grip = _tuning.object_grip
	pieces.append(piece)


func _add_platform(platform: TruestepPlatform, beat: int) -> void:
	var box := Pieces.Box.new()
	var top := platform.top_at(beat)
	box.halves = platform.half_size
	box.centre = top - Vector3i(0, 0, box.halves.z)
	_add(box, box.centre - box.halves, box.centre + box.halves)
	box.owner = platform.id
	box.grip = platform.grip
	if _tuning.second_rules:
		box.rise = (top.z - platform.top_at(beat - 1).z) * _tuning.tick_hz


## A door or a stone is a cylinder that nobody can jump over.
func _add_disc(disc: TruestepStatus) -> void:
	var half := Vector3i(disc.radius_cm, disc.radius_cm, 0) * Truestep.SUB
	half.z = _DISC_HALF_HEIGHT
	var centre := disc.point_cm * Vector3i(Truestep.SUB, Truestep.SUB, 0)
	_add(_cylinder(centre, half.x, half.z), centre - half, centre + half)
	pieces[-1].owner = Pieces.DISC_OWNER


static func _cylinder(centre: Vector3i, radius: int, half_height: int) -> Pieces.Piece:
	var cylinder := Pieces.Cylinder.new()
	cylinder.centre = centre
	cylinder.radius = radius
	cylinder.half_height = half_height
	return cylinder


func _add_tile(x: int, y: int) -> void:
	var chunk := _ground.chunk_of(cell_of(x, y))
	if not chunk:
		return
	var near := _corner(chunk, x, y)
	var far := _corner(chunk, x + TILE, y + TILE)
	var rise_max := _tuning.clear_slope * TILE >> Exact.ONE_BITS
	for side: Vector3i in [_corner(chunk, x + TILE, y), _corner(chunk, x, y + TILE)]:
		if Vector2i(side.z - near.z, far.z - side.z).length_squared() > rise_max * rise_max:
			_add_triangle(near, side, far)


## An object that reaches into two buckets is added twice, which changes no answer.
func _add_bucket(bucket: Vector2i) -> void:
	var chunk := _ground.chunk_of(bucket * (1 << TruestepChunk.BUCKET_BITS))
	if not chunk:
		return
	var floors := chunk.floors
	for at: int in chunk.floor_buckets.get(bucket, []):
		_add_triangle(_vector(floors, at), _vector(floors, at + 3), _vector(floors, at + 6))
	for at: int in chunk.shape_buckets.get(bucket, []):
		_add_shape(chunk.shapes, at)


static func _vector(words: PackedInt32Array, at: int) -> Vector3i:
	return Vector3i(words[at], words[at + 1], words[at + 2])


func _add_triangle(a: Vector3i, b: Vector3i, c: Vector3i) -> void:
	var low := a.min(b).min(c)
	var high := a.max(b).max(c)
	if not _is_within_reach(low, high):
		return
	var normal := Exact.cross(b - a, c - a)
	if normal.count(0) < 3:
		var side := -1 if normal[2] < 0 else 1
		var triangle := Pieces.Triangle.new()
		triangle.corners.assign([a, b, c] if side > 0 else [a, c, b])
		triangle.normal = Exact.unit(side * normal[0], side * normal[1], side * normal[2])
		_add(triangle, low, high)


func _add_shape(words: PackedInt32Array, at: int) -> void:
	var centre := _vector(words, at + 1)
	var axes: Array[Vector3i] = [
		_vector(words, at + 4), _vector(words, at + 7), _vector(words, at + 10)
	]
	var half := axes[0].abs() + axes[1].abs() + axes[2].abs() + Vector3i.ONE * Pieces.PLANE_HALF
	if _is_within_reach(centre - half, centre + half):
		_add(_shape(words[at], centre, axes), centre - half, centre + half)


static func _shape(kind: int, centre: Vector3i, axes: Array[Vector3i]) -> Pieces.Piece:
	if kind == TruestepChunk.Shape.CYLINDER:
		return _cylinder(centre, absi(axes[0].x), absi(axes[2].z))
	if kind == TruestepChunk.Shape.SPHERE:
		var sphere := Pieces.Sphere.new()
		sphere.centre = centre
		sphere.radius = absi(axes[0].x)
		return sphere
	var box := Pieces.Box.new()
	box.centre = centre
	box.span(axes)
	return box
