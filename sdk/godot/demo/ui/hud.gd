extends CanvasLayer
## Health, gold, the zone's goal, the skills and the chat. Players' text is never read as markup.

const Fight := preload("../fight.gd")

const LINES_MAX := 7
const PARTY_CHARS_MAX := 16

@export var player: TruestepPlayer
@export var fight: Fight

@onready var _connection := player.connection
@onready var _line: LineEdit = %Line


func _ready() -> void:
	$Screen.follow(player, fight.others)
	_connection.message_received.connect(_on_message)
	_line.text_submitted.connect(_say)
	_line.editing_toggled.connect(_on_editing_toggled)
	for button: Button in %Skills.get_children():
		button.pressed.connect(fight.use.bind(button.name.to_lower()))


func _process(_delta: float) -> void:
	if not visible or not _connection.zone:
		return
	var props := player.props
	%Name.text = player.status.name + ("  ·  %s" % props.party if "party" in props else "")
	%Health.max_value = props.get("hp_max", 100)
	%Health.value = props.get("hp", 0)
	%Points.text = "%d / %d" % [%Health.value, %Health.max_value]
	%Gold.text = "%d gold" % props.get("gold", 0)
	%Zone.text = _connection.zone.props.get("title", "")
	%Goal.text = _connection.zone.props.get("goal", "")
	%Prompt.text = _prompt()
	for button: Button in %Skills.get_children():
		button.set("cooldown", fight.cooldown_left(button.name.to_lower()))


func _unhandled_input(event: InputEvent) -> void:
	if visible and event.is_action_pressed("chat"):
		_line.edit()
		get_viewport().set_input_as_handled()


func _prompt() -> String:
	if not _connection.is_playing():
		return "On the way…"
	if player.gates & Truestep.Gate.DEAD:
		return "You have fallen, and will wake in town."
	if player.gates & Truestep.Gate.PARALYSIS:
		return "Paralysed!"
	if "portal" in player.props:
		return "Press E: %s" % player.props.portal
	return "Nobody sees you." if "stealth" in player.props else ""


func _on_editing_toggled(editing: bool) -> void:
	if not editing:
		_line.release_focus.call_deferred()


func _say(text: String) -> void:
	text = text.strip_edges()
	if text == "/party":
		_connection.send("party")
	elif text.begins_with("/party "):
		_connection.send("party", text.trim_prefix("/party ").left(PARTY_CHARS_MAX))
	elif text:
		_connection.send("chat", text)
	_line.clear()


func _on_message(topic: String, data: Variant) -> void:
	if topic not in ["chat", "notice"]:
		return
	var label := Label.new()
	label.text = "%s: %s" % [data.name, data.text] if topic == "chat" else data
	label.modulate = Color.WHITE if topic == "chat" else Color("ffe29a")
	label.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	%Log.add_child(label)
	if %Log.get_child_count() > LINES_MAX:
		%Log.get_child(0).free()
