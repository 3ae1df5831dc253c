extends Node3D
## Wolfwood: a client for examples/wolfwood, whose README lists the messages and properties.

const Scenery := preload("scenery/scenery.gd")
const Title := preload("ui/title.gd")
const Weather := preload("scenery/weather.gd")

## The way that the camera first looks in each zone: toward what is to be done there.
const HEADINGS: Dictionary[String, float] = {"town": PI / 2, "field": 0.0, "crypt": PI}

@onready var _connection: TruestepConnection = $Connection
@onready var _player: TruestepPlayer = $Player
@onready var _scenery: Scenery = $Scenery
@onready var _weather: Weather = $Weather
@onready var _title: Title = $Title


func _ready() -> void:
	if OS.has_feature("web"):
		_connection.transport = TruestepConnection.Transport.WEBSOCKET
	_title.submitted.connect(_join)
	_connection.zone_entered.connect(_on_zone_entered)
	_connection.play_started.connect(_on_play_started)
	_connection.disconnected.connect(_on_disconnected)
	_on_disconnected("left", "")


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("enter_portal"):
		_connection.send("enter")
	elif event.is_action_pressed("ui_cancel"):
		_connection.leave()


func _join(player_name: String, host: String, port: int) -> void:
	_connection.player_name = player_name
	_connection.host = host
	_connection.port = port
	_connection.join()


func _on_zone_entered(zone: TruestepZone) -> void:
	var place := zone.name.get_slice("~", 0)
	_weather.change_to(place)
	_scenery.change_to(place)
	_player.camera_heading = HEADINGS.get(place, 0.0)
	$Player/Lantern.visible = place == "crypt"
	$Player/Camera.make_current()
	_title.close()
	$Hud.show()


func _on_play_started() -> void:
	_player.face(_player.position + Vector3.BACK.rotated(Vector3.UP, _player.camera_heading))


func _on_disconnected(reason: String, detail: String) -> void:
	_weather.change_to("field")
	_title.open("" if reason == "left" else "Not connected: %s" % (detail if detail else reason))
	$Hud.hide()
