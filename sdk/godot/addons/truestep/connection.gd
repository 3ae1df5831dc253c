class_name TruestepConnection
extends Node
## The connection to a Truestep server.
##
## It joins, keeps the clock, receives actors and terrain, follows redirects and reconnects. Point
## a [TruestepPlayer], a [TruestepActors] and a [TruestepTerrain] at it to see all that. It goes
## on while the tree is paused, as the server does.

## The player is in a zone: on joining, after each warp, and after reconnecting.
signal zone_entered(zone: TruestepZone)
## The player has its place and its terrain, and takes input. It follows [signal zone_entered].
signal play_started
## The game has sent a message. A broadcast about an actor comes from its [TruestepActor].
signal message_received(topic: String, data: Variant)
## The game has set a property of the zone, or removed it if the value is null.
signal zone_prop_changed(key: String, value: Variant)
## The server's ticks run late under overload, or are on time again.
signal pace_changed(late: bool)
## The connection has ended, and another will be tried. A redirect has the reason "redirected".
signal reconnecting(reason: String, delay: float)
## It is over. The reason is the server's word, or "closed", "timeout" or "malformed".
signal disconnected(reason: String, detail: String)

## How the bytes travel.
enum Transport {
	## TCP, to the server's main port.
	TCP,
	## WebSocket, to its port for that. A web export can use nothing else.
	WEBSOCKET,
}

## A server that says nothing for this long, although it is pinged, is given up.
const SILENCE_MS_MAX := 45000.0
## The same, for a client that reconnects.
const RECONNECT_SILENCE_MS := 8000.0

## A longer frame counts as this much silence, since data may be waiting unread.
const _FRAME_MS_MAX := 250.0

## The server's name or address.
@export var host := "127.0.0.1"
## Its port for [member transport].
@export_range(1, 65535) var port := 13500
## How the bytes travel.
@export var transport := Transport.TCP
## At most 32 bytes. A token's name overrides it.
@export var player_name := "player"
## Where a new character starts; by default in the server's first zone.
@export var zone_name := ""
## Whether to [method join] as soon as the node is ready.
@export var auto_join := true
@export_group("Security")
## Whether the server speaks TLS.
@export var tls := false
## Trusted in place of the usual authorities. A web export leaves that to the browser.
@export var trusted_certificate: X509Certificate
@export_group("Advanced")
## How long to keep trying when the server is lost or cannot be reached. 0 only follows redirects.
@export_range(0, 600, 1, "or_greater", "suffix:s") var reconnect_time := 30.0
## Further nodes of a cluster to ask when reconnecting, each as "host:port".
@export var other_nodes := PackedStringArray()
## The path of the WebSocket, if a proxy needs one.
@export var websocket_path := "/"
## Where terrain is kept between runs. Empty keeps none.
@export var cache_folder := "user://truestep"

## What your login service gave the player. It is read on each attempt, so you may renew it.
var token := ""
## The state under the nodes, in the map's units.
var session := TruestepSession.new()
## The zone that the player is in, or was in last; null at first.
var zone: TruestepZone:
	get:
		return session.zone
## The terrain held, which gives heights and picks points.
var ground: TruestepGround:
	get:
		return session.ground
## When this frame began, by [method Truestep.local_ms].
var frame_ms := 0.0
## The latest round trip to the server; -1 until there is one.
var ping_ms: int:
	get:
		return session.clock.round_trip_ms

var _route: TruestepRoute
var _link: TruestepLink
var _greeted := false
var _attempt_ms := 0.0
var _silence_ms := 0.0


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS
	process_priority = -100
	session.zone_entered.connect(_on_zone_entered)
	session.redirected.connect(_on_redirected)
	session.play_started.connect(play_started.emit)
	session.message_received.connect(message_received.emit)
	session.zone_prop_changed.connect(zone_prop_changed.emit)
	session.pace_changed.connect(pace_changed.emit)


func _ready() -> void:
	if auto_join:
		join()


func _process(_delta: float) -> void:
	var now_ms := Truestep.local_ms()
	if _route and not _link and now_ms >= _attempt_ms:
		_open()
	if _link:
		_poll(_link, now_ms)
	frame_ms = now_ms


func _exit_tree() -> void:
	_hang_up()


## Starts connecting, from the next frame, and leaves any server that it is at.
func join() -> void:
	leave()
	_route = TruestepRoute.new(host, port, reconnect_time * 1000)
	_attempt_ms = 0
	for node: String in other_nodes:
		var parts := node.strip_edges().rsplit(":", true, 1)
		if parts.size() == 2 and parts[1].is_valid_int():
			_route.add_node(parts[0].lstrip("[").rstrip("]"), parts[1].to_int())
		else:
			push_error('Truestep: "%s" in other_nodes is not host:port' % node)
	# Digests are taken on trust, so no server may fill the cache of another.
	var folder := cache_folder.path_join(host.validate_filename())
	session.feed.cache = TruestepCache.new(folder) if cache_folder else null


## Leaves the server, or stops trying to reach it. [signal disconnected] has the reason "left".
func leave() -> void:
	if _route:
		_hang_up()
		disconnected.emit("left", "")


## Whether the player is in a zone and takes input.
func is_playing() -> bool:
	return session.playing


## Sends the game a message of null, booleans, numbers, strings, arrays and dictionaries. False
## if there is no connection, or the message holds anything else or is over 4,096 bytes.
func send(topic: String, data: Variant = null) -> bool:
	return _greeted and session.send([TruestepWire.Tag.GAME_MESSAGE, topic, data])


## The zone's clock, in milliseconds.
func server_ms() -> float:
	return session.clock.now_ms(frame_ms)


func _on_zone_entered(entered: TruestepZone) -> void:
	if _route:
		_route.arrive()
	zone_entered.emit(entered)


func _on_redirected(message: Array) -> void:
	_route.redirect(message, transport == Transport.WEBSOCKET)


func _open() -> void:
	_silence_ms = 0
	if OS.has_feature("web") and transport != Transport.WEBSOCKET:
		_route = null
		disconnected.emit("closed", "a web export needs the WebSocket transport")
	else:
		var options := TLSOptions.client(trusted_certificate) if tls else null
		_link = _link_to(_route.host, _route.port, options)


func _link_to(to_host: String, to_port: int, options: TLSOptions) -> TruestepLink:
	if OS.has_feature("web"):
		return TruestepBrowserLink.new(to_host, to_port, options, websocket_path)
	if transport == Transport.WEBSOCKET:
		return TruestepWebSocketLink.new(to_host, to_port, options, websocket_path)
	return TruestepTcpLink.new(to_host, to_port, options)


func _poll(link: TruestepLink, now_ms: float) -> void:
	var data := link.read()
	_silence_ms = 0.0 if data else _silence_ms + minf(now_ms - frame_ms, _FRAME_MS_MAX)
	if link.opened and not _greeted:
		_greeted = true
		session.greet(player_name, _route.ticket if _route.ticket else token, zone_name)
	if _greeted:
		session.receive(data, now_ms)
		session.update(now_ms)
	if link != _link:  # A signal's handler has left.
		return
	if _greeted and session.end_reason:
		_lose(session.end_reason, session.end_detail)
	elif link.fault:
		_lose("closed", link.fault)
	elif _silence_ms >= (RECONNECT_SILENCE_MS if reconnect_time else SILENCE_MS_MAX):
		_lose("timeout", "the server does not answer")
	elif _greeted:
		link.write(session.take_output())


func _lose(reason: String, detail: String) -> void:
	_close(reason)
	var delay_ms := _route.next_delay_ms(reason, Truestep.local_ms())
	if delay_ms < 0:
		_route = null
		disconnected.emit(reason, detail)
	else:
		_attempt_ms = Truestep.local_ms() + delay_ms
		reconnecting.emit(reason, delay_ms / 1000)


func _hang_up() -> void:
	if _greeted and session.send([TruestepWire.Tag.LEAVE]):
		_link.write(session.take_output())
	_close("left")
	_route = null


func _close(reason: String) -> void:
	if _link:
		_link.close()
	_link = null
	_greeted = false
	session.end(reason)
