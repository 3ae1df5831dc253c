extends Node3D
## Animates a player or a monster, by listening to the [TruestepActor] that is its parent.

const Rig := preload("rig.gd")

const _STRIDE_M := 2.6
const _STRIKE_S := 0.35
const _FLASH_S := 0.15

## Where its name plate goes.
var height: float:
	get:
		return _rig.height

var _rig: Rig
var _dressed_as: String
var _phase := 0.0
var _pace := 0.0
var _strike_s := 0.0
var _flash_s := 0.0
var _age_s := randf() * 10
var _tint := StandardMaterial3D.new()

@onready var _actor := get_parent() as TruestepActor


func _ready() -> void:
	_tint.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	_tint.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	_actor.acted.connect(_strike.unbind(2))
	_actor.message_received.connect(_on_message)
	_actor.status_changed.connect(_dress)
	_dress()


func _process(delta: float) -> void:
	_strike_s = maxf(_strike_s - delta, 0)
	_flash_s = maxf(_flash_s - delta, 0)
	var dead := _actor.gates & Truestep.Gate.DEAD
	_rig.rotation.z = move_toward(_rig.rotation.z, 1.45 if dead else 0.0, 6 * delta)
	if not _actor.gates:
		_animate(delta)
	_colour()


func _dress() -> void:
	if _rig and _dressed_as == _actor.status.name:
		return
	if _rig:
		_rig.queue_free()
	_dressed_as = _actor.status.name
	_rig = Rig.new(_actor.status.race, _dressed_as)
	add_child(_rig)


func _strike() -> void:
	_strike_s = _STRIKE_S


func _on_message(topic: String, _data: Variant) -> void:
	if topic == "hurt":
		_flash_s = _FLASH_S
	elif topic == "cast":
		_strike()


func _animate(delta: float) -> void:
	var speed := Vector2(_actor.velocity.x, _actor.velocity.z).length()
	_age_s += delta
	_phase += speed * delta * TAU / _STRIDE_M
	_pace = move_toward(_pace, minf(speed / 3, 1), 6 * delta)
	var swing := 0.8 * _pace * sin(_phase)
	var blow := sin(PI * _strike_s / _STRIKE_S)
	for at: int in _rig.limbs.size():
		_rig.limbs[at].rotation.x = -swing if at % 2 else swing
	_rig.striker.rotation.x = -0.3 * swing - blow * (2.0 if height > 2 else 0.6)
	_rig.position = Vector3(0, 0.09 * absf(swing) + 0.015 * sin(3 * _age_s), 0.3 * blow)
	if _rig.tail:
		_rig.tail.rotation = Vector3(0.15 + 0.5 * _pace, 0.15 * sin(5 * _age_s), 0)


## A ghost in stealth, ice under Paralysis, and a flash when it is hurt.
func _colour() -> void:
	var ghost: bool = _actor.props.get("stealth", false)
	var frozen := _actor.gates & Truestep.Gate.PARALYSIS
	_tint.albedo_color = Color("30306060" if ghost else "ff503080" if _flash_s else "70d8ff90")
	for part: MeshInstance3D in _rig.get_children():
		part.material_override = _tint if ghost else null
		part.material_overlay = _tint if _flash_s or frozen else null
