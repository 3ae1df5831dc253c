"""`truestep new` writes projects that run as they are. test_packaging.py runs their own tests."""

import json
import os
import shlex
import shutil
import subprocess

import pytest
from browsers import chromium, open_page, shows
from godot import complaints, godot_program
from nodes import hosted, invoke

from truestep.errors import InputError
from truestep.maps import load_map

WAIT_S = 120
PLAY = """extends SceneTree

func _initialize() -> void:
	var main: Node = load("res://main.tscn").instantiate()
	root.add_child(main)
	while not ", with " in main.get_node("Status").text:
		await process_frame
	print(main.get_node("Status").text)
	var player: TruestepPlayer = main.get_node("Player")
	var slime: TruestepActor = null
	while not slime or slime.props.get("hp", 50) > 20:
		for actor: TruestepActor in main.get_node("Actors").actors.values():
			slime = actor if actor.status.name == "Slime" else slime
		if slime and player.position.distance_to(slime.position) > 2:
			player.walk_to(slime.position)
		elif slime:
			var key := InputEventKey.new()
			key.physical_keycode = KEY_F
			for pressed: bool in [true, false]:
				key.pressed = pressed
				Input.parse_input_event(key.duplicate())
		await create_timer(0.2).timeout
	quit()
"""


def served(project):
    ports = {"TRUESTEP_SITE_PORT": "0", "TRUESTEP_WEBSOCKET_PORT": "0"}
    settings = (project / "server.toml").read_text("utf-8")
    return hosted(project, settings, **(ports if "site.port" in settings else {}))


def assert_both_played_rightly(project):
    found = json.loads(invoke("check", project / "recordings", "--json"))
    assert found["players"].keys() == {"Ann", "Bo"} and found["advice"] == []


async def test_two_browsers_see_each_other_and_fight_the_slime(tmp_path):
    invoke("new", tmp_path)
    with served(tmp_path) as node:
        url = f"http://127.0.0.1:{node.addresses['site'][1]}/?name="
        async with (
            chromium() as browser,
            open_page(browser, url + "Ann", (300, 300)) as ann,
            open_page(browser, url + "Bo", (300, 300)) as bo,
        ):
            await shows(ann, "#status", "Ann, with Bo")
            await shows(bo, "#status", "Bo, with Ann")
            slime = "[...client.others.values()].find((actor) => actor.name === 'Slime')"
            go = f"client.player.click({slime}.pose.x, {slime}.pose.y)"
            is_hurt = f"{slime}.props.get('hp') < 50"
            for _ in range(WAIT_S):
                await ann.keyboard.press("f")
                if await bo.evaluate(f"import('/main.js').then(({{ client }}) => {is_hurt})"):
                    break
                await ann.evaluate(f"import('/main.js').then(({{ client }}) => {go})")
                await ann.wait_for_timeout(500)
            else:
                pytest.fail("Bo never saw the slime hurt")
    assert_both_played_rightly(tmp_path)


def test_two_godots_see_each_other_and_fight_the_slime_with_no_import(tmp_path):
    program, project = godot_program(), tmp_path / "game"
    invoke("new", project, "--client", "godot")
    (project / "client/play.gd").write_text(PLAY)
    home = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("DATA", "CONFIG", "CACHE")}
    command = [program, "--headless", "--max-fps", "30", "--path", project / "client"]
    command += ["--debug", "--ignore-error-breaks", "--script", "play.gd", "--"]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with served(project) as node:
        godots = [
            subprocess.Popen([*command, name, str(node.port)], env=os.environ | home, **options)
            for name in ("Ann", "Bo")
        ]
        try:
            said = "".join(godot.communicate(timeout=WAIT_S)[0].decode() for godot in godots)
        finally:
            for godot in godots:
                godot.kill()
    assert "Ann, with Bo" in said and "Bo, with Ann" in said and complaints(said) == []
    assert_both_played_rightly(project)


def test_the_readmes_command_rebuilds_the_same_map(tmp_path, monkeypatch):
    project = tmp_path / "my $game"
    commands = json.loads(invoke("new", project, "--json"))["commands"]
    assert len(commands) == 3 and shlex.split(commands[0])[-1] == str(project / "server.toml")
    monkeypatch.chdir(project)
    shutil.move("map", "first")
    rebuild = (project / "README.md").read_text("utf-8").partition("&& truestep ")[2]
    invoke(*rebuild.splitlines()[0].split())
    assert load_map("map").digest == load_map("first").digest


def test_a_folder_that_holds_anything_is_left_alone(tmp_path):
    (tmp_path / "game.py").write_text("mine")
    with pytest.raises(InputError, match="empty"):
        invoke("new", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
