@abstract class_name TruestepModel
extends RefCounted
## A movement model: it predicts the player from the controls, and makes the packets that say so.
##
## All the models of a [TruestepSession] are told of each zone, change and unhandled message. Only
## the one that claimed the latest change is advanced and shown.

@warning_ignore_start("unused_signal")

## A packet is due.
signal sending(message: Array)
## The server has broken the protocol.
signal failed(fault: String)
## An attack or a skill has been reported.
signal acted(action: int, argument: int)

const _ROT_STEPS := 72

## The terrain held, with the stones and doors in view.
var ground: TruestepGround
## What the player wants to do.
var controls: TruestepControls
## Which way the player faces, in radians.
var heading := 0.0


## The time that one call of [method TruestepModel.advance] covers.
class Frame:
	## How much of it to move through. That may be less than has passed, or none.
	var elapsed_ms: float
	## Its end, on the zone's clock and not wrapped.
	var stamp_ms: float
	## Its end, on the local clock.
	var local_ms: float
	## The number of the latest change taken.
	var ack: int


## What it adds to the offers of the Hello.
@abstract func offers() -> PackedStringArray

## Whether it moves the player after this change.
@abstract func claims(made: TruestepChange) -> bool

## Takes in a change, whichever model claims it.
@abstract func change(made: TruestepChange) -> void

## Moves the player through a frame, and emits [signal sending] for each packet that is due.
@abstract func advance(frame: Frame) -> void

## The centimetre of the map on which the player is predicted to be.
@abstract func point_cm() -> Vector2i

## Whether the player stands, and the server has been told so.
@abstract func is_at_rest() -> bool

## Where to draw the player now, in Godot's space.
@abstract func feet() -> Vector3


## A heading as a Move carries it.
static func rot_of(angle: float) -> int:
	return posmod(floori(angle / TAU * _ROT_STEPS + 0.001), _ROT_STEPS)


## The player has joined a zone. A change that places it follows.
func enter(_zone: TruestepZone) -> void:
	pass


## Takes in a Pong, or a message that the session does not know.
func hear(_message: Array, _local_ms: float) -> void:
	pass
