extends SceneTree
## Evaluates the expressions that tests/support/godot.py sends, a line of JSON each way.

const Vectors := preload("vectors.gd")

var vectors := Vectors.new()
var world: Node3D
var connection: TruestepConnection
var player: TruestepPlayer
var camera: TruestepCamera
var others: TruestepActors
var terrain: TruestepTerrain
## The signals emitted, each as its node's name, its own name and its plain arguments.
var heard: Array[Array] = []

var _line := StreamPeerTCP.new()
var _unread := PackedByteArray()


func _initialize() -> void:
	_line.connect_to_host("127.0.0.1", int(OS.get_cmdline_user_args()[0]))
	root.size = Vector2i(800, 600)


func _process(_delta: float) -> bool:
	_line.poll()
	if _line.get_status() == StreamPeerTCP.STATUS_CONNECTED:
		_unread.append_array(_line.get_partial_data(_line.get_available_bytes())[1])
	if _unread and _unread[-1] == 10:
		var asked: Array = JSON.parse_string(_unread.get_string_from_utf8())
		_unread.clear()
		_line.put_data(
			(JSON.stringify(_answer(asked[0], asked[1]), "", false, true) + "\n").to_utf8_buffer()
		)
	return _line.get_status() in [StreamPeerTCP.STATUS_NONE, StreamPeerTCP.STATUS_ERROR]


## Makes the add-on's scene, with these properties on its connection.
func start(settings: Dictionary) -> void:
	world = preload("res://addons/truestep/world.tscn").instantiate()
	connection = world.get_node("Connection")
	player = world.get_node("Player")
	camera = world.get_node("Player/Camera")
	others = world.get_node("Actors")
	terrain = world.get_node("Terrain")
	for setting: String in settings:
		var is_file := setting == "trusted_certificate"
		connection.set(setting, load(settings[setting]) if is_file else settings[setting])
	_listen(connection)
	_listen(player)
	others.actor_entered.connect(_listen)
	root.add_child(world)


## What a budget of 2 ms comes to, at no more than this many frames a second.
func budget_ms_at(fps: int) -> float:
	Engine.max_fps = fps
	return Truestep.work_until_ms(2) - Truestep.local_ms()


## Replaces the nodes that show the connection, as a game does whose connection is an autoload.
func change_scene() -> void:
	for node: Node in [player, others, terrain]:
		node.free()
	player = TruestepPlayer.new()
	others = TruestepActors.new()
	terrain = TruestepTerrain.new()
	for node: Node in [player, others, terrain]:
		node.set("connection", connection)
		world.add_child(node)


func finish() -> void:
	if world:
		world.free()
	world = null
	paused = false
	heard.clear()


## The arguments of each emission of a node's signal.
func said(node: String, signal_name: String) -> Array:
	var wanted := func(entry: Array) -> bool: return entry.slice(0, 2) == [node, signal_name]
	return heard.filter(wanted).map(func(entry: Array) -> Array: return entry.slice(2))


func key(label: String, pressed: bool) -> void:
	var event := InputEventKey.new()
	event.physical_keycode = OS.find_keycode_from_string(label)
	event.keycode = event.physical_keycode
	event.unicode = label.unicode_at(0)
	event.pressed = pressed
	Input.parse_input_event(event)
	Input.flush_buffered_events()


func click(point: Vector3) -> void:
	for pressed: bool in [true, false]:
		var event := InputEventMouseButton.new()
		event.button_index = MOUSE_BUTTON_LEFT
		event.position = camera.unproject_position(point)
		event.pressed = pressed
		root.push_input(event, true)


func open_text_field() -> void:
	var field := LineEdit.new()
	world.add_child(field)
	field.grab_focus()
	field.edit()


## A scene whose root is of a built-in class.
func scene_of(type: String) -> PackedScene:
	var node: Node = ClassDB.instantiate(type)
	var scene := PackedScene.new()
	scene.pack(node)
	node.free()
	return scene


## How far the terrain's meshes lie from the ground that the player walks on, at worst.
func mesh_error(node: Node3D) -> float:
	var worst := 0.0
	for part: MeshInstance3D in node.find_children("Ground*", "", false, false):
		var faces := part.mesh.get_faces()
		for at: int in range(0, faces.size(), 3 * 37):
			var middle := part.global_position + (faces[at] + faces[at + 1] + faces[at + 2]) / 3
			var chunk := connection.ground.chunk_of(Truestep.to_map(middle))
			var height := chunk.terrain_cm(Vector2(middle.x, middle.z) * Truestep.CM) / Truestep.CM
			var faces_up := Plane(faces[at], faces[at + 1], faces[at + 2]).normal.y > 0
			worst = maxf(worst, absf(height - middle.y) if faces_up else INF)
	return worst


func _answer(text: String, values: Dictionary) -> Array:
	var expression := Expression.new()
	var answer: Variant = null
	if expression.parse(text, values.keys()) == OK:
		answer = expression.execute(values.values(), self, false)
		if not expression.has_execute_failed():
			return [false, _plain(answer)]
	return [true, expression.get_error_text()]


func _plain(value: Variant) -> Variant:
	if value is Vector3:
		return [value.x, value.y, value.z]
	return ([] + value).map(_plain) if value is Array else value


func _listen(node: Node) -> void:
	for each: Dictionary in node.get_script().get_script_signal_list():
		node.connect(each.name, _note.bind(str(node.name), each.name))


func _note(...arguments: Array) -> void:
	heard.append(arguments.slice(-2) + arguments.slice(0, -2).map(_plain))
