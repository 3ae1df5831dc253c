class_name TruestepRoute
extends RefCounted
## Where a client goes when a connection ends: after a redirect, to another node, or nowhere.

## The first wait between attempts. It doubles each time that all the nodes have been asked.
const RETRY_MS := 250.0
## The longest wait. Each is varied by half, so that a dead node's clients do not come at once.
const RETRY_MS_MAX := 4000.0
## How long a client that does not reconnect tries to reach the node that it was sent to.
const REDIRECT_MS_MAX := 30000.0
## This many redirects in a row are followed at once, and later ones after a wait.
const PROMPT_REDIRECTS_MAX := 4
## Nodes past this many are not remembered.
const NODES_MAX := 64

const _RETRIED: Array[String] = ["closed", "timeout", "shutdown", "unavailable", "busy"]

## Of the present connection, or of the next.
var host: String
## Likewise.
var port: int
## From a redirect, to show in place of the token.
var ticket := ""

var _nodes: Array[Array] = []
var _patience_ms: float
var _lost_ms := NAN
var _attempts := 0
var _redirects := 0
var _redirected := false


func _init(first_host: String, first_port: int, patience_ms: float) -> void:
	_patience_ms = patience_ms
	_go_to(first_host, first_port)


## Remembers another node to ask.
func add_node(node_host: String, node_port: int) -> void:
	if [node_host, node_port] not in _nodes and _nodes.size() < NODES_MAX:
		_nodes.append([node_host, node_port])


## The player has joined, so the next loss starts afresh.
func arrive() -> void:
	_lost_ms = NAN
	_attempts = 0
	_redirects = 0
	ticket = ""


## Takes in a Redirect. One that has no port for this wire leads nowhere.
func redirect(message: Array, websocket: bool) -> void:
	var wire_port: Variant = message[5].get("websocket") if websocket else message[2]
	if wire_port is int:
		_go_to(message[1], wire_port)
		ticket = message[4] if message[4] else ticket
		_redirects += 1
		_redirected = true


## How long to wait before the next attempt, or a negative number if there is to be none.
func next_delay_ms(reason: String, local_ms: float) -> float:
	if is_nan(_lost_ms):
		_lost_ms = local_ms
	if local_ms - _lost_ms >= maxf(_patience_ms, REDIRECT_MS_MAX if _redirects else 0.0):
		return -1
	if _redirected:
		_redirected = false
		return 0.0 if _redirects <= PROMPT_REDIRECTS_MAX else _back_off_ms()
	if reason == "unauthorized" and ticket:
		ticket = ""
	elif reason not in _RETRIED:
		return -1
	var node := _nodes[(_nodes.find([host, port]) + 1) % _nodes.size()]
	_go_to(node[0], node[1])
	return _back_off_ms()


func _back_off_ms() -> float:
	var rounds := floorf(float(_attempts) / _nodes.size())
	_attempts += 1
	return minf(RETRY_MS * 2.0 ** rounds, RETRY_MS_MAX) * randf_range(0.5, 1.5)


func _go_to(node_host: String, node_port: int) -> void:
	host = node_host
	port = node_port
	add_node(host, port)
