class_name TruestepTerrain
extends Node3D
## Draws the terrain that the server streams: ground, water, floors and obstacles.
##
## It builds a little in each frame, nearest first, and uses no thread. It is only a picture: the
## player collides without it, so leave it out if you draw the level yourself. Each chunk gets a
## copy of a [ShaderMaterial], with the uniforms of [code]look/chunk.gdshaderinc[/code] set.

## All of a chunk has been built. What you add to its node is freed with it.
signal chunk_built(node: Node3D, chunk: TruestepChunk)

const _FLOOR_WORDS_AT_ONCE := 64 * TruestepChunk.FLOOR_WORDS
const _SHAPE_WORDS_AT_ONCE := 256 * TruestepChunk.SHAPE_WORDS

## Where the terrain comes from.
@export var connection: TruestepConnection
## A frame starts no further part of a chunk after this long, or longer below 60 frames a second.
@export_range(0, 20, 0.1, "suffix:ms") var build_budget_ms := 2.0
@export_group("Materials")
## Like the others, it applies to chunks that arrive later, and null leaves its meshes out.
@export var ground_material: Material = preload("look/ground.tres")
## For rivers, lakes and the sea.
@export var water_material: Material = preload("look/water.tres")
## For bridges, stairs and other floors.
@export var floor_material: Material = preload("look/floor.tres")
## For the collision shapes of buildings, trees and the like.
@export var obstacle_material: Material = preload("look/obstacle.tres")

var _sites: Dictionary[Vector2i, Site] = {}


## A chunk's node, and what is left to build of it.
class Site:
	var node := Node3D.new()
	var chunk: TruestepChunk
	## The last is done first.
	var jobs: Array[Callable] = []


func _ready() -> void:
	if not connection:
		push_error("Truestep: %s has no connection" % get_path())
		return
	connection.ground.chunk_added.connect(_on_chunk_added)
	connection.ground.chunk_removed.connect(_on_chunk_removed)
	for chunk: TruestepChunk in connection.ground.chunks.values():
		_on_chunk_added(chunk)


func _process(_delta: float) -> void:
	var until_ms := Truestep.work_until_ms(build_budget_ms)
	for site: Site in _sites.values():
		while site.jobs:
			var job: Callable = site.jobs.pop_back()
			job.call()
			if not site.jobs:
				chunk_built.emit(site.node, site.chunk)
			if Truestep.local_ms() >= until_ms:
				return


## Whether all the terrain held has been built.
func is_built() -> bool:
	return _sites.values().all(func(site: Site) -> bool: return site.jobs.is_empty())


func _on_chunk_added(chunk: TruestepChunk) -> void:
	var site := Site.new()
	site.chunk = chunk
	site.node.name = "Chunk%d_%d" % [chunk.key.x, chunk.key.y]
	site.node.position = Truestep.to_godot(chunk.origin_cm.x, chunk.origin_cm.y)
	add_child(site.node, true)
	_sites[chunk.key] = site
	var uniforms := _uniforms_of(chunk)
	var floors := _fitted(floor_material, uniforms)
	for at: int in range(0, chunk.floors.size() if floors else 0, _FLOOR_WORDS_AT_ONCE):
		site.jobs.append(_build_floors.bind(chunk, at, floors))
	var obstacles := _fitted(obstacle_material, uniforms)
	for at: int in range(0, chunk.shapes.size() if obstacles else 0, _SHAPE_WORDS_AT_ONCE):
		site.jobs.append(_build_shapes.bind(chunk, at, obstacles))
	var ground := _fitted(ground_material, uniforms)
	var water := _fitted(water_material, uniforms)
	for first: Vector2i in _patches_farthest_first(chunk):
		site.jobs.append(_build_patch.bind(chunk, first, ground, water))


func _on_chunk_removed(chunk: TruestepChunk) -> void:
	_sites[chunk.key].node.queue_free()
	_sites.erase(chunk.key)


func _patches_farthest_first(chunk: TruestepChunk) -> Array[Vector2i]:
	var patches: Array[Vector2i] = []
	for row: int in range(0, TruestepChunk.TILES, TruestepMeshes.PATCH_TILES):
		for column: int in range(0, TruestepChunk.TILES, TruestepMeshes.PATCH_TILES):
			patches.append(Vector2i(column, row))
	@warning_ignore("integer_division")
	var tile := (connection.session.model.point_cm() - chunk.origin_cm) / TruestepChunk.TILE_CM
	var near := tile - Vector2i.ONE * (TruestepMeshes.PATCH_TILES >> 1)
	patches.sort_custom(
		func(a: Vector2i, b: Vector2i) -> bool: return a.distance_to(near) > b.distance_to(near)
	)
	return patches


func _build_patch(chunk: TruestepChunk, first: Vector2i, ground: Material, water: Material) -> void:
	if ground:
		_add_mesh(chunk, "Ground", TruestepMeshes.ground(chunk, first), ground)
	if water:
		_add_mesh(chunk, "Water", TruestepMeshes.water(chunk, first), water)


func _build_floors(chunk: TruestepChunk, at: int, material: Material) -> void:
	_add_mesh(
		chunk, "Floors", TruestepMeshes.floors(chunk, at, at + _FLOOR_WORDS_AT_ONCE), material
	)


func _build_shapes(chunk: TruestepChunk, at: int, material: Material) -> void:
	for batch: MultiMesh in TruestepMeshes.shapes(chunk, at, at + _SHAPE_WORDS_AT_ONCE):
		var part := MultiMeshInstance3D.new()
		part.multimesh = batch
		_add_part(chunk, "Obstacles", part, material)


func _add_mesh(chunk: TruestepChunk, label: String, mesh: Mesh, material: Material) -> void:
	if mesh:
		var part := MeshInstance3D.new()
		part.mesh = mesh
		_add_part(chunk, label, part, material)


func _add_part(
	chunk: TruestepChunk, label: String, part: GeometryInstance3D, material: Material
) -> void:
	var node := _sites[chunk.key].node
	part.name = label + str(node.get_child_count())
	part.material_override = material
	node.add_child(part)


static func _fitted(material: Material, uniforms: Dictionary[StringName, Variant]) -> Material:
	if material is not ShaderMaterial:
		return material
	var copy := material.duplicate() as ShaderMaterial
	for uniform: StringName in uniforms:
		copy.set_shader_parameter(uniform, uniforms[uniform])
	return copy


static func _uniforms_of(chunk: TruestepChunk) -> Dictionary[StringName, Variant]:
	var levels := chunk.water_levels.duplicate()
	levels.resize(TruestepChunk.NO_WATER + 1)
	var tiles := Vector2i.ONE * TruestepChunk.TILES
	return {
		&"chunk_attributes":
		_texture_of(chunk.attributes, Vector2i.ONE * chunk.cells, Image.FORMAT_R8),
		&"chunk_heights": _texture_of(chunk.heights, tiles + Vector2i.ONE, Image.FORMAT_RG8),
		&"chunk_water_layers": _texture_of(chunk.water_layers, tiles, Image.FORMAT_R8),
		&"chunk_water_levels":
		_texture_of(levels.to_byte_array(), Vector2i(levels.size(), 1), Image.FORMAT_RGBA8),
		&"chunk_metres_per_raw": chunk.cm_per_raw / Truestep.CM,
	}


static func _texture_of(data: PackedByteArray, size: Vector2i, format: Image.Format) -> Texture2D:
	return ImageTexture.create_from_image(
		Image.create_from_data(size.x, size.y, false, format, data)
	)
