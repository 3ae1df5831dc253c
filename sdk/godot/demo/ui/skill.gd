extends Button
## A skill's button, with its key, its emblem and its cooldown. The node's name is the skill's.

## The colour of each skill, and its emblem's lines as pairs of points.
const _EMBLEMS: Dictionary[StringName, Array] = {
	&"Sword": ["e8eef5", [-12, 12, 13, -13, -12, 2, -2, 12]],
	&"Shoot": ["ffd970", [-12, 12, 12, -12, 12, -12, 1, -10, 12, -12, 10, -1, -7, 7, -14, 6]],
	&"Paralyse": ["70d8ff", [0, -14, 0, 14, -12, -7, 12, 7, -12, 7, 12, -7]],
	&"Stealth":
	[
		"c3a2ff",
		[-14, -4, -6, 3, -6, 3, 6, 3, 6, 3, 14, -4, -8, 3, -11, 10, 0, 3, 0, 12, 8, 3, 11, 10]
	],
}

## The part of its cooldown that is left.
var cooldown := 0.0:
	set(value):
		cooldown = value
		queue_redraw()


func _draw() -> void:
	var colour := Color(_EMBLEMS[name][0])
	var lines := PackedFloat32Array(_EMBLEMS[name][1]).to_byte_array().to_vector2_array()
	var font := get_theme_default_font()
	draw_multiline(Transform2D(0, Vector2(size.x / 2, 29)) * lines, colour, 3, true)
	draw_string(font, Vector2(7, 17), str(get_index() + 1), HORIZONTAL_ALIGNMENT_LEFT, -1, 12)
	draw_string(font, Vector2(0, size.y - 9), name, HORIZONTAL_ALIGNMENT_CENTER, size.x, 13)
	draw_rect(Rect2(3, size.y - 3, size.x - 6, (6 - size.y) * cooldown).abs(), Color(0, 0, 0, 0.6))
