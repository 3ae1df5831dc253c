class_name TruestepCamera
extends Camera3D
## A camera that orbits a [TruestepPlayer], stays above the ground, and follows its keys round.

const _PITCH_MIN := deg_to_rad(2)
const _PITCH_MAX := deg_to_rad(85)
const _ZOOM_STEP := 1.12
const _CLEARANCE := 0.4
## How fast it backs out to its distance, as a rate of decay.
const _BACK_OUT_PER_S := 6.0

## Whom it follows; by default its parent.
@export var player: TruestepPlayer
## How far it is from the player.
@export_range(1, 100, 0.1, "suffix:m") var distance := 11.0
## The nearest that it zooms.
@export_range(1, 100, 0.1, "suffix:m") var distance_min := 2.5
## The farthest that it zooms.
@export_range(1, 100, 0.1, "suffix:m") var distance_max := 30.0
## How far it looks down.
@export_range(2, 85, 1, "radians_as_degrees") var pitch := deg_to_rad(27)
## How far above the player's feet it aims.
@export_range(0, 5, 0.1, "suffix:m") var aim_height := 1.4
## How far it turns for each pixel that the mouse is dragged.
@export_range(0.01, 2, 0.01, "radians_as_degrees") var sensitivity := deg_to_rad(0.25)

var _orbiting := false
var _reach := INF


func _ready() -> void:
	process_priority = 100
	player = player if player else get_parent() as TruestepPlayer
	if not player or not player.connection:
		push_error("Truestep: %s has no player with a connection" % get_path())
		process_mode = Node.PROCESS_MODE_DISABLED


func _process(delta: float) -> void:
	var aim := player.global_position + Vector3.UP * aim_height
	var facing := Basis.from_euler(Vector3(-pitch, player.camera_heading + PI, 0))
	var low := aim + Vector3.DOWN * _CLEARANCE
	var hit := player.connection.ground.pick(low, low + facing.z * distance)
	var room := low.distance_to(hit) if hit.is_finite() else distance
	_reach = minf(room, lerpf(room, minf(_reach, room), exp(-delta * _BACK_OUT_PER_S)))
	global_transform = Transform3D(facing, aim + facing.z * _reach)


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed(TruestepInput.ORBIT):
		_orbiting = true
	elif event.is_action_pressed(TruestepInput.ZOOM_IN):
		distance = maxf(distance / _ZOOM_STEP, distance_min)
	elif event.is_action_pressed(TruestepInput.ZOOM_OUT):
		distance = minf(distance * _ZOOM_STEP, distance_max)


func _input(event: InputEvent) -> void:
	_orbiting = _orbiting and Input.is_action_pressed(TruestepInput.ORBIT)
	var motion := event as InputEventMouseMotion
	if _orbiting and motion:
		player.camera_heading -= motion.screen_relative.x * sensitivity
		pitch = clampf(pitch + motion.screen_relative.y * sensitivity, _PITCH_MIN, _PITCH_MAX)
