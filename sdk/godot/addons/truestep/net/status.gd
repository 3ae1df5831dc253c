class_name TruestepStatus
extends RefCounted
## What the server has said of one actor, in the map's units. [TruestepActor] shows it.

@warning_ignore_start("unused_signal")

## Its position or its course has been reported.
signal reported
## Its speed or its gates may have changed.
signal changed
## It has attacked or used a skill.
signal acted(action: int, argument: int)
## The game has set one of its properties, or removed it if the value is null.
signal prop_changed(key: String, value: Variant)
## The game has broadcast a message about it.
signal message_received(topic: String, data: Variant)

## A platformer's body is carried on for no longer than this.
const BODY_RECKONED_MS := 1500.0
## A report may be this much newer than the frame that it is compared with.
const BACK_RECKONED_MS := 100.0

## Its id in the zone.
var id := 0
## A player's name, or whatever the game calls it.
var name := ""
## What it is.
var kind := Truestep.Kind.PLAYER
## The game's number for its look.
var race := 0
## Stones and doors are solid circles of this radius.
var radius_cm := 0
## When it was at [member point_cm], on the zone's clock.
var time_ms := 0
## The map's x, y and z.
var point_cm := Vector3i.ZERO
## Where it is going, if [member has_goal].
var goal_cm := Vector2i.ZERO
## Whether it has a destination.
var has_goal := false
## In radians.
var heading := 0.0
## How fast it moves when it does.
var speed_cm_s := 0.0
## Its speed, as a percentage of its gait's.
var speed_percent := 100
## Whether it walks instead of running.
var walking := false
## A mask of [enum Truestep.Gate].
var gates := 0
## Whether it follows the platformer model.
var has_body := false
## A platformer's, along the map's x, y and z.
var velocity_cm_s := Vector3.ZERO
## Whether a platformer is off the ground.
var airborne := false
## Its properties, as the game has set them.
var props := {}


## Whether walkers collide with it.
func is_solid() -> bool:
	return kind in [Truestep.Kind.STONE, Truestep.Kind.DOOR] and not gates & Truestep.Gate.DEAD


## Its x, y and z on the map at another time, if nothing has changed. Only a platformer's z moves.
func point_cm_at(server_ms: float, gravity_cm_s2: float = 980.0) -> Vector3:
	var passed_ms := TruestepClock.stamps_apart(int(server_ms), time_ms) + fmod(server_ms, 1)
	if has_body:
		var seconds := clampf(passed_ms, -BACK_RECKONED_MS, BODY_RECKONED_MS) / 1000
		var fall_cm := gravity_cm_s2 * seconds * seconds / 2 if airborne else 0.0
		return Vector3(point_cm) + velocity_cm_s * seconds - Vector3(0, 0, fall_cm)
	if not has_goal or gates:
		return point_cm
	var way := Vector2(goal_cm.x - point_cm.x, goal_cm.y - point_cm.y)
	var gone := way.limit_length(speed_cm_s * maxf(passed_ms, -BACK_RECKONED_MS) / 1000)
	return Vector3(point_cm) + Vector3(gone.x, gone.y, 0)
