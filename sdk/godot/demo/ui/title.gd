extends Node3D
## The start screen: a name and an address, in front of a small scene of its own.

signal submitted(player_name: String, host: String, port: int)

const Creature := preload("../actors/creature.tscn")
const Kit := preload("../kit.gd")
const Plants := preload("../scenery/plants.gd")
const Rig := preload("../actors/rig.gd")

@onready var _name: LineEdit = %Name
@onready var _address: LineEdit = %Address
@onready var _status: Label = %Status
@onready var _port := 13501 if OS.has_feature("web") else 13500


func _ready() -> void:
	_address.text = "127.0.0.1:%d" % _port
	_name.text = "Hunter %d" % randi_range(10, 99)
	_name.text_submitted.connect(submit.unbind(1))
	_address.text_submitted.connect(submit.unbind(1))
	%Play.pressed.connect(submit)
	_build_glade()


func open(status: String) -> void:
	show()
	$Form.show()
	$Camera.make_current()
	_status.text = status
	_name.grab_focus()


func close() -> void:
	hide()
	$Form.hide()


func submit() -> void:
	var address := _address.text.strip_edges()
	var parts := address.rsplit(":", true, 1)
	var port := _port if parts.size() < 2 else parts[1].to_int() if parts[1].is_valid_int() else 0
	if not _name.text.strip_edges():
		_status.text = "Choose a name."
	elif not parts[0] or port < 1 or port > 65535:
		_status.text = "The address is a host and a port, such as 127.0.0.1:%d." % _port
	else:
		_status.text = "Connecting to %s…" % address
		submitted.emit(_name.text.strip_edges(), parts[0].lstrip("[").rstrip("]"), port)


func _build_glade() -> void:
	var kit := Kit.new()
	kit.drum(Vector3.DOWN, 300, 1, Color("5c8a3a"))
	kit.attach(self)
	var trees: Array[Mesh] = [Plants.pine(), Plants.oak(Color("d68a32")), Plants.pine()]
	var tufts: Array[Mesh] = [Plants.tuft(), Plants.tuft(Color("fff6e0c0")), Plants.tuft()]
	for number: int in 260:
		var is_tree := number < 90
		var plant := MeshInstance3D.new()
		var distance := 19 + 0.7 * number if is_tree else sqrt(number - 90)
		plant.mesh = (trees if is_tree else tufts)[number % 3]
		plant.position = Vector3.BACK.rotated(Vector3.UP, 2.4 * number) * distance
		add_child(plant)
	for race: int in [Rig.Race.PLAYER, Rig.Race.WOLF]:
		var actor := TruestepActor.new()
		actor.status.race = race
		actor.position.x = -3.2 if race else -1.4
		actor.rotation.y = 2.2 if race else 2.9
		actor.add_child(Creature.instantiate())
		add_child(actor)
