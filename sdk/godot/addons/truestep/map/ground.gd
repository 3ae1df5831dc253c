class_name TruestepGround
extends RefCounted
## The terrain that the client holds, and what lies at a point of it.
##
## Methods that end in [code]_at[/code] take Godot's points. Terrain that is not held blocks.

## A chunk has arrived.
signal chunk_added(chunk: TruestepChunk)
## A chunk has been dropped.
signal chunk_removed(chunk: TruestepChunk)

const _PICK_STEP := 0.5
const _PICK_HALVINGS := 8

## By column and row.
var chunks: Dictionary[Vector2i, TruestepChunk] = {}
## The side of a cell that may be blocked.
var cell_cm := 100
## The stones and doors in view, by id.
var obstacles: Dictionary[int, TruestepStatus] = {}


## Takes in a chunk that has been indexed.
func add(chunk: TruestepChunk) -> void:
	remove(chunk.key)
	chunks[chunk.key] = chunk
	chunk_added.emit(chunk)


## Drops a chunk, if it is held.
func remove(key: Vector2i) -> void:
	var chunk: TruestepChunk = chunks.get(key)
	if chunk:
		chunks.erase(key)
		chunk_removed.emit(chunk)


## The chunk that holds a point of the map; null if it is not held.
func chunk_of(point_cm: Vector2i) -> TruestepChunk:
	return chunks.get(TruestepChunk.key_at(point_cm))


## Whether the cell at a point of the map blocks.
func is_blocked(point_cm: Vector2i) -> bool:
	var chunk := chunk_of(point_cm)
	return not chunk or chunk.is_blocked(point_cm)


## The Y of the terrain or the floor there, whichever is higher; [param unknown] if it is not held.
func height_at(point: Vector3, unknown: float = -INF) -> float:
	var point_cm := Vector2(point.x, point.z) * Truestep.CM
	var chunk := chunk_of(Vector2i(point_cm.floor()))
	return chunk.height_cm(point_cm) / Truestep.CM if chunk else unknown


## The Y of the water layer there, which often runs on under dry land; -INF if there is none.
func water_height_at(point: Vector3) -> float:
	var chunk := chunk_of(Truestep.to_map(point))
	return chunk.water_cm(Truestep.to_map(point)) / Truestep.CM if chunk else -INF


## The [enum TruestepChunk.Attribute] mask there.
func attribute_at(point: Vector3) -> int:
	var chunk := chunk_of(Truestep.to_map(point))
	return chunk.attribute(Truestep.to_map(point)) if chunk else TruestepChunk.Attribute.BLOCKED


## Whether a blocked cell or a solid object is there.
func is_blocked_at(point: Vector3) -> bool:
	return TruestepCollision.is_blocked(self, Truestep.to_map(point))


## Where a line first goes under the ground, tried every half metre; else [constant Vector3.INF].
func pick(from: Vector3, to: Vector3) -> Vector3:
	var above := from
	for _step: int in ceili(from.distance_to(to) / _PICK_STEP):
		var below := above.move_toward(to, _PICK_STEP)
		if below.y <= height_at(below):
			return _surface_between(above, below)
		above = below
	return Vector3.INF


func _surface_between(above: Vector3, below: Vector3) -> Vector3:
	for _halving: int in _PICK_HALVINGS:
		var middle := (above + below) / 2
		if middle.y <= height_at(middle):
			below = middle
		else:
			above = middle
	return above
