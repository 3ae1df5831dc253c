class_name TruestepBrowserLink
extends TruestepLink
## A link over Godot's [WebSocketPeer], which in a web export is the browser's own WebSocket.

const _INBOUND_BYTES_MAX := 1 << 23
const _MESSAGE_BYTES_MAX := 1 << 15

var _peer := WebSocketPeer.new()
var _url: String


func _init(host: String, port: int, tls: TLSOptions, path: String) -> void:
	_url = "%s://%s/%s" % ["wss" if tls else "ws", authority(host, port), path.trim_prefix("/")]
	_peer.inbound_buffer_size = _INBOUND_BYTES_MAX
	_peer.outbound_buffer_size = UNSENT_BYTES_MAX
	_peer.connect_to_url(_url, tls)


func read() -> PackedByteArray:
	_peer.poll()
	opened = opened or _peer.get_ready_state() == WebSocketPeer.STATE_OPEN
	var data := PackedByteArray()
	while data.size() < READ_BYTES_MAX and _peer.get_available_packet_count():
		data.append_array(_peer.get_packet())
	if not data and _peer.get_ready_state() == WebSocketPeer.STATE_CLOSED:
		fault = "the connection was closed" if opened else "no WebSocket could be opened at " + _url
	return data


func write(data: PackedByteArray) -> void:
	for at: int in range(0, data.size(), _MESSAGE_BYTES_MAX):
		var writable := _peer.get_ready_state() == WebSocketPeer.STATE_OPEN
		if writable and _peer.send(data.slice(at, at + _MESSAGE_BYTES_MAX)) != OK:
			fault = "the server has stopped reading"


func close() -> void:
	_peer.close()
