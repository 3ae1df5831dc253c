extends SceneTree
## Builds a small level of the nodes that Godot users build with, and exports it as glTF.

var _level := Node3D.new()


func _initialize() -> void:
	root.add_child(_level)
	_add_scenery()
	_add_places()
	await process_frame
	await process_frame
	for path: String in OS.get_cmdline_user_args():
		var document := GLTFDocument.new()
		var state := GLTFState.new()
		document.append_from_scene(_level, state)
		document.write_to_filesystem(state, path)
	quit()


func _add_scenery() -> void:
	var ground := MeshInstance3D.new()
	var plane := PlaneMesh.new()
	plane.size = Vector2(40, 40)
	ground.mesh = plane
	_add(_level, ground, "Ground", Vector3(20, 0, 20))

	var wall := _add(_level, StaticBody3D.new(), "UnseenWall", Vector3(10, 1.5, 10))
	_add_box_shape(wall, Vector3(0.4, 3, 8))

	var house := CSGBox3D.new()
	house.size = Vector3(6, 4, 6)
	_add(_level, house, "Tunnel", Vector3(30, 2, 10))
	var hole := CSGBox3D.new()
	hole.size = Vector3(2, 3, 8)
	hole.operation = CSGShape3D.OPERATION_SUBTRACTION
	_add(house, hole, "Hole", Vector3(0, -1, 0))

	var ramp := MeshInstance3D.new()
	var prism := PrismMesh.new()
	prism.size = Vector3(10, 2, 3)
	ramp.mesh = prism
	_add(_level, ramp, "Hill", Vector3(20, 1, 20))

	var grid := GridMap.new()
	grid.mesh_library = MeshLibrary.new()
	grid.mesh_library.create_item(0)
	var block := BoxMesh.new()
	block.size = Vector3(2, 2, 2)
	grid.mesh_library.set_item_mesh(0, block)
	for column in 3:
		grid.set_cell_item(Vector3i(column + 2, 0, 15), 0)
	_add(_level, grid, "Blocks", Vector3.ZERO)

	var hidden := MeshInstance3D.new()
	hidden.mesh = block
	hidden.visible = false
	_add(_level, hidden, "Hidden", Vector3(20, 1, 5))

	var pillar := CapsuleShape3D.new()
	pillar.radius = 1
	pillar.height = 4
	_add_shape(_add(_level, StaticBody3D.new(), "Pillar", Vector3(35, 1, 20)), pillar)
	var slab := BoxMesh.new()
	slab.size = Vector3(3, 0.6, 3)
	var step := _add(_level, StaticBody3D.new(), "Step", Vector3(13, -0.1, 25))
	_add_shape(step, slab.create_trimesh_shape())
	var rock := _add(_level, StaticBody3D.new(), "Rock", Vector3(25, 1, 35))
	_add_shape(rock, block.create_convex_shape())

	var crate := _add(_level, RigidBody3D.new(), "Crate", Vector3(20, 1, 35)) as RigidBody3D
	crate.gravity_scale = 0
	_add_box_shape(crate, Vector3(2, 2, 2))
	_add(_level, Camera3D.new(), "Camera", Vector3(0, 9, 0))
	_add(_level, DirectionalLight3D.new(), "Sun", Vector3(0, 9, 0))
	_add(_level, WorldEnvironment.new(), "WorldEnvironment", Vector3.ZERO)


func _add_places() -> void:
	_add(_level, Marker3D.new(), "PlayerSpawn", Vector3(5, 0, 10))
	_add(_level, Marker3D.new(), "Lookout", Vector3(20, 2, 20))
	_add_box_shape(_add(_level, Area3D.new(), "Market", Vector3(30, 1, 30)), Vector3(6, 2, 4))
	var portal := _add(_level, Area3D.new(), "Portal", Vector3(5, 1, 20))
	portal.set_meta("extras", {"to": "Lookout"})
	_add_shape(portal, SphereShape3D.new())


func _add_box_shape(body: Node, size: Vector3) -> void:
	var box := BoxShape3D.new()
	box.size = size
	_add_shape(body, box)


func _add_shape(body: Node, shape: Shape3D) -> void:
	var holder := CollisionShape3D.new()
	holder.shape = shape
	_add(body, holder, "CollisionShape3D", Vector3.ZERO)


func _add(parent: Node, node: Node, title: String, at: Vector3) -> Node:
	node.name = title
	if node is Node3D:
		(node as Node3D).position = at
	parent.add_child(node)
	node.owner = _level
	return node
