extends Node3D
## How a player or a monster looks. It is the child of a [TruestepActor], and listens to that.

const _BAR_SEGMENTS := 10

var _body := Node3D.new()
var _label := _text(2.3, 44)
var _bar := _text(2.0, 30)
var _squash := 0.0

@onready var _actor := get_parent() as TruestepActor


func _init(actor_name: String) -> void:
	_label.text = actor_name
	add_child(_body)


func _ready() -> void:
	var eyes := Vector3(0.13, 1.42, 0.29)
	if _actor.status.kind == Truestep.Kind.MONSTER:
		_add_ball(Color("9447b0"), Vector3(0, 0.45, 0), 0.8, 1.25)
		eyes = Vector3(0.22, 0.7, 0.68)
		# Clear of the labels of the players whom it fights.
		_label.position.y += 0.9
		_bar.position.y += 0.9
	else:
		var coat := Color("f08a3c") if _actor is TruestepPlayer else Color("3f7fd9")
		_add_ball(coat, Vector3(0, 0.58, 0), 0.42, 1.2)
		_add_ball(Color("d9ab82"), Vector3(0, 1.38, 0), 0.34, 0.68)
	for side: int in [-1, 1]:
		_add_ball(Color("20242c"), eyes * Vector3(side, 1, 1), 0.05, 0.15)
	_actor.acted.connect(func(_action: int, _argument: int) -> void: _squash = 0.45)


func _process(delta: float) -> void:
	_squash = move_toward(_squash, 0, 2 * delta)
	var running := _actor.velocity.length() > 0.1
	var bounce := 0.05 * sin(Time.get_ticks_msec() / (70.0 if running else 400.0))
	var flat := 0.8 if _actor.gates & Truestep.Gate.DEAD else _squash + bounce
	_body.scale = Vector3(1 + flat, 1 - flat, 1 + flat)
	# These are the properties that game.py sets.
	var health: float = _actor.props.get("hp", 1) / float(_actor.props.get("hp_max", 1))
	_bar.text = "•".repeat(ceili(health * _BAR_SEGMENTS))
	_bar.modulate = Color("7fe06a") if health > 0.3 else Color("f0604c")


func _text(height: float, size: int) -> Label3D:
	var label := Label3D.new()
	label.billboard = BaseMaterial3D.BILLBOARD_ENABLED
	label.font_size = size
	label.pixel_size = 0.01
	label.position.y = height
	add_child(label)
	return label


func _add_ball(colour: Color, at: Vector3, radius: float, height: float) -> void:
	var material := StandardMaterial3D.new()
	material.albedo_color = colour
	var mesh := SphereMesh.new()
	mesh.radius = radius
	mesh.height = height
	mesh.material = material
	var ball := MeshInstance3D.new()
	ball.mesh = mesh
	ball.position = at
	_body.add_child(ball)
