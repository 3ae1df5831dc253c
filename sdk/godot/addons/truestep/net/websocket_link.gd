class_name TruestepWebSocketLink
extends TruestepLink
## A link over WebSocket (RFC 6455), outside a browser.
##
## There [WebSocketPeer] discards the messages that arrive together with the server's close, which
## are the Bye and any Redirect. So this does the framing itself.

## The kinds of frame that it handles.
enum Opcode { CONTINUATION = 0, BINARY = 2, CLOSE = 8, PING = 9, PONG = 10 }

const _ACCEPT_SUFFIX := "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
const _HEAD_BYTES_MAX := 1 << 14
const _UNREAD_BYTES_MAX := 1 << 24
const _MESSAGE_BYTES_MAX := 1 << 15

var _tcp: TruestepTcpLink
var _request: String
var _accept: String
var _crypto := Crypto.new()
var _unread := PackedByteArray()


func _init(host: String, port: int, tls: TLSOptions, path: String) -> void:
	var key := Marshalls.raw_to_base64(_crypto.generate_random_bytes(16))
	_accept = Marshalls.raw_to_base64((key + _ACCEPT_SUFFIX).sha1_buffer())
	_tcp = TruestepTcpLink.new(host, port, tls)
	_request = "GET /%s HTTP/1.1\r\nHost: %s\r\n" % [path.trim_prefix("/"), authority(host, port)]
	_request += "Upgrade: websocket\r\nConnection: Upgrade\r\n"
	_request += "Sec-WebSocket-Key: %s\r\nSec-WebSocket-Version: 13\r\n\r\n" % key


func read() -> PackedByteArray:
	_unread.append_array(_tcp.read())
	if _tcp.opened and not opened:
		_tcp.write(_request.to_utf8_buffer())
		_request = ""
		_take_head()
	var data := _take_frames() if opened else PackedByteArray()
	if _unread.size() > (_UNREAD_BYTES_MAX if opened else _HEAD_BYTES_MAX):
		fault = "the server's WebSocket answer is too large"
	fault = fault if fault else _tcp.fault
	return data


func write(data: PackedByteArray) -> void:
	var frames := PackedByteArray()
	for at: int in range(0, data.size(), _MESSAGE_BYTES_MAX):
		frames.append_array(_frame_of(Opcode.BINARY, data.slice(at, at + _MESSAGE_BYTES_MAX)))
	_tcp.write(frames)


func close() -> void:
	if opened:
		_tcp.write(_frame_of(Opcode.CLOSE, []))
	_tcp.close()


func _take_head() -> void:
	var head := _unread.get_string_from_ascii()
	var end := head.find("\r\n\r\n")
	if end < 0:
		return
	opened = head.begins_with("HTTP/1.1 101") and _accept in head.left(end)
	if not opened:
		fault = "the server refused the WebSocket: " + head.get_slice("\r\n", 0)
	_unread = _unread.slice(end + 4)


## The payloads of the whole frames that have arrived.
func _take_frames() -> PackedByteArray:
	var data := PackedByteArray()
	var at := 0
	while not fault and at + 2 <= _unread.size():
		var size := _unread[at + 1] & 0x7f
		var start := at + (2 if size < 126 else 4 if size == 126 else 10)
		if size >= 126:
			size = 0
			for byte: int in _unread.slice(at + 2, start):
				size = mini(size << 8 | byte, _UNREAD_BYTES_MAX)
		if start + size > _unread.size():
			break
		match _unread[at] & 15:
			Opcode.CONTINUATION, Opcode.BINARY:
				data.append_array(_unread.slice(start, start + size))
			Opcode.PING:
				_tcp.write(_frame_of(Opcode.PONG, _unread.slice(start, start + size)))
			Opcode.CLOSE:
				fault = "the connection was closed"
		at = start + size
	if at:
		_unread = _unread.slice(at)
	return data


func _frame_of(opcode: Opcode, payload: PackedByteArray) -> PackedByteArray:
	var size := payload.size()
	var frame := PackedByteArray([0x80 | opcode, 0x80 | mini(size, 126)])
	if size >= 126:
		frame.append_array([size >> 8, size & 0xff])
	var mask := _crypto.generate_random_bytes(4)
	frame.append_array(mask)
	for at: int in size:
		frame.append(payload[at] ^ mask[at & 3])
	return frame
