@tool
extends EditorPlugin
## Writes the add-on's actions into the project's input map, where they can be rebound.


func _enable_plugin() -> void:
	var events := TruestepInput.defaults()
	for action: StringName in events:
		var setting := "input/" + action
		if not ProjectSettings.has_setting(setting):
			var binding := {"deadzone": TruestepInput.DEADZONE, "events": events[action]}
			ProjectSettings.set_setting(setting, binding)
	ProjectSettings.save()
