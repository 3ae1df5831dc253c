class_name TruestepChange
extends RefCounted
## Something that the server has done to the player. It holds the player's whole status.

## What acknowledges it.
var number: int
## What has happened.
var cause: Truestep.Cause
## Where the player is on the map. It counts only if [method places].
var point_cm: Vector2i
## In 256ths of a centimetre a second.
var speed_sub_s: int
## A mask of [enum Truestep.Gate].
var gates: int
## Why a packet was refused: 3 too fast, 4 blocked, 5 gated, 6 clock, 7 lag, 8 acknowledgement.
var reason: int
## What the server measured of a refused packet.
var measured: int
## The limit that [member measured] passed.
var limit: int
## The words of a platformer's body; empty in the classic model.
var body: Array


func _init(change: Array) -> void:
	number = change[1]
	cause = change[2]
	point_cm = Vector2i(change[3], change[4])
	speed_sub_s = change[5]
	gates = change[6]
	reason = change[7]
	measured = change[8]
	limit = change[9]
	body = change[10] if change[10] is Array else []


## Whether it puts the player at [member point_cm].
func places() -> bool:
	return cause >= Truestep.Cause.JOIN
