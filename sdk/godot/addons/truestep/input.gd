@tool
class_name TruestepInput
extends RefCounted
## The add-on's actions in the input map, and what they are bound to unless the project says.

## Moves away from the camera: W, the up arrow or the left stick.
const UP := &"truestep_up"
## Moves toward the camera: S, the down arrow or the left stick.
const DOWN := &"truestep_down"
## Moves left: A, the left arrow or the left stick.
const LEFT := &"truestep_left"
## Moves right: D, the right arrow or the left stick.
const RIGHT := &"truestep_right"
## Jumps, in the platformer model: Space, or a gamepad's bottom button.
const JUMP := &"truestep_jump"
## Reports an attack: F, or a gamepad's left button.
const ATTACK := &"truestep_attack"
## Walks to the ground under the pointer: the left mouse button.
const WALK_TO := &"truestep_walk_to"
## Held, it lets the mouse turn a [TruestepCamera]: the right mouse button.
const ORBIT := &"truestep_orbit"
## Brings that camera nearer: the wheel.
const ZOOM_IN := &"truestep_zoom_in"
## Takes it farther: the wheel.
const ZOOM_OUT := &"truestep_zoom_out"

## How far a stick must be pushed to count as a key.
const DEADZONE := 0.4


## The default events of each action.
static func defaults() -> Dictionary[StringName, Array]:
	return {
		UP: [_key(KEY_W), _key(KEY_UP), _stick(JOY_AXIS_LEFT_Y, -1)],
		DOWN: [_key(KEY_S), _key(KEY_DOWN), _stick(JOY_AXIS_LEFT_Y, 1)],
		LEFT: [_key(KEY_A), _key(KEY_LEFT), _stick(JOY_AXIS_LEFT_X, -1)],
		RIGHT: [_key(KEY_D), _key(KEY_RIGHT), _stick(JOY_AXIS_LEFT_X, 1)],
		JUMP: [_key(KEY_SPACE), _button(JOY_BUTTON_A)],
		ATTACK: [_key(KEY_F), _button(JOY_BUTTON_X)],
		WALK_TO: [_mouse(MOUSE_BUTTON_LEFT)],
		ORBIT: [_mouse(MOUSE_BUTTON_RIGHT)],
		ZOOM_IN: [_mouse(MOUSE_BUTTON_WHEEL_UP)],
		ZOOM_OUT: [_mouse(MOUSE_BUTTON_WHEEL_DOWN)],
	}


## Adds the actions that the input map lacks.
static func add_missing_actions() -> void:
	var events := defaults()
	for action: StringName in events:
		if not InputMap.has_action(action):
			InputMap.add_action(action, DEADZONE)
			for event: InputEvent in events[action]:
				InputMap.action_add_event(action, event)


static func _key(key: Key) -> InputEvent:
	var event := InputEventKey.new()
	event.physical_keycode = key
	return _on_any_device(event)


static func _mouse(button: MouseButton) -> InputEvent:
	var event := InputEventMouseButton.new()
	event.button_index = button
	return _on_any_device(event)


static func _button(button: JoyButton) -> InputEvent:
	var event := InputEventJoypadButton.new()
	event.button_index = button
	return _on_any_device(event)


static func _stick(axis: JoyAxis, side: float) -> InputEvent:
	var event := InputEventJoypadMotion.new()
	event.axis = axis
	event.axis_value = side
	return _on_any_device(event)


static func _on_any_device(event: InputEvent) -> InputEvent:
	event.device = -1
	return event
