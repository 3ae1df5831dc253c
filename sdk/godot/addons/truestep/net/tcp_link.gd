class_name TruestepTcpLink
extends TruestepLink
## A link over TCP, with or without TLS. It tries each address of the host in turn.

var _host: String
var _port: int
var _options: TLSOptions
var _lookup := IP.RESOLVER_INVALID_ID
var _addresses := []
var _tcp := StreamPeerTCP.new()
var _tls: StreamPeerTLS
var _unsent := PackedByteArray()


func _init(host: String, port: int, tls: TLSOptions) -> void:
	_host = host
	_port = port
	_options = tls
	if host.is_valid_ip_address():
		_addresses = [host]
	else:
		_lookup = IP.resolve_hostname_queue_item(host)


func read() -> PackedByteArray:
	if not opened:
		_open()
	var data := PackedByteArray()
	while opened and data.size() < READ_BYTES_MAX and _poll():
		# Asking for more than there is would lose the last bytes before a close.
		var count := mini(_stream().get_available_bytes(), READ_BYTES_MAX)
		if count <= 0:
			break
		data.append_array(_stream().get_partial_data(count)[1])
	return data


func write(data: PackedByteArray) -> void:
	_unsent.append_array(data)
	if _unsent.size() > UNSENT_BYTES_MAX:
		fault = "the server has stopped reading"
	elif _unsent and not fault:
		_unsent = _unsent.slice(_stream().put_partial_data(_unsent)[1])


func close() -> void:
	if _lookup != IP.RESOLVER_INVALID_ID:
		IP.erase_resolve_item(_lookup)
		_lookup = IP.RESOLVER_INVALID_ID
	if _tls:
		_tls.disconnect_from_stream()
	_tcp.disconnect_from_host()


func _stream() -> StreamPeer:
	return _tls as StreamPeer if _tls else _tcp


func _poll() -> bool:
	if _tls and _tls.get_status() == StreamPeerTLS.STATUS_CONNECTED:
		_tls.poll()
	elif not _tls:
		_tcp.poll()
	var secure := not _tls or _tls.get_status() == StreamPeerTLS.STATUS_CONNECTED
	if not secure or _tcp.get_status() != StreamPeerTCP.STATUS_CONNECTED:
		fault = "the connection was closed"
	return not fault


func _open() -> void:
	if _tls:
		_shake_hands()
	elif _lookup == IP.RESOLVER_INVALID_ID:
		_connect()
	elif IP.get_resolve_item_status(_lookup) != IP.RESOLVER_STATUS_WAITING:
		_addresses = IP.get_resolve_item_addresses(_lookup)
		close()


func _connect() -> void:
	_tcp.poll()
	if _tcp.get_status() == StreamPeerTCP.STATUS_CONNECTED:
		_tcp.set_no_delay(true)
		opened = _options == null
		if _options:
			_tls = StreamPeerTLS.new()
			_tls.connect_to_stream(_tcp, _host, _options)
	elif _tcp.get_status() != StreamPeerTCP.STATUS_CONNECTING:
		_tcp.disconnect_from_host()
		if _addresses:
			_tcp.connect_to_host(_addresses.pop_front(), _port)
		else:
			fault = "no server answers at %s, port %d" % [_host, _port]


func _shake_hands() -> void:
	if _tls.get_status() == StreamPeerTLS.STATUS_HANDSHAKING:
		_tls.poll()
	opened = _tls.get_status() == StreamPeerTLS.STATUS_CONNECTED
	if not opened and _tls.get_status() != StreamPeerTLS.STATUS_HANDSHAKING:
		fault = "TLS with %s failed; is its certificate trusted, and for that name?" % _host
