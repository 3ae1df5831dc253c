class_name TruestepChunk
extends RefCounted
## One square of terrain, 256 m on a side. Points are the map's, in centimetres.
##
## [method read] takes the bytes, and [method index_some] then sorts the objects into
## buckets, a few at a time, so that no frame takes long.

@warning_ignore_start("integer_division")

## The bits of a cell's attribute.
enum Attribute { BLOCKED = 1, WATER = 2, SAFE = 4 }
## The first word of a shape.
enum Shape { RECTANGLE, SPHERE, CYLINDER, BOX }

## A chunk's side.
const SIDE_CM := 25600
## The distance between two heights.
const TILE_CM := 200
## Tiles along a side.
const TILES := 128
## Heights along a side.
const VERTICES := TILES + 1
## In [member water_layers], a dry tile.
const NO_WATER := 255
## How many of [member floors] make one triangle.
const FLOOR_WORDS := 9
## How many of [member shapes] make one shape.
const SHAPE_WORDS := 13
## A bucket's side is two to this power, in centimetres.
const BUCKET_BITS := 10

const _MAGIC := 0x48435354
const _HEADER_BYTES := 32
const _CORNERS_MAX := 32

## Its column and row.
var key: Vector2i
## Its corner of least x and y.
var origin_cm: Vector2i
## The side of a cell.
var cell_cm: int
## Cells along a side.
var cells: int
## The scale of [member heights] and [member water_levels].
var cm_per_raw: float
## A little-endian 16-bit raw height for each vertex, row by row.
var heights: PackedByteArray
## An [enum Attribute] mask for each cell, row by row.
var attributes: PackedByteArray
## For each tile, an index into [member water_levels] or [constant NO_WATER].
var water_layers: PackedByteArray
## In raw units.
var water_levels: PackedInt32Array
## Triangles: x, y and z of three corners, in 256ths of a centimetre.
var floors: PackedInt32Array
## A [enum Shape], then the centre and three half axes, in 256ths of a centimetre.
var shapes: PackedInt32Array
## A count of corners, then x and y of each. Two make a wall, and more a convex solid.
var barriers: PackedInt32Array
## Where the floors that reach into each bucket start in [member floors].
var floor_buckets: Dictionary[Vector2i, Array] = {}
## The same for [member shapes].
var shape_buckets: Dictionary[Vector2i, Array] = {}
## The corners of the barriers that reach into each bucket, as arrays of [Vector2i].
var barrier_buckets: Dictionary[Vector2i, Array] = {}
## What is wrong with its bytes; empty if nothing is.
var fault := ""

var _next_floor := 0
var _next_shape := 0
var _next_barrier := 0


## The column and row of the chunk that holds a point.
static func key_at(point: Vector2i) -> Vector2i:
	return Vector2i(floori(float(point.x) / SIDE_CM), floori(float(point.y) / SIDE_CM))


## The bucket that holds a point.
static func bucket_at(point: Vector2i) -> Vector2i:
	return Vector2i(point.x >> BUCKET_BITS, point.y >> BUCKET_BITS)


## Takes a chunk's uncompressed bytes. False if they have a [member fault].
func read(blob: PackedByteArray) -> bool:
	if blob.size() < _HEADER_BYTES or blob.decode_u32(0) != _MAGIC or blob.decode_u16(4) != 1:
		return _refuse("is not a chunk of version 1")
	key = Vector2i(blob.decode_u16(6), blob.decode_u16(8))
	origin_cm = key * SIDE_CM
	cell_cm = blob.decode_u16(10)
	cm_per_raw = blob.decode_u32(12) / float(1 << 24)
	if cell_cm not in [50, 100]:
		return _refuse("has cells of %d cm" % cell_cm)
	cells = 512 if cell_cm == 50 else 256
	var ends: Array[int] = [_HEADER_BYTES]
	for count_at: int in [16, 20, 24, 28]:
		ends.append(ends[-1] + 4 * blob.decode_u32(count_at))
	for size: int in [2 * VERTICES * VERTICES, cells * cells, TILES * TILES]:
		ends.append(ends[-1] + size)
	if ends[-1] != blob.size():
		return _refuse("has %d bytes where its header needs %d" % [blob.size(), ends[-1]])
	water_levels = blob.slice(ends[0], ends[1]).to_int32_array()
	floors = blob.slice(ends[1], ends[2]).to_int32_array()
	shapes = blob.slice(ends[2], ends[3]).to_int32_array()
	barriers = blob.slice(ends[3], ends[4]).to_int32_array()
	heights = blob.slice(ends[4], ends[5])
	attributes = blob.slice(ends[5], ends[6])
	water_layers = blob.slice(ends[6], ends[7])
	if floors.size() % FLOOR_WORDS or shapes.size() % SHAPE_WORDS:
		return _refuse("has a floor or a shape that is cut short")
	return true


## Indexes until a time on [method Truestep.local_ms]. True when it is done, or has a fault.
func index_some(until_ms: float = INF) -> bool:
	while not fault:
		if _next_floor < floors.size():
			_index_floor()
		elif _next_shape < shapes.size():
			_index_shape()
		elif _next_barrier < barriers.size():
			_index_barrier()
		else:
			break
		if Truestep.local_ms() > until_ms:
			return false
	return true


## The [enum Attribute] mask at a point of this chunk.
func attribute(point: Vector2i) -> int:
	var cell := (point - origin_cm) / cell_cm
	return attributes[cell.y * cells + cell.x]


## Whether the cell at a point of this chunk blocks.
func is_blocked(point: Vector2i) -> bool:
	var bits := attribute(point)
	return bits & Attribute.BLOCKED or (cell_cm == 50 and bits & 0xc0 == 0x80)


## The height of the bare terrain at a point of this chunk.
func terrain_cm(point: Vector2) -> float:
	var within := (point - Vector2(origin_cm)) / TILE_CM
	var tile := Vector2i(within).clampi(0, TILES - 1)
	within -= Vector2(tile)
	var at := 2 * (tile.y * VERTICES + tile.x)
	var near := heights.decode_u16(at)
	var far := heights.decode_u16(at + 2 * VERTICES + 2)
	var side := heights.decode_u16(at + (2 * VERTICES if within.x <= within.y else 2))
	var rise := maxf(within.x, within.y) * (side - near) + minf(within.x, within.y) * (far - side)
	return (near + rise) * cm_per_raw


## The height of the ground at a point of this chunk: the highest of the terrain and the floors.
func height_cm(point: Vector2) -> float:
	var top := terrain_cm(point)
	var bucket := bucket_at(Vector2i(point))
	if bucket in floor_buckets:
		for at: int in floor_buckets[bucket]:
			top = maxf(top, floor_cm(at, point))
	return top


## The height over a point of the floor that starts at a word, edges included; else -INF.
func floor_cm(at: int, point: Vector2) -> float:
	var px := point.x * Truestep.SUB - floors[at]
	var py := point.y * Truestep.SUB - floors[at + 1]
	var ax := floors[at + 3] - floors[at]
	var ay := floors[at + 4] - floors[at + 1]
	var bx := floors[at + 6] - floors[at]
	var by := floors[at + 7] - floors[at + 1]
	var area := ax * by - ay * bx
	var to_a := (px * by - py * bx) * signi(area)
	var to_b := (ax * py - ay * px) * signi(area)
	if area == 0 or to_a < 0 or to_b < 0 or to_a + to_b > absi(area):
		return -INF
	var rise := to_a * (floors[at + 5] - floors[at + 2]) + to_b * (floors[at + 8] - floors[at + 2])
	return (floors[at + 2] + rise / absi(area)) / Truestep.SUB


## The height of the water layer at a point of this chunk, even if under the ground; else -INF.
func water_cm(point: Vector2i) -> float:
	var tile := (point - origin_cm) / TILE_CM
	var layer := water_layers[tile.y * TILES + tile.x]
	return water_levels[layer] * cm_per_raw if layer < water_levels.size() else -INF


func _refuse(why: String) -> bool:
	fault = why
	return false


func _index_floor() -> void:
	var corners: Array[Vector2i] = []
	for at: int in range(_next_floor, _next_floor + FLOOR_WORDS, 3):
		corners.append(Vector2i(floors[at], floors[at + 1]) / Truestep.SUB)
	_file(floor_buckets, corners, _next_floor)
	_next_floor += FLOOR_WORDS


func _index_shape() -> void:
	var centre := Vector2i(shapes[_next_shape + 1], shapes[_next_shape + 2])
	var half := Vector2i.ZERO
	for at: int in range(_next_shape + 4, _next_shape + SHAPE_WORDS, 3):
		half += Vector2i(shapes[at], shapes[at + 1]).abs()
	var corners: Array[Vector2i] = [(centre - half) / Truestep.SUB, (centre + half) / Truestep.SUB]
	_file(shape_buckets, corners, _next_shape)
	_next_shape += SHAPE_WORDS


func _index_barrier() -> void:
	var count := barriers[_next_barrier]
	var end := _next_barrier + 1 + 2 * count
	if count < 2 or count > _CORNERS_MAX or end > barriers.size():
		_refuse("has a malformed barrier")
		return
	var corners: Array[Vector2i] = []
	for at: int in range(_next_barrier + 1, end, 2):
		corners.append(Vector2i(barriers[at], barriers[at + 1]))
	_file(barrier_buckets, corners, corners)
	_next_barrier = end


func _file(buckets: Dictionary[Vector2i, Array], corners: Array[Vector2i], item: Variant) -> void:
	var low := corners[0]
	var high := low
	for corner: Vector2i in corners:
		low = low.min(corner)
		high = high.max(corner)
	low = bucket_at((low - Vector2i.ONE).max(origin_cm))
	high = bucket_at((high + Vector2i.ONE).min(origin_cm + Vector2i.ONE * (SIDE_CM - 1)))
	for row: int in range(low.y, high.y + 1):
		for column: int in range(low.x, high.x + 1):
			var items: Array = buckets.get_or_add(Vector2i(column, row), [])
			items.append(item)
