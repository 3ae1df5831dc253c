class_name TruestepZone
extends RefCounted
## Where the player has joined, and as whom.

## The id of the player's actor there.
var actor_id: int
## The player's name, which a token may have overridden.
var player_name: String
## The zone's own name.
var name: String
## The name of its map.
var map_name: String
## The size of the map, in chunks of 256 m.
var chunks: Vector2i
## The side of a cell that may be blocked.
var cell_cm: int
## The map's origin in global coordinates.
var base_cm: Vector2i
## Ticks a second.
var tick_hz: int
## How far the player sees other actors.
var view_cm: int
## The zone's clock when the player joined.
var time_ms: int
## The version of the zone's rules.
var rules_version: int
## The zone's properties, as the game has set them.
var props := {}


func _init(joined: Array) -> void:
	actor_id = joined[1]
	player_name = joined[2]
	name = joined[3]
	map_name = joined[4]
	chunks = Vector2i(joined[5], joined[6])
	cell_cm = joined[7]
	base_cm = Vector2i(joined[8], joined[9])
	tick_hz = joined[10]
	view_cm = joined[11]
	time_ms = joined[12]
	rules_version = joined[13]
