@abstract class_name TruestepLink
extends RefCounted
## One attempt at a stream of bytes to a server. No call blocks.

## A frame reads no more than this, and leaves the rest for the next.
const READ_BYTES_MAX := 1 << 18
## The link is given up when this much waits to be sent.
const UNSENT_BYTES_MAX := 1 << 20

## Whether it has been established. It stays set.
var opened := false
## Why it has ended; empty until it has.
var fault := ""

## Carries the link on, and gives what has arrived.
@abstract func read() -> PackedByteArray

## Sends bytes, once it has [member opened].
@abstract func write(data: PackedByteArray) -> void

## Ends it.
@abstract func close() -> void


## A host and a port as a URL has them.
static func authority(host: String, port: int) -> String:
	return ("[%s]:%d" if ":" in host else "%s:%d") % [host, port]
