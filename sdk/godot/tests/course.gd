extends SceneTree
## Headless players for the course of tests/support/course.py, all in one process.
##
## After "--": --port=N, and optionally --websocket-port=N for every other player, --players=N,
## --fps=N, --hitches=1 to freeze now and then, and --certificate=FILE for TLS.
## The exit status is 1 if any player was lost. Corrections are for the course to judge.

const _HITCH_MS: Array[int] = [60, 150, 400, 900, 1300]
const _CALM_MS := Vector2i(1500, 6000)

var _options := {"players": "1", "fps": "60"}
var _running := 0
var _failed := false
var _hitch_ms := 0


## One player, which does as the course's game says.
class Runner:
	extends TruestepPlayer

	var _resting := false

	func _init(link: TruestepConnection) -> void:
		connection = link
		takes_input = false
		link.play_started.connect(link.send.bind("ready"))
		link.message_received.connect(_obey)

	func _process(delta: float) -> void:
		super(delta)
		var session := connection.session
		if _resting and session.playing and is_idle() and not session.feed.wanted:
			var point := session.model.point_cm()
			var height := connection.ground.height_at(Truestep.to_godot(point.x, point.y))
			_resting = not connection.send("rested", [point.x, point.y, height * Truestep.CM])

	func _obey(topic: String, data: Variant) -> void:
		match topic:
			"keys":
				camera_heading = deg_to_rad(data[1])
				release(~0)
				press(data[0])
			"click":
				release(~0)
				walk_to(Truestep.to_godot(data[0] + 0.5, data[1] + 0.5))
			"act":
				act(data[0], data[1])
			"rest":
				stop()
				_resting = true
			"done":
				connection.leave()


## It opens the link of a web export.
class BrowserConnection:
	extends TruestepConnection

	func _link_to(to_host: String, to_port: int, options: TLSOptions) -> TruestepLink:
		return TruestepBrowserLink.new(to_host, to_port, options, websocket_path)


func _initialize() -> void:
	for argument: String in OS.get_cmdline_user_args():
		_options[argument.trim_prefix("--").get_slice("=", 0)] = argument.get_slice("=", 1)
	Engine.max_fps = int(_options.fps)
	OS.low_processor_usage_mode_sleep_usec = 0
	for number: int in int(_options.players):
		var connection := _connection_of(number)
		connection.disconnected.connect(_on_disconnected.bind(connection))
		root.add_child(connection)
		root.add_child(Runner.new(connection))
		_running += 1


func _process(_delta: float) -> bool:
	if "hitches" in _options and Time.get_ticks_msec() >= _hitch_ms:
		OS.delay_msec(_HITCH_MS.pick_random())
		_hitch_ms = Time.get_ticks_msec() + randi_range(_CALM_MS.x, _CALM_MS.y)
	return false


func _connection_of(number: int) -> TruestepConnection:
	var websocket: bool = "websocket-port" in _options and number % 2
	var connection := (
		BrowserConnection.new() if websocket and number & 2 else TruestepConnection.new()
	)
	connection.player_name = "godot%d-%d" % [OS.get_process_id(), number]
	connection.port = int(_options["websocket-port" if websocket else "port"])
	connection.transport = int(websocket) as TruestepConnection.Transport
	connection.reconnect_time = 0
	if "certificate" in _options:
		connection.tls = true
		connection.trusted_certificate = X509Certificate.new()
		connection.trusted_certificate.load(_options.certificate)
	return connection


func _on_disconnected(reason: String, detail: String, connection: TruestepConnection) -> void:
	if reason != "left":
		printerr("%s: %s %s" % [connection.player_name, reason, detail])
		_failed = true
	_running -= 1
	if not _running:
		quit(int(_failed))
