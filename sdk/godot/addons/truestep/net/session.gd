class_name TruestepSession
extends RefCounted
## One client without its socket: bytes and a time in, bytes and signals out.
##
## [TruestepConnection] runs it. Times are milliseconds on any monotonic clock.

## The player is in a zone, and the actors and terrain of any earlier one are gone.
signal zone_entered(zone: TruestepZone)
## The player has its place and its terrain.
signal play_started
## The server has changed the player, and [member model] has taken that in.
signal changed(change: TruestepChange)
## The game has sent a message that is about no actor.
signal message_received(topic: String, data: Variant)
## The game has set a property of the zone, or removed it if the value is null.
signal zone_prop_changed(key: String, value: Variant)
## The server's ticks run late, or are on time again.
signal pace_changed(late: bool)
## A Redirect has come.
signal redirected(message: Array)

## The longest time between pings.
const PING_MS := 3000
## After a gap between updates, at most this much movement is made up.
const CATCH_UP_MS_MAX := 1000
## After a longer gap than this, none is made up if a change has come. The change may be as old as
## the gap, and a packet that ignores it so late would be refused.
const BEFORE_CHANGE_MS_MAX := 100

## Null until the player has first joined.
var zone: TruestepZone
## The player's id, name, gates, speed and properties. It is replaced in each zone.
var own := TruestepStatus.new()
## The other actors.
var sight := TruestepSight.new()
## The terrain held.
var ground := TruestepGround.new()
## What brings the terrain.
var feed := TruestepFeed.new(ground)
## The zone's clock.
var clock := TruestepClock.new()
## What the player wants to do.
var controls := TruestepControls.new()
## The platformer model, with the zone's moving platforms.
var platformer := TruestepPlatformer.new(feed.wanted)
## The movement model that moves the player now.
var model: TruestepModel
## Whether the player takes input.
var playing := false
## Why this connection's session has ended; empty until it has.
var end_reason := ""
## A sentence for people about [member end_reason].
var end_detail := ""
## How many packets the server has refused.
var corrections := 0

var _models: Array[TruestepModel] = []
var _wire := TruestepWire.new()
var _output := PackedByteArray()
var _in_zone := false
var _placed := false
var _ping_ms := PING_MS
var _pinged_ms := -INF
var _joined_ms := 0
var _local_ms := 0.0
var _stamp_ms := 0.0
var _latest_change := 0
var _owes_ack := false


func _init() -> void:
	ground.obstacles = sight.obstacles
	feed.sending.connect(send)
	feed.failed.connect(_refuse)
	add_model(TruestepWalker.new())
	add_model(platformer)
	model = _models[0]


## Adds a movement model, before [method greet]. The last one that claims a change moves the player.
func add_model(added: TruestepModel) -> void:
	added.ground = ground
	added.controls = controls
	added.sending.connect(_send_stamped)
	added.failed.connect(_refuse)
	added.acted.connect(_announce)
	_models.append(added)


## Starts on a new connection.
func greet(player_name: String, token: String = "", zone_name: String = "") -> void:
	_wire = TruestepWire.new()
	_output.clear()
	end_reason = ""
	var offers := PackedStringArray(["acks", "terrain", "props"])
	for each: TruestepModel in _models:
		offers.append_array(each.offers())
	send([TruestepWire.Tag.HELLO, TruestepWire.VERSION, offers, token])
	send([TruestepWire.Tag.JOIN, player_name, zone_name])


## Ends this connection's session. The player stands until it has joined again.
func end(reason: String, detail: String = "") -> void:
	if not end_reason:
		end_reason = reason
		end_detail = detail
	playing = false
	_in_zone = false
	_placed = false
	_owes_ack = false


## Queues a message. False if it cannot be sent.
func send(message: Array) -> bool:
	var frame := PackedByteArray() if end_reason else _wire.encode(message)
	_output.append_array(frame)
	return not frame.is_empty()


## The bytes to send, which may be none.
func take_output() -> PackedByteArray:
	var data := _output
	_output = PackedByteArray()
	return data


## Takes bytes from the server, cut anywhere.
func receive(data: PackedByteArray, local_ms: float) -> void:
	for message: Array in _wire.decode(data):
		if not end_reason:
			_handle(message, local_ms)
	_refuse(_wire.fault)


## Call it once a frame, after [method receive]. It moves the player, and queues what is due.
func update(local_ms: float) -> void:
	if not _in_zone:
		return
	feed.work()
	if _owes_ack:
		_owes_ack = false
		send([TruestepWire.Tag.ACK, _latest_change])
	if local_ms - _pinged_ms >= _ping_ms:
		_pinged_ms = local_ms
		var ping := [TruestepWire.Tag.PING, int(local_ms) & TruestepClock.STAMP_MASK]
		send(ping + [clock.round_trip_ms] if clock.round_trip_ms >= 0 else ping)
	if playing:
		_advance(local_ms)
	elif _placed and not feed.wanted and ground.chunk_of(model.point_cm()):
		playing = true
		_skip_to(local_ms)
		controls.reset()
		play_started.emit()


## The player or the actor in view that has an id; null if there is none.
func status_of(id: int) -> TruestepStatus:
	return own if id == own.id else sight.actors.get(id)


func _send_stamped(message: Array) -> void:
	clock.steady = true
	send(message)


func _announce(action: int, argument: int) -> void:
	own.acted.emit(action, argument)


func _refuse(fault: String) -> void:
	if fault:
		end("malformed", fault)


func _skip_to(local_ms: float) -> void:
	_local_ms = local_ms
	_stamp_ms = clock.now_ms(local_ms)


func _advance(local_ms: float) -> void:
	var frame := TruestepModel.Frame.new()
	frame.local_ms = local_ms
	frame.stamp_ms = clock.now_ms(local_ms)
	frame.ack = _latest_change
	frame.elapsed_ms = clampf(local_ms - _local_ms, 0, CATCH_UP_MS_MAX)
	if clock.steady:  # Go by the slower clock: the server checks both arrivals and stamps.
		frame.elapsed_ms = clampf(frame.stamp_ms - _stamp_ms, 0, frame.elapsed_ms)
	_skip_to(local_ms)
	model.advance(frame)


func _handle(message: Array, local_ms: float) -> void:
	match message[0]:
		TruestepWire.Tag.WELCOME:
			_ping_ms = clampi(int(message[4] / 3.0), 1, PING_MS)
		TruestepWire.Tag.JOINED:
			_enter(TruestepZone.new(message), local_ms)
		TruestepWire.Tag.REDIRECT:
			redirected.emit(message)
		TruestepWire.Tag.BYE:
			end(message[1] if message[1] else "closed", message[2])
		_ when _in_zone:
			_handle_in_zone(message, local_ms)


func _handle_in_zone(message: Array, local_ms: float) -> void:
	match message[0]:
		TruestepWire.Tag.VIEW:
			_refuse(sight.apply(message[1], message[2]))
		TruestepWire.Tag.CHANGE:
			_change(TruestepChange.new(message), local_ms)
		TruestepWire.Tag.CHUNK_OFFER, TruestepWire.Tag.CHUNK_PART, TruestepWire.Tag.CHUNK_DROP:
			feed.handle(message)
		TruestepWire.Tag.PROPS:
			for row: Variant in message[1]:
				_set_props(row)
		TruestepWire.Tag.GAME_MESSAGE:
			if message[3] is not int:
				message_received.emit(message[1], message[2])
			elif status_of(message[3]):
				status_of(message[3]).message_received.emit(message[1], message[2])
		TruestepWire.Tag.PACE:
			pace_changed.emit(message[1])
		TruestepWire.Tag.PONG:
			# An answer to a ping sent in another zone may be on that zone's clock.
			if TruestepClock.stamps_apart(message[1], _joined_ms) >= 0:
				clock.measure(message[1], message[2], message[3], local_ms)
				_tell_models(message, local_ms)
		_:
			_tell_models(message, local_ms)


func _tell_models(message: Array, local_ms: float) -> void:
	for each: TruestepModel in _models:
		each.hear(message, local_ms)


func _enter(entered: TruestepZone, local_ms: float) -> void:
	if entered.cell_cm not in [50, 100]:
		_refuse("the map has cells of %d cm" % entered.cell_cm)
		return
	zone = entered
	own = TruestepStatus.new()
	own.id = zone.actor_id
	own.name = zone.player_name
	clock = TruestepClock.new(zone.time_ms, local_ms)
	playing = false
	_in_zone = true
	_placed = false
	_owes_ack = false
	_pinged_ms = -INF
	_joined_ms = int(local_ms)
	sight.clear()
	feed.reset(zone.cell_cm)
	for each: TruestepModel in _models:
		each.enter(zone)
	zone_entered.emit(zone)


func _change(change: TruestepChange, local_ms: float) -> void:
	if playing and local_ms - _local_ms <= BEFORE_CHANGE_MS_MAX:
		_advance(local_ms)
	_skip_to(local_ms)
	for each: TruestepModel in _models:
		each.change(change)
		if each.claims(change):
			model = each
	controls.change(change)
	own.gates = change.gates
	own.speed_cm_s = float(change.speed_sub_s) / Truestep.SUB
	corrections += int(change.cause == Truestep.Cause.CORRECTION)
	_latest_change = change.number
	_owes_ack = true
	_placed = _placed or change.places()
	changed.emit(change)
	own.changed.emit()


func _set_props(row: Variant) -> void:
	if row is not Array or len(row) < 2 or row[1] is not Dictionary:
		_refuse("a row of properties is not an id and a map")
		return
	var status := status_of(row[0]) if row[0] is int else null
	if row[0] != null and not status:
		return
	var props := status.props if status else zone.props
	var values: Dictionary = row[1]
	for key: Variant in values:
		props[key] = values[key]
		if values[key] == null:
			props.erase(key)
	for key: Variant in values:
		(status.prop_changed if status else zone_prop_changed).emit(str(key), values[key])
