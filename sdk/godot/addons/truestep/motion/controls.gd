class_name TruestepControls
extends RefCounted
## What the player wants to do, and what the gates leave of it. Every movement model reads it.
##
## Only death clears held keys, so movement resumes on the first free frame. A click made under
## a gate waits for it to end.

## The gates under which the heading stays.
const BLOCKS_TURN := ~Truestep.Gate.MOVING_SKILL
## The gates that block attacks and skills.
const BLOCKS_ACT := ~(Truestep.Gate.LOCK | Truestep.Gate.MOVING_SKILL)
## The gates under which the camera does not follow the keys.
const BLOCKS_CAMERA := ~(Truestep.Gate.MOVING_SKILL | Truestep.Gate.SYNCING)
## The gates that end a route as they begin.
const CLEARS_GOAL := ~(
	Truestep.Gate.PARALYSIS
	| Truestep.Gate.FAINT
	| Truestep.Gate.PRIVATE_SHOP
	| Truestep.Gate.EMOTION
)
## The gates that let go of the keys as they begin.
const CLEARS_KEYS := Truestep.Gate.DEAD

## A mask of the [enum Truestep.Keys] that are held.
var keys := 0
## How a gamepad's stick leans while it holds [member keys], as [method key_way] counts.
var tilt := Vector2.ZERO
## Whether a platformer is to jump on its next step.
var jump := false
## The points of the map to go to in turn, in centimetres.
var route: Array[Vector2i] = []
## The [enum Truestep.Action] and the argument to report next; zero for none.
var action := Vector2i.ZERO
## The heading that Up moves along.
var camera_heading := 0.0
## How fast that follows a key held straight to the side, in radians a second.
var camera_follow_speed := deg_to_rad(20)
## A mask of [enum Truestep.Gate].
var gates := 0


## Lets go of everything.
func reset() -> void:
	keys = 0
	jump = false
	route.clear()
	action = Vector2i.ZERO


## Clears what a change clears.
func change(made: TruestepChange) -> void:
	var begun := made.gates & ~gates
	var held_by_gate := made.cause == Truestep.Cause.STOP and made.gates != 0
	gates = made.gates
	if begun & CLEARS_KEYS:
		keys = 0
	if begun & CLEARS_GOAL or (made.places() and not held_by_gate):
		route.clear()


## One of eight directions from the camera's, with x to the left and y ahead; zero for none.
func key_way() -> Vector2:
	var left := 1 if keys & Truestep.Keys.LEFT else -1 if keys & Truestep.Keys.RIGHT else 0
	var ahead := 1 if keys & Truestep.Keys.UP else -1 if keys & Truestep.Keys.DOWN else 0
	return Vector2(left, ahead)


## The heading that the held keys point along.
func key_heading() -> float:
	return fposmod(camera_heading + Truestep.heading_of(key_way()), TAU)


## Turns the camera after the keys: at the full rate sideways, and at half on a diagonal.
func follow_keys(elapsed_ms: float) -> void:
	if keys and not gates & BLOCKS_CAMERA:
		var rate := camera_follow_speed * key_way().x / (2 if key_way().y else 1)
		camera_heading = fposmod(camera_heading + rate * elapsed_ms / 1000, TAU)


## Hands the action over, or zero if there is none or a gate blocks it.
func take_action() -> Vector2i:
	var taken := Vector2i.ZERO if gates & BLOCKS_ACT else action
	action = Vector2i.ZERO
	return taken
