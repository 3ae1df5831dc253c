class_name TruestepPlatforms
extends Node3D
## Draws the zone's moving platforms, in step with the player who rides them.
##
## It is only a picture: the player collides without it.

## Where the platforms come from.
@export var connection: TruestepConnection
## Each is this scene, scaled from a cube of 1 m about its origin. By default it is a plain box.
@export var scene: PackedScene

var _nodes: Array[Node3D] = []


func _ready() -> void:
	if not connection:
		push_error("Truestep: %s has no connection" % get_path())
		set_process(false)


func _process(_delta: float) -> void:
	var model := connection.session.platformer
	var platforms := model.platforms.values()
	while _nodes.size() > platforms.size():
		_nodes.pop_back().queue_free()
	while _nodes.size() < platforms.size():
		_nodes.append(scene.instantiate() if scene else _plain_box())
		add_child(_nodes[-1])
	for at: int in platforms.size():
		var half: Vector3i = platforms[at].half_size
		var top := model.top_of(platforms[at], connection.frame_ms)
		var node := _nodes[at]
		node.visible = top.is_finite()
		if node.visible:
			node.scale = Truestep.to_godot(half.x, half.y, half.z) * 2 / Truestep.SUB
			node.position = top + Vector3.DOWN * node.scale.y / 2


static func _plain_box() -> Node3D:
	var box := MeshInstance3D.new()
	box.mesh = BoxMesh.new()
	box.material_override = preload("look/obstacle.tres")
	return box
