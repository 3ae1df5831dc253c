class_name TruestepPlayer
extends TruestepActor
## The player's own actor. It moves at once, by the server's rules, and tells the server.
##
## Give it your model as a child, facing +Z, and a [TruestepCamera]. It reads the actions of
## [TruestepInput] that the interface has not handled. Do not set its position: the server does.

## The server has put it somewhere: on joining, and by a gate, a knock-back, a teleport or a
## correction.
signal placed(change: TruestepChange)
## The user has clicked on the ground there.
signal clicked(point: Vector3)

## A click nearer than this many metres is ignored.
const CLICK_DISTANCE_MIN := 0.4
## How far from the camera a click finds the ground, in metres.
const CLICK_REACH := 150.0

const _KEYS: Dictionary[StringName, int] = {
	TruestepInput.UP: Truestep.Keys.UP,
	TruestepInput.DOWN: Truestep.Keys.DOWN,
	TruestepInput.LEFT: Truestep.Keys.LEFT,
	TruestepInput.RIGHT: Truestep.Keys.RIGHT,
}
const _REPICK_MS := 100.0

## The connection that it plays on.
@export var connection: TruestepConnection
## Whether it reads the input map. Its methods move it either way.
@export var takes_input := true:
	set(value):
		takes_input = value
		_let_go()
## Whether a click on the ground walks there, and a held button keeps steering.
@export var click_to_move := true
## Whether it asks to be a platformer, where the server gives the choice. Set it before joining.
@export var wants_platformer := false
## How fast the camera follows a key held straight to the side. It is half that on a diagonal.
@export_range(0, 180, 1, "radians_as_degrees", "suffix:°/s")
var camera_follow_speed := deg_to_rad(20)

## The heading that Up moves along. A [TruestepCamera] looks along it, and any other camera sets it.
var camera_heading: float:
	get:
		return _controls.camera_heading
	set(value):
		_controls.camera_heading = fposmod(value, TAU)

## Its predicted body while the server has it as a platformer; null in the classic model.
var body: TruestepBody:
	get:
		var session := connection.session
		return session.platformer.body if session.model == session.platformer else null

var _controls := TruestepControls.new()
var _held := 0
var _repick_ms := INF
var _shown_ms := 0.0


func _ready() -> void:
	TruestepInput.add_missing_actions()
	if not connection:
		push_error("Truestep: %s has no connection" % get_path())
		process_mode = Node.PROCESS_MODE_DISABLED
		return
	connection.session.controls.camera_heading = camera_heading
	_controls = connection.session.controls
	connection.session.platformer.asks = wants_platformer
	connection.session.changed.connect(_on_changed)
	connection.session.zone_entered.connect(_on_zone_entered)
	_on_zone_entered(connection.zone)


func _process(_delta: float) -> void:
	var now_ms := connection.frame_ms
	var model := connection.session.model
	move_to(model.feet(), model.heading, (now_ms - _shown_ms) / 1000)
	_shown_ms = now_ms
	_controls.camera_follow_speed = camera_follow_speed
	_controls.tilt = _tilt() if _held else Vector2.ZERO
	var camera := get_viewport().get_camera_3d()
	if takes_input and camera and camera is not TruestepCamera:
		# Going by its side gives a heading even to one that looks straight down.
		var left := -camera.global_basis.x
		camera_heading = Truestep.heading_of(Vector2(left.x, left.z)) - PI / 2
	if not Input.is_action_pressed(TruestepInput.WALK_TO):
		_repick_ms = INF
	elif now_ms >= _repick_ms:
		_pick(get_viewport().get_mouse_position())


func _input(event: InputEvent) -> void:
	# A release counts even if the interface takes it.
	for action: StringName in _KEYS:
		if (
			_held & _KEYS[action]
			and event.is_action(action)
			and not Input.is_action_pressed(action)
		):
			release(_KEYS[action])
			_held &= ~_KEYS[action]


func _unhandled_input(event: InputEvent) -> void:
	if not takes_input or not connection.is_playing():
		return
	for action: StringName in _KEYS:
		if event.is_action_pressed(action):
			press(_KEYS[action])
			_held |= _KEYS[action]
	if event.is_action_pressed(TruestepInput.JUMP):
		jump()
	if event.is_action_pressed(TruestepInput.ATTACK):
		act(Truestep.Action.ATTACK)
	if event.is_action_pressed(TruestepInput.WALK_TO):
		var mouse := event as InputEventMouse
		var point := _pick(mouse.position if mouse else get_viewport().get_mouse_position())
		if point.is_finite():
			clicked.emit(point)


func _notification(what: int) -> void:
	if what in [NOTIFICATION_WM_WINDOW_FOCUS_OUT, NOTIFICATION_PAUSED, NOTIFICATION_EXIT_TREE]:
		_let_go()


## Holds a mask of [enum Truestep.Keys]. Keys pressed while a zone loads are forgotten.
func press(keys: int) -> void:
	_controls.keys |= keys & 15


## Lets go of a mask of [enum Truestep.Keys].
func release(keys: int) -> void:
	_controls.keys &= ~keys


## Jumps, if it is a platformer.
func jump() -> void:
	_controls.jump = body != null


## Lets go of all keys, and gives up any destination.
func stop() -> void:
	_controls.reset()


## Goes straight toward a point, sliding along walls, until it is reached or one stops it.
func walk_to(point: Vector3) -> void:
	var away_cm := Truestep.to_map(point).distance_to(connection.session.model.point_cm())
	if away_cm >= CLICK_DISTANCE_MIN * Truestep.CM:
		follow([point])


## Goes to each point in turn. A held key, or a wall that stops the player, ends the walk.
func follow(points: PackedVector3Array) -> void:
	_controls.route.clear()
	for point: Vector3 in points:
		if point.is_finite() and not gates & TruestepControls.CLEARS_KEYS:
			_controls.route.append(Truestep.to_map(point))


## Turns on the spot toward a point, as before an attack, unless a gate blocks it.
func face(point: Vector3) -> void:
	var way := Truestep.to_map(point) - connection.session.model.point_cm()
	if way and not gates & TruestepControls.BLOCKS_TURN:
		connection.session.model.heading = Truestep.heading_of(way)


## Stops, and reports an attack or a skill, unless a gate blocks it. [signal acted] then follows.
func act(action: int, argument: int = 0) -> void:
	var attack := action >= Truestep.Action.ATTACK and action <= Truestep.Action.EMOTION
	if (attack or action >> 7 == 1) and argument >> 8 == 0:
		_controls.action = Vector2i(action, argument)
	else:
		push_error(
			"Truestep: action %d with argument %d is no attack or skill" % [action, argument]
		)


## Whether it has nowhere to go, and the server has been told so.
func is_idle() -> bool:
	return not (_controls.keys or _controls.route) and connection.session.model.is_at_rest()


func _tilt() -> Vector2:
	return Input.get_vector(
		TruestepInput.RIGHT, TruestepInput.LEFT, TruestepInput.DOWN, TruestepInput.UP
	)


func _let_go() -> void:
	release(_held)
	_held = 0
	_repick_ms = INF


func _pick(on_screen: Vector2) -> Vector3:
	var camera := get_viewport().get_camera_3d()
	if not camera:
		return Vector3.INF
	var from := camera.project_ray_origin(on_screen)
	var to := from + camera.project_ray_normal(on_screen) * CLICK_REACH
	var point := connection.ground.pick(from, to)
	if point.is_finite() and click_to_move:
		_repick_ms = _shown_ms + _REPICK_MS
		walk_to(point)
	return point


func _on_zone_entered(_zone: TruestepZone) -> void:
	var forgotten := props.keys()
	status = connection.session.own
	for key: Variant in forgotten:
		prop_changed.emit(str(key), null)
	announce()


func _on_changed(change: TruestepChange) -> void:
	var sudden := change.cause in [Truestep.Cause.JOIN, Truestep.Cause.TELEPORT]
	if change.places():
		jump_to(connection.session.model.feet(), not sudden)
		placed.emit(change)
