class_name TruestepCache
extends RefCounted
## Compressed chunks in a folder, by digest. A file that is damaged only costs a download.

## When the cache is opened, the oldest files past this many are deleted.
const FILES_MAX := 2048

var _folder: String


func _init(folder: String) -> void:
	_folder = folder
	if DirAccess.make_dir_recursive_absolute(folder) == OK:
		_trim()


## The bytes kept under a digest, which may be none.
func fetch(digest: PackedByteArray) -> PackedByteArray:
	var path := _path_of(digest)
	return FileAccess.get_file_as_bytes(path) if FileAccess.file_exists(path) else PackedByteArray()


## Keeps bytes under a digest, if the folder can be written.
func store(digest: PackedByteArray, packed: PackedByteArray) -> void:
	# Another copy of the game may be reading the folder.
	var partial := "%s.%x.chunk" % [_path_of(digest).get_basename(), randi()]
	var file := FileAccess.open(partial, FileAccess.WRITE)
	if file:
		file.store_buffer(packed)
		file.close()
		DirAccess.rename_absolute(partial, _path_of(digest))


func _path_of(digest: PackedByteArray) -> String:
	return _folder.path_join(digest.hex_encode() + ".chunk")


func _trim() -> void:
	var names := DirAccess.get_files_at(_folder)
	if names.size() <= FILES_MAX:
		return
	var aged: Array[Array] = []
	for name: String in names:
		if name.ends_with(".chunk"):
			aged.append([FileAccess.get_modified_time(_folder.path_join(name)), name])
	aged.sort()
	for entry: Array in aged.slice(0, maxi(0, aged.size() - FILES_MAX)):
		DirAccess.remove_absolute(_folder.path_join(entry[1]))
