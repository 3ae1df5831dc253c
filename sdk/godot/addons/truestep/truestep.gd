class_name Truestep
extends RefCounted
## The names and conversions that the whole add-on shares.
##
## The map's (x, y, z) in centimetres is Godot's (x, z, y) in metres. A heading is in radians: 0
## is along +Z and a quarter turn along +X, so it is the [code]rotation.y[/code] of a model that
## faces [constant Vector3.MODEL_FRONT].

## What an actor is.
enum Kind { PLAYER, MONSTER, NPC, STONE, DOOR }
## What stops an actor from moving itself. These are the bits of a mask.
enum Gate {
	DEAD = 1,
	STUNNED = 2,
	KNOCK_DOWN = 4,
	PARALYSIS = 8,
	FAINT = 16,
	SLEEP = 32,
	LOCK = 64,
	MOVING_SKILL = 128,
	SYNCING = 256,
	PRIVATE_SHOP = 512,
	EMOTION = 1024,
}
## Why the server has changed the player. From [constant JOIN] on, it also places it.
enum Cause { SPEED, GATES, JOIN, STOP, KNOCK_BACK, TELEPORT, CORRECTION }
## What an actor does. A skill is [constant SKILL] plus its motion, up to 255.
enum Action { WAIT, MOVE, ATTACK, COMBO, MONSTER_SKILL, EMOTION, SKILL = 128 }
## The direction keys, as the bits of a mask. Up wins over Down, and Left over Right.
enum Keys { UP = 1, DOWN = 2, LEFT = 4, RIGHT = 8 }

## Centimetres in a metre.
const CM := 100.0
## Fine positions and speeds count this many parts to the centimetre.
const SUB := 256
## No map reaches this far from its origin.
const COORDINATE_CM_MAX := (1 << 23) - 1


## A point of the map, given in centimetres, in Godot's space.
static func to_godot(x_cm: float, y_cm: float, z_cm: float = 0.0) -> Vector3:
	return Vector3(x_cm / CM, z_cm / CM, y_cm / CM)


## The centimetre square of the map that lies under a point of Godot's space.
static func to_map(point: Vector3) -> Vector2i:
	var point_cm := (Vector2(point.x, point.z) * CM).floor()
	return Vector2i(point_cm.clampf(-COORDINATE_CM_MAX, COORDINATE_CM_MAX))


## The heading of a direction on the map.
static func heading_of(way: Vector2) -> float:
	return fposmod(atan2(way.x, way.y), TAU)


## The direction on the map of a heading, of length 1.
static func way_of(heading: float) -> Vector2:
	return Vector2(sin(heading), cos(heading))


## Milliseconds on this machine's monotonic clock, which no pause or time scale affects.
static func local_ms() -> float:
	return Time.get_ticks_usec() / 1000.0


## When to stop work that may take [param budget_ms] of a frame at 60 frames a second. A slower
## frame gives it the same share, up to eight times as long, or loading would take minutes.
static func work_until_ms(budget_ms: float) -> float:
	var frame_s := (Engine.get_main_loop() as SceneTree).root.get_process_delta_time()
	return local_ms() + budget_ms * clampf(frame_s * 60, 1, 8)
