extends RefCounted
## Scenery. The server knows only that a cell is blocked; on dry land, this draws a tree there.

const _CHUNK_CM := 25600
const _SPACING_CM := 200


static func plant(node: Node3D, chunk: TruestepChunk) -> void:
	var places := _places(chunk)
	_add_cones(node, places, Color("6b4a2f"), Vector3(0.25, 0.8, 2.0))
	_add_cones(node, places, Color("2f7048"), Vector3(1.3, 1.9, 2.4))
	_add_cones(node, places, Color("3f8a52"), Vector3(0.95, 3.0, 2.0))


static func _places(chunk: TruestepChunk) -> Array[Transform3D]:
	var places: Array[Transform3D] = []
	var dice := RandomNumberGenerator.new()
	dice.seed = 1  # so that every player sees the same wood
	for down: int in range(0, _CHUNK_CM, _SPACING_CM):
		for across: int in range(0, _CHUNK_CM, _SPACING_CM):
			var at := chunk.origin_cm + Vector2i(across, down)
			at += Vector2i(dice.randi_range(50, 150), dice.randi_range(50, 150))
			if chunk.is_blocked(at) and chunk.water_cm(at) < chunk.terrain_cm(at):
				var foot := Truestep.to_godot(at.x, at.y, chunk.terrain_cm(at))
				var shape := Basis(Vector3.UP, dice.randf() * TAU) * dice.randf_range(0.8, 1.25)
				places.append(Transform3D(shape, foot))
	return places


## [param size] holds a cone's radius, the height of its middle, and its length.
static func _add_cones(
	node: Node3D, places: Array[Transform3D], colour: Color, size: Vector3
) -> void:
	var material := StandardMaterial3D.new()
	material.albedo_color = colour
	var cone := CylinderMesh.new()
	cone.top_radius = 0
	cone.bottom_radius = size.x
	cone.height = size.z
	cone.radial_segments = 7
	cone.rings = 0
	cone.material = material
	var cones := MultiMesh.new()
	cones.transform_format = MultiMesh.TRANSFORM_3D
	cones.mesh = cone
	cones.instance_count = places.size()
	for at: int in places.size():
		cones.set_instance_transform(at, places[at].translated_local(Vector3.UP * size.y))
	var wood := MultiMeshInstance3D.new()
	wood.multimesh = cones
	wood.top_level = true
	node.add_child(wood)
