class_name TruestepMeshes
extends RefCounted
## Makes meshes of a chunk, a small part at a time. Vertices are metres from the chunk's origin,
## and the UV of the ground and the water runs from 0 to 1 across the chunk.

## A patch has this many tiles on a side.
const PATCH_TILES := 32
## How thick a rectangle is drawn, in metres.
const WALL_THICKNESS := 0.2

const _TILE := TruestepChunk.TILE_CM / Truestep.CM
const _SIDE := TruestepChunk.SIDE_CM / Truestep.CM
const _TILES := TruestepChunk.TILES
const _VERTICES := TruestepChunk.VERTICES
const _DECK_THICKNESS := 0.3

static var _patch_indices := PackedInt32Array()


## The terrain of the patch that starts at a tile.
static func ground(chunk: TruestepChunk, first: Vector2i) -> Mesh:
	var vertices := PackedVector3Array()
	var normals := PackedVector3Array()
	var uvs := PackedVector2Array()
	var heights := chunk.heights
	var metres := chunk.cm_per_raw / Truestep.CM
	for row: int in range(first.y, first.y + PATCH_TILES + 1):
		var back := 2 * _VERTICES if row > 0 else 0
		var on := 2 * _VERTICES if row < _TILES else 0
		var per_z := metres / _TILE / (2 if back and on else 1)
		for column: int in range(first.x, first.x + PATCH_TILES + 1):
			var at := 2 * (row * _VERTICES + column)
			var left := 2 if column > 0 else 0
			var right := 2 if column < _TILES else 0
			var per_x := metres / _TILE / (2 if left and right else 1)
			var fall_x := (heights.decode_u16(at - left) - heights.decode_u16(at + right)) * per_x
			var fall_z := (heights.decode_u16(at - back) - heights.decode_u16(at + on)) * per_z
			vertices.append(Vector3(column * _TILE, heights.decode_u16(at) * metres, row * _TILE))
			normals.append(Vector3(fall_x, 1, fall_z).normalized())
			uvs.append(Vector2(column, row) / _TILES)
	return _mesh_of(vertices, normals, uvs, _indices_of_patch())


## The water of the patch that starts at a tile; null if it has none.
static func water(chunk: TruestepChunk, first: Vector2i) -> Mesh:
	var vertices := PackedVector3Array()
	for row: int in range(first.y, first.y + PATCH_TILES):
		var at := row * _TILES + first.x
		var layers := chunk.water_layers.slice(at, at + PATCH_TILES)
		var start := 0
		for end: int in range(1, PATCH_TILES + 1):
			if end < PATCH_TILES and layers[end] == layers[start]:
				continue
			if layers[start] < chunk.water_levels.size():
				var level := chunk.water_levels[layers[start]] * chunk.cm_per_raw / Truestep.CM
				var corner := Vector3((first.x + start) * _TILE, level, row * _TILE)
				_add_quad(
					vertices, corner, Vector3((end - start) * _TILE, 0, 0), Vector3.BACK * _TILE
				)
			start = end
	return _flat_mesh_of(vertices)


## The floors whose words lie between two indices, each with a rim.
static func floors(chunk: TruestepChunk, start: int, end: int) -> Mesh:
	var vertices := PackedVector3Array()
	for at: int in range(start, mini(end, chunk.floors.size()), TruestepChunk.FLOOR_WORDS):
		var corners := PackedVector3Array()
		for corner: int in 3:
			corners.append(_vector_at(chunk.floors, at + 3 * corner, chunk.origin_cm))
		if Plane(corners[0], corners[1], corners[2]).normal.y < 0:
			corners.reverse()
		vertices.append_array(corners)
		for corner: int in 3:
			var edge := corners[corner] - corners[corner - 1]
			_add_quad(vertices, corners[corner - 1], Vector3.DOWN * _DECK_THICKNESS, edge)
	return _flat_mesh_of(vertices)


## The shapes whose words lie between two indices, as a multimesh for each form among them.
static func shapes(chunk: TruestepChunk, start: int, end: int) -> Array[MultiMesh]:
	var by_kind: Dictionary[int, Array] = {}
	for at: int in range(start, mini(end, chunk.shapes.size()), TruestepChunk.SHAPE_WORDS):
		var places: Array = by_kind.get_or_add(chunk.shapes[at], [])
		places.append(_place_of_shape(chunk, at))
	var batches: Array[MultiMesh] = []
	for kind: int in by_kind:
		var batch := MultiMesh.new()
		batch.transform_format = MultiMesh.TRANSFORM_3D
		batch.mesh = _unit_mesh(kind)
		batch.instance_count = by_kind[kind].size()
		for at: int in batch.instance_count:
			batch.set_instance_transform(at, by_kind[kind][at])
		batches.append(batch)
	return batches


static func _place_of_shape(chunk: TruestepChunk, at: int) -> Transform3D:
	var words := chunk.shapes
	var axes := Basis(
		_vector_at(words, at + 4), _vector_at(words, at + 10), _vector_at(words, at + 7)
	)
	if words[at] == TruestepChunk.Shape.RECTANGLE:
		axes.y = axes.z.cross(axes.x).normalized() * WALL_THICKNESS / 2
	if axes.determinant() < 0:
		axes.x = -axes.x
	return Transform3D(axes, _vector_at(words, at + 1, chunk.origin_cm))


## It reaches from -1 to 1 along each axis.
static func _unit_mesh(kind: int) -> Mesh:
	if kind == TruestepChunk.Shape.SPHERE:
		return preload("sphere.tres")
	if kind == TruestepChunk.Shape.CYLINDER:
		return preload("cylinder.tres")
	return preload("box.tres")


static func _vector_at(
	words: PackedInt32Array, at: int, from_cm: Vector2i = Vector2i.ZERO
) -> Vector3:
	var from := from_cm * Truestep.SUB
	return (
		Truestep.to_godot(words[at] - from.x, words[at + 1] - from.y, words[at + 2]) / Truestep.SUB
	)


static func _add_quad(vertices: PackedVector3Array, at: Vector3, a: Vector3, b: Vector3) -> void:
	vertices.append_array([at, at + a, at + a + b, at, at + a + b, at + b])


static func _indices_of_patch() -> PackedInt32Array:
	if _patch_indices.is_empty():
		for row: int in PATCH_TILES:
			for column: int in PATCH_TILES:
				var near := row * (PATCH_TILES + 1) + column
				var far := near + PATCH_TILES + 2
				_patch_indices.append_array([near, near + 1, far, near, far, far - 1])
	return _patch_indices


static func _flat_mesh_of(vertices: PackedVector3Array) -> Mesh:
	if vertices.is_empty():
		return null
	var normals := PackedVector3Array()
	var uvs := PackedVector2Array()
	for at: int in range(0, vertices.size(), 3):
		var normal := Plane(vertices[at], vertices[at + 1], vertices[at + 2]).normal
		for corner: int in range(at, at + 3):
			normals.append(normal)
			uvs.append(Vector2(vertices[corner].x, vertices[corner].z) / _SIDE)
	return _mesh_of(vertices, normals, uvs, null)


static func _mesh_of(
	vertices: PackedVector3Array,
	normals: PackedVector3Array,
	uvs: PackedVector2Array,
	indices: Variant
) -> Mesh:
	var arrays := []
	arrays.resize(Mesh.ARRAY_MAX)
	arrays[Mesh.ARRAY_VERTEX] = vertices
	arrays[Mesh.ARRAY_NORMAL] = normals
	arrays[Mesh.ARRAY_TEX_UV] = uvs
	arrays[Mesh.ARRAY_INDEX] = indices
	var mesh := ArrayMesh.new()
	mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	return mesh
