class_name TruestepMsgpack
extends RefCounted
## Writes and reads msgpack. An extension type reads as null.

## Arrays and dictionaries may nest this deep.
const DEPTH_MAX := 128

## Why the latest call failed; empty if it did not.
var fault := ""

var _bytes := StreamPeerBuffer.new()


func _init() -> void:
	_bytes.big_endian = true


## The bytes of a value made of null, booleans, numbers, strings, arrays and dictionaries.
func pack(value: Variant) -> PackedByteArray:
	fault = ""
	_bytes.clear()
	_put(value, 0)
	return _bytes.data_array


## The one value that the bytes hold.
func unpack(data: PackedByteArray) -> Variant:
	fault = ""
	_bytes.data_array = data
	var value: Variant = _take(0)
	if not fault and _bytes.get_available_bytes():
		fault = "bytes follow the value"
	return null if fault else value


func _put(value: Variant, depth: int) -> void:
	if depth > DEPTH_MAX:
		fault = "the value nests more than %d deep" % DEPTH_MAX
	if fault:
		return
	match typeof(value):
		TYPE_NIL:
			_bytes.put_u8(0xc0)
		TYPE_BOOL:
			_bytes.put_u8(0xc3 if value else 0xc2)
		TYPE_INT:
			_put_int(value)
		TYPE_FLOAT:
			_bytes.put_u8(0xcb)
			_bytes.put_double(value)
		TYPE_STRING, TYPE_STRING_NAME:
			var text := str(value).to_utf8_buffer()
			_put_size(text.size(), 0xa0, 32, 0xd9, 0)
			_bytes.put_data(text)
		TYPE_PACKED_BYTE_ARRAY:
			_put_size(len(value), 0, 0, 0xc4, 0)
			_bytes.put_data(value)
		TYPE_DICTIONARY:
			_put_size(len(value), 0x80, 16, 0xdd, 1)
			for key: Variant in value:
				_put(key, depth + 1)
				_put(value[key], depth + 1)
		var type when type >= TYPE_ARRAY:
			_put_size(len(value), 0x90, 16, 0xdb, 1)
			for item: Variant in value:
				_put(item, depth + 1)
		var type:
			fault = "a %s cannot be sent; use an array or a dictionary" % type_string(type)


func _put_int(value: int) -> void:
	if value >= -32 and value < 128:
		_bytes.put_8(value)
		return
	var order := 0
	while order < 3 and (value if value > 0 else ~value << 1) >> (8 << order) != 0:
		order += 1
	_put_number(0xcc if value > 0 else 0xd0, order, value)


## A size under `short_end` fits in the code. A larger one follows it, in 1 << order bytes.
func _put_size(size: int, short_code: int, short_end: int, code: int, order_min: int) -> void:
	if size < short_end:
		_bytes.put_u8(short_code | size)
	else:
		_put_number(code, maxi(order_min, int(size > 0xff) + int(size > 0xffff)), size)


func _put_number(code: int, order: int, value: int) -> void:
	_bytes.put_u8(code + order)
	for byte: int in range((1 << order) - 1, -1, -1):
		_bytes.put_u8(value >> 8 * byte & 0xff)


func _has(count: int) -> bool:
	if count > _bytes.get_available_bytes():
		fault = "the value is cut short"
	return not fault


func _take(depth: int) -> Variant:
	if depth > DEPTH_MAX:
		fault = "the value nests more than %d deep" % DEPTH_MAX
	if not _has(1):
		return null
	var code := _bytes.get_u8()
	if code < 0x80 or code >= 0xe0:
		return code if code < 0x80 else code - 0x100
	if code < 0x90:
		return _take_map(code & 15, depth)
	if code < 0xa0:
		return _take_array(code & 15, depth)
	if code < 0xc0:
		return _take_bytes(code & 31).get_string_from_utf8()
	return _take_long(code, depth)


func _take_long(code: int, depth: int) -> Variant:
	var value: Variant = null
	match code:
		0xc1:
			fault = "the code 0xc1 means nothing"
		0xc2, 0xc3:
			value = code == 0xc3
		0xc4, 0xc5, 0xc6:
			value = _take_bytes(_take_number(code - 0xc4))
		0xc7, 0xc8, 0xc9:
			_take_bytes(_take_number(code - 0xc7) + 1)
		0xca:
			value = _bytes.get_float() if _has(4) else 0.0
		0xcb:
			value = _bytes.get_double() if _has(8) else 0.0
		0xcc, 0xcd, 0xce, 0xcf:
			value = _take_number(code - 0xcc)
		0xd0, 0xd1, 0xd2, 0xd3:
			var spare_bits := 64 - (8 << code - 0xd0)
			value = _take_number(code - 0xd0) << spare_bits >> spare_bits
		0xd4, 0xd5, 0xd6, 0xd7, 0xd8:
			_take_bytes((1 << code - 0xd4) + 1)
		0xd9, 0xda, 0xdb:
			value = _take_bytes(_take_number(code - 0xd9)).get_string_from_utf8()
		0xdc, 0xdd:
			value = _take_array(_take_number(code - 0xdb), depth)
		0xde, 0xdf:
			value = _take_map(_take_number(code - 0xdd), depth)
	return value


func _take_number(order: int) -> int:
	if not _has(1 << order):
		return 0
	if order < 2:
		return _bytes.get_u16() if order else _bytes.get_u8()
	return _bytes.get_u32() if order == 2 else _bytes.get_64()


func _take_bytes(count: int) -> PackedByteArray:
	return _bytes.get_data(count)[1] if count and _has(count) else PackedByteArray()


func _take_array(count: int, depth: int) -> Array:
	var items := []
	while items.size() < count and not fault:
		items.append(_take(depth + 1))
	return items


func _take_map(count: int, depth: int) -> Dictionary:
	var items := _take_array(2 * count, depth)
	var map := {}
	for at: int in range(0, items.size() - 1, 2):
		map[items[at]] = items[at + 1]
	return map
