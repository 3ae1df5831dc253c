extends Node3D
## A ring of floating stones about a swirl, which turns to face the camera.

const Kit := preload("../kit.gd")

const _STONES := 12
const _RADIUS := 1.75
## It shrinks to nothing between these distances from the camera, so as not to hide the player.
const _FADE_M := Vector2(4, 7.5)

## Where its name plate goes.
var height := 4.7

var _gate := Node3D.new()
var _ring: Node3D


func _ready() -> void:
	var actor := get_parent() as TruestepActor
	var glow := Color("b06cff" if "crypt" in actor.status.name else "4cd4ff")
	var kit := Kit.new()
	for stone: int in _STONES:
		kit.place = Transform3D(Basis(Vector3.UP, stone * TAU / _STONES))
		kit.box(Vector3.BACK * 2.8, Vector3(0.9, 0.16, 0.2), Color(glow, 0.3))
	kit.attach(self)
	for stone: int in _STONES:
		kit.place = Transform3D(Basis(Vector3.BACK, stone * TAU / _STONES))
		kit.box(Vector3.UP * _RADIUS, Vector3(0.76, 0.42, 0.45), Color("77748a"))
		kit.box(
			Vector3.UP * _RADIUS, Vector3(0.16, 0.16, 0.5), Color(glow, 0), Vector3.BACK * PI / 4
		)
	_ring = kit.attach(_gate)
	var swirl := MeshInstance3D.new()
	swirl.mesh = QuadMesh.new()
	swirl.scale *= 2 * _RADIUS
	swirl.material_override = preload("swirl.tres").duplicate()
	swirl.material_override.set("shader_parameter/glow", glow)
	_gate.add_child(swirl)
	_gate.position.y = _RADIUS + 0.45
	add_child(_gate)


func _process(delta: float) -> void:
	_ring.rotation.z += 0.3 * delta
	var camera := get_viewport().get_camera_3d()
	var away := camera.global_position.distance_to(_gate.global_position)
	_gate.global_rotation.y = camera.global_rotation.y
	_gate.visible = away > _FADE_M.x
	_gate.scale = Vector3.ONE * maxf(0.01, smoothstep(_FADE_M.x, _FADE_M.y, away))
