extends Node3D
## Names the player and dresses what the server sends. The add-on's nodes do the rest.
##
## Run it as [code]godot --path client -- NAME [PORT][/code].

const Look := preload("res://look.gd")
const Trees := preload("res://trees.gd")

@onready var _connection: TruestepConnection = $Connection
@onready var _actors: TruestepActors = $Actors
@onready var _status: Label = $Status


func _ready() -> void:
	var arguments := OS.get_cmdline_user_args()
	_connection.player_name = arguments[0] if arguments else "Guest%d" % (randi() % 10000)
	if arguments.size() > 1:
		_connection.port = arguments[1].to_int()
	_connection.join()
	_connection.reconnecting.connect(_on_reconnecting)
	_connection.disconnected.connect(_on_disconnected)
	_actors.actor_entered.connect(_on_actor_entered)
	($Terrain as TruestepTerrain).chunk_built.connect(Trees.plant)
	$Player/Figure.queue_free()
	$Player.add_child(Look.new(_connection.player_name))


func _process(_delta: float) -> void:
	if not _connection.is_playing():
		return
	var names := PackedStringArray()
	for actor: TruestepActor in _actors.actors.values():
		if actor.status.kind == Truestep.Kind.PLAYER:
			names.append(actor.status.name)
	var company := "with " + ", ".join(names) if names else "alone. Run it again for company."
	_status.text = "%s, %s" % [_connection.player_name, company]


func _on_actor_entered(actor: TruestepActor) -> void:
	actor.get_child(0).queue_free()  # the add-on's stand-in
	actor.add_child(Look.new(actor.status.name))


func _on_reconnecting(_reason: String, _delay: float) -> void:
	_status.text = "Waiting for the server at %s:%d…" % [_connection.host, _connection.port]


func _on_disconnected(reason: String, detail: String) -> void:
	_status.text = "Disconnected (%s). %s" % [reason, detail]
