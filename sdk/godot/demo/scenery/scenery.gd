extends Node
## Dresses the terrain with buildings and plants, a little in each frame, and nearest first.
##
## The server sends only what collides. A tree is a blocked cell with no blocked neighbour.

const Buildings := preload("buildings.gd")
const Plants := preload("plants.gd")

## The middle of the walled town on each zone's map, where its streets cross.
const TOWNS: Dictionary[String, Vector2] = {
	"town": Vector2(341, 384), "field": Vector2(98, 128), "crypt": Vector2(98, 128)
}
const PLOT_M := 32
const REACH_M := 170.0
const TUFTS_PER_PLOT := 420
const TUFT_SIGHT_M := 65.0

@export var terrain: TruestepTerrain
@export var player: TruestepPlayer

var _trees: Array[Mesh] = [
	Plants.pine(), Plants.pine(), Plants.oak(Color("5d9a3e")), Plants.oak(Color("d68a32"))
]
var _tufts: Array[Mesh] = [
	Plants.tuft(), Plants.tuft(Color("fff6e0c0")), Plants.tuft(Color("ffcf40c0"))
]
var _town := Vector2.ZERO
## The node of each plot that is still bare, by the plot's corner.
var _bare: Dictionary[Vector3, Node3D] = {}

@onready var _ground := player.connection.ground


func _ready() -> void:
	terrain.chunk_built.connect(_on_chunk_built)


func _process(_delta: float) -> void:
	var corner := _nearest_bare()
	if corner.is_finite():
		var node := _bare[corner]
		Buildings.new().build(
			node, _ground.chunk_of(Truestep.to_map(corner + Vector3.ONE)), _plot(corner)
		)
		_plant_trees(node, corner)
		_sow(node, corner)
		_bare.erase(corner)


## Call it on entering a zone, before its terrain comes.
func change_to(place: String) -> void:
	_town = TOWNS.get(place, Vector2.INF)
	(terrain.ground_material as ShaderMaterial).set_shader_parameter("town", _town)


## Whether all that is in sight has been dressed.
func is_dressed() -> bool:
	return terrain.is_built() and not _nearest_bare().is_finite()


func _on_chunk_built(node: Node3D, _chunk: TruestepChunk) -> void:
	var side := int(TruestepChunk.SIDE_CM / Truestep.CM)
	for z: int in range(0, side, PLOT_M):
		for x: int in range(0, side, PLOT_M):
			_bare[node.position + Vector3(x, 0, z)] = node


func _nearest_bare() -> Vector3:
	var nearest := Vector3.INF
	var least := REACH_M
	var here := Vector2(player.position.x, player.position.z)
	for corner: Vector3 in _bare.keys():
		var distance := _plot(corner).get_center().distance_to(here)
		if not is_instance_valid(_bare[corner]) or _bare[corner].is_queued_for_deletion():
			_bare.erase(corner)
		elif distance < least:
			nearest = corner
			least = distance
	return nearest


static func _plot(corner: Vector3) -> Rect2:
	return Rect2(corner.x, corner.z, PLOT_M, PLOT_M)


func _is_blocked(point: Vector3) -> bool:
	return _ground.attribute_at(point) & TruestepChunk.Attribute.BLOCKED != 0


func _plant_trees(node: Node3D, corner: Vector3) -> void:
	var spots: Array[Vector3] = []
	var sides: Array[Vector3] = [Vector3.LEFT, Vector3.RIGHT, Vector3.FORWARD, Vector3.BACK]
	for z: int in PLOT_M:
		for x: int in PLOT_M:
			var at := corner + Vector3(x + 0.5, 0, z + 0.5)
			if _is_blocked(at):
				var alone := not sides.any(
					func(side: Vector3) -> bool: return _is_blocked(at + side)
				)
				if alone or (hash(at) % 60 == 0 and _is_wild(at)):
					spots.append(at)
	_scatter(node, spots, _trees, preload("tree.tres"))


func _sow(node: Node3D, corner: Vector3) -> void:
	var dice := RandomNumberGenerator.new()
	dice.seed = hash(corner)
	var spots: Array[Vector3] = []
	for _tuft: int in TUFTS_PER_PLOT:
		var at := corner + Vector3(dice.randf(), 0, dice.randf()) * PLOT_M
		var aside := (Vector2(at.x, at.z) - _town).abs()
		var paved := _is_safe(at) and (aside.y < 5 or aside.x < 5 or aside.length() < 25)
		if aside.x > 2 and not paved and _is_dry(at) and not _is_blocked(at):
			spots.append(at)
	for batch: GeometryInstance3D in _scatter(node, spots, _tufts, preload("grass.tres")):
		batch.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
		batch.visibility_range_end = TUFT_SIGHT_M


func _is_safe(at: Vector3) -> bool:
	return _ground.attribute_at(at) & TruestepChunk.Attribute.SAFE != 0


func _is_dry(at: Vector3) -> bool:
	return _ground.height_at(at) > _ground.water_height_at(at) + 0.6


## Whether it is out on the hills, where nobody walks and so more trees can stand.
func _is_wild(at: Vector3) -> bool:
	var open := func(way: Vector3) -> bool: return not _is_blocked(at + way)
	return _is_dry(at) and not _is_safe(at) and not [Vector3.ONE * 4, Vector3.ONE * -4].any(open)


## Puts one of the meshes on each spot, and gives the batches that draw them.
func _scatter(node: Node3D, spots: Array[Vector3], meshes: Array[Mesh], paint: Material) -> Array:
	var places: Dictionary[Mesh, Array] = {}
	for at: Vector3 in spots:
		var luck := hash(at) >> 8
		var shape := Basis(Vector3.UP, luck % 63) * (0.8 + luck % 11 * 0.045)
		var foot := at + Vector3.UP * _ground.height_at(at) - node.position
		var mesh := meshes[maxi(0, luck % (meshes.size() + 2) - 2)]
		places.get_or_add(mesh, []).append(Transform3D(shape, foot))
	var batches := []
	for mesh: Mesh in places:
		var batch := MultiMeshInstance3D.new()
		batch.material_override = paint
		batch.multimesh = MultiMesh.new()
		batch.multimesh.transform_format = MultiMesh.TRANSFORM_3D
		batch.multimesh.mesh = mesh
		batch.multimesh.instance_count = places[mesh].size()
		for at: int in places[mesh].size():
			batch.multimesh.set_instance_transform(at, places[mesh][at])
		node.add_child(batch)
		batches.append(batch)
	return batches
