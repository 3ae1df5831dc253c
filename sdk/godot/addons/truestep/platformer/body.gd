class_name TruestepBody
extends RefCounted
## All that a platformer's next step depends on, along the map's axes, so z is up.

## What holds it up. On a PERCH its capsule rests on an edge: it can jump, but gravity pulls.
enum Footing { AIR, GROUND, SLIDE, PERCH }
## What it touches, by the angle from level.
enum Surface { NONE, WALKABLE, STEEP, WALL, CEILING }

## How many integers a change describes it in.
const WORDS := 24

## The tick of the server's clock that it has been stepped to.
var beat := 0
## In 256ths of a centimetre.
var feet := Vector3i.ZERO
## In 65,536ths of a turn.
var heading := 0
## Its own, in 256ths of a centimetre a second.
var velocity := Vector3i.ZERO
## The velocity across that a launch or a platform gave it, which it keeps until it lands.
var drift := Vector3i.ZERO
## What holds it up.
var footing := Footing.AIR
## What it touches.
var surface := Surface.NONE
## The id of the platform that it stands on, or 0.
var platform := 0
## Of what it stands on, as a percentage.
var grip := 0
## How much longer it may jump, although it has left the ground.
var coyote_ticks := 0
## How much longer a press of the jump button counts.
var buffer_ticks := 0
## In thousandths.
var stick := Vector2i.ZERO
## The stick's heading.
var aim := 0
## Whether it was put here, not swept, and so may overlap something.
var unsettled := false
## The collision checks of its latest step.
var checks := 0
## At a full stick, in 256ths of a centimetre a second.
var speed_sub_s := 0
## A mask of [enum Truestep.Gate].
var gates := 0
## Earlier beats are gated too.
var held_until := 0


## Takes the [member TruestepChange.body] of a change.
func read(words: Array) -> void:
	beat = words[0]
	feet = Vector3i(words[1], words[2], words[3])
	heading = words[4]
	velocity = Vector3i(words[5], words[6], words[7])
	drift = Vector3i(words[8], words[9], 0)
	footing = words[10]
	surface = words[11]
	platform = words[12]
	grip = words[13]
	coyote_ticks = words[14]
	buffer_ticks = words[15]
	stick = Vector2i(words[16], words[17])
	aim = words[18]
	unsettled = bool(words[19])
	checks = words[20]
	speed_sub_s = words[21]
	gates = words[22]
	held_until = words[23]


## Whether it can steer and jump from where it stands.
func is_grounded() -> bool:
	return footing == Footing.GROUND or footing == Footing.PERCH


## Whether it stands with nothing under way.
func is_still() -> bool:
	return footing == Footing.GROUND and not (velocity.x or velocity.y or stick or buffer_ticks)


## Takes its weight off whatever held it up.
func leave_ground() -> void:
	footing = Footing.AIR
	surface = Surface.NONE
	platform = 0


## Puts its weight on something walkable.
func land(new_footing: Footing, new_grip: int) -> void:
	footing = new_footing
	surface = Surface.WALKABLE
	grip = new_grip
	velocity.z = 0
	drift = Vector3i.ZERO
