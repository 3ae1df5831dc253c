class_name TruestepWire
extends RefCounted
## The frames of one connection. A message is an array: its tag, and then its fields.

## The first item of a message.
enum Tag {
	HELLO = 0,
	MOVE = 1,
	ACK = 2,
	JOIN = 3,
	LEAVE = 4,
	PING = 5,
	CHUNK_REQUEST = 6,
	GAME_MESSAGE = 8,
	WELCOME = 64,
	JOINED = 65,
	CHANGE = 66,
	VIEW = 67,
	PONG = 68,
	CHUNK_OFFER = 69,
	CHUNK_PART = 70,
	CHUNK_DROP = 71,
	BYE = 73,
	PACE = 74,
	REDIRECT = 75,
	PROPS = 77,
}

## Of the protocol.
const VERSION := 1
## A larger message is not sent.
const CLIENT_FRAME_BYTES_MAX := 4096
## A larger one from the server breaks the protocol.
const SERVER_FRAME_BYTES_MAX := 1 << 22

const _PREFIX_BYTES := 4
const _TYPES: Dictionary[String, int] = {
	"i": TYPE_INT,
	"t": TYPE_BOOL,
	"s": TYPE_STRING,
	"b": TYPE_PACKED_BYTE_ARRAY,
	"a": TYPE_ARRAY,
	"d": TYPE_DICTIONARY,
}
## A letter of _TYPES for each field, or ? for any value; then the defaults of the last fields.
const _SHAPES: Dictionary[int, Array] = {
	Tag.GAME_MESSAGE: ["s??", [null, null]],
	Tag.WELCOME: ["isai", []],
	Tag.JOINED: ["isssiiiiiiiii", [1]],
	Tag.CHANGE: ["iiiiiiiii?", [0, 0, 0, null]],
	Tag.VIEW: ["ib", []],
	Tag.PONG: ["iii", []],
	Tag.CHUNK_OFFER: ["iib", []],
	Tag.CHUNK_PART: ["iiiib", []],
	Tag.CHUNK_DROP: ["ii", []],
	Tag.BYE: ["ss", [""]],
	Tag.PACE: ["t?", []],
	Tag.REDIRECT: ["sissd", ["", {}]],
	Tag.PROPS: ["a", []],
}

## How the server broke the protocol; empty if it has not.
var fault := ""

var _msgpack := TruestepMsgpack.new()
var _unread := PackedByteArray()


## A message's frame. If it cannot be sent, that is logged and the frame is empty.
func encode(message: Array) -> PackedByteArray:
	var body := _msgpack.pack(message)
	if _msgpack.fault or body.size() > CLIENT_FRAME_BYTES_MAX:
		var large := "%d bytes are over the limit of %d" % [body.size(), CLIENT_FRAME_BYTES_MAX]
		push_error(
			"Truestep: a message was not sent: ", _msgpack.fault if _msgpack.fault else large
		)
		return PackedByteArray()
	return PackedInt32Array([body.size()]).to_byte_array() + body


## The whole messages in a stream that is cut anywhere, up to any [member fault]. Those of a known
## tag have all their fields, of the right types.
func decode(data: PackedByteArray) -> Array[Array]:
	_unread.append_array(data)
	var messages: Array[Array] = []
	var at := 0
	while not fault and at + _PREFIX_BYTES <= _unread.size():
		var size := _unread.decode_u32(at)
		var end := at + _PREFIX_BYTES + size
		if size > SERVER_FRAME_BYTES_MAX:
			fault = "a frame of %d bytes is over the limit of %d" % [size, SERVER_FRAME_BYTES_MAX]
		if fault or end > _unread.size():
			break
		var message: Variant = _msgpack.unpack(_unread.slice(end - size, end))
		fault = _msgpack.fault if _msgpack.fault else _complete(message)
		if not fault:
			messages.append(message)
		at = end
	if at:
		_unread = _unread.slice(at)
	return messages


## Adds the defaults that were left out. Gives what is wrong with the message, if anything.
static func _complete(value: Variant) -> String:
	if value is not Array or not value or value[0] is not int:
		return "a frame is not an array that starts with a tag"
	var message: Array = value
	if message[0] not in _SHAPES:
		return ""
	var letters: String = _SHAPES[message[0]][0]
	var defaults: Array = _SHAPES[message[0]][1]
	var missing := letters.length() + 1 - message.size()
	if missing > defaults.size():
		return "message %d lacks a field" % message[0]
	if missing > 0:
		message.append_array(defaults.slice(-missing))
	for at: int in letters.length():
		if letters[at] != "?" and typeof(message[at + 1]) != _TYPES[letters[at]]:
			return "field %d of message %d has the wrong type" % [at + 1, message[0]]
	return ""
