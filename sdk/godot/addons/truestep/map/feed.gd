class_name TruestepFeed
extends RefCounted
## Keeps the ground in step with the server's offers: one chunk at a time, from the cache or else
## part by part. zlib's own checksum finds damage, since GDScript has no XXH3 to check a digest.

## A message is due.
signal sending(message: Array)
## The server has broken the protocol.
signal failed(fault: String)

## A chunk that is larger, packed or unpacked, breaks the protocol.
const BLOB_BYTES_MAX := 1 << 25
## So do more chunks than this on offer at once.
const OFFERS_MAX := 4096
## How long a frame spends indexing a chunk.
const WORK_MS := 2.0

## Null keeps nothing on disk.
var cache: TruestepCache
## How much has been downloaded.
var received_bytes := 0
## The digests of the chunks yet to come, nearest first, by column and row.
var wanted: Dictionary[Vector2i, PackedByteArray] = {}

var _ground: TruestepGround
var _key: Vector2i
var _fetching := false
var _packed := PackedByteArray()
var _indexing: TruestepChunk


func _init(ground: TruestepGround) -> void:
	_ground = ground


## Forgets all, for a new zone.
func reset(cell_cm: int) -> void:
	wanted.clear()
	_abandon()
	_ground.cell_cm = cell_cm
	for key: Vector2i in _ground.chunks.keys():
		_ground.remove(key)


## Takes in a ChunkOffer, a ChunkPart or a ChunkDrop.
func handle(message: Array) -> void:
	var key := Vector2i(message[1], message[2])
	if message[0] == TruestepWire.Tag.CHUNK_PART:
		if _fetching and key == _key and message[3] == _packed.size():
			_take_part(message[4], message[5])
		return
	if key == _key:
		_abandon()
	if message[0] == TruestepWire.Tag.CHUNK_DROP:
		wanted.erase(key)
		_ground.remove(key)
	elif wanted.size() < OFFERS_MAX:
		wanted[key] = message[3]
	else:
		failed.emit("over %d chunks are on offer" % OFFERS_MAX)


## Does a frame's share of the work.
func work() -> void:
	if not _indexing:
		if wanted and not _fetching:
			_start(wanted.keys()[0])
	elif _indexing.index_some(Truestep.work_until_ms(WORK_MS)):
		_finish(_indexing)


func _abandon() -> void:
	_fetching = false
	_indexing = null
	_packed.clear()


func _start(key: Vector2i) -> void:
	_key = key
	var kept := cache.fetch(wanted[key]) if cache else PackedByteArray()
	if not kept or _unpack(kept):
		_fetching = true
		sending.emit([TruestepWire.Tag.CHUNK_REQUEST, key.x, key.y, 0])


func _take_part(total: int, data: PackedByteArray) -> void:
	_packed.append_array(data)
	received_bytes += data.size()
	if total > BLOB_BYTES_MAX or not data:
		_refuse("is too large, or has an empty part")
	elif _packed.size() < total:
		sending.emit([TruestepWire.Tag.CHUNK_REQUEST, _key.x, _key.y, _packed.size()])
	else:
		_fetching = false
		_refuse(_unpack(_packed))


## Sets the chunk to index. Gives what is wrong with it, if anything.
func _unpack(packed: PackedByteArray) -> String:
	var chunk := TruestepChunk.new()
	if not chunk.read(packed.decompress_dynamic(BLOB_BYTES_MAX, FileAccess.COMPRESSION_DEFLATE)):
		return chunk.fault
	if chunk.key != _key or chunk.cell_cm != _ground.cell_cm:
		return "belongs elsewhere"
	_indexing = chunk
	return ""


func _finish(chunk: TruestepChunk) -> void:
	_refuse(chunk.fault)
	if chunk.fault:
		return
	if cache and _packed:
		cache.store(wanted[_key], _packed)
	wanted.erase(_key)
	_abandon()
	_ground.add(chunk)


func _refuse(fault: String) -> void:
	if fault:
		failed.emit("chunk %d, %d %s" % [_key.x, _key.y, fault])
