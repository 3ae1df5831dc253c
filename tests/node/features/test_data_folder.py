import contextlib
import json
import sqlite3

import pytest
from grids import write_map
from nodes import Caller, ask, eventually, hosted, invoke
from purses import crash_copy, get_rich, settings, wait_for_commit

from truestep.errors import InputError
from truestep.maps import load_map
from truestep.node.features import storage
from truestep.protocol import messages as m

TOML = 'data = "data"\n'
X, Y = load_map().spawn_cm


def sql(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / "data/characters.db")) as database, database:
        return database.execute(statement).fetchall()


def place_of(folder, name, toml=TOML):
    with hosted(folder, toml) as node, Caller(node.port) as caller:
        placed = caller.join(name)
        assert node.server.zones["main"].world.name(caller.joined.actor) == name
        return placed.x, placed.y


def test_players_are_saved_while_they_play(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "CHECKPOINT_S", 0.05)
    with hosted(tmp_path, TOML) as node, Caller(node.port) as ada:
        ada.join("ada", (X + 100, Y))
        query = "SELECT character ->> '$.place[0]' FROM characters"
        assert eventually(lambda: sql(tmp_path, query)) == [(X + 100,)]


def test_a_character_that_cannot_be_read_is_turned_away_and_not_overwritten(tmp_path):
    with hosted(tmp_path, TOML) as node, Caller(node.port) as ada:
        sql(tmp_path, "INSERT INTO characters VALUES ('ada', 1, 'spoilt')")
        assert ada.join("ada").reason == "busy"
        assert node.losses.present() is None
    assert sql(tmp_path, "SELECT character FROM characters") == [("spoilt",)]


def test_a_renamed_row_is_one_character_under_its_new_name(tmp_path):
    with hosted(tmp_path, TOML) as node, Caller(node.port) as first, Caller(node.port) as second:
        row = f'{{"name": "ada", "place": [{X + 100}, {Y}]}}'
        sql(tmp_path, f"INSERT INTO characters VALUES ('eve', 1, '{row}')")
        assert first.join("eve").x == second.join("eve").x == X + 100
        assert (second.joined.name, second.joined.actor) == ("eve", first.joined.actor)
    assert sql(tmp_path, "SELECT name FROM characters") == [("eve",)]


def test_gates_keep_their_time_through_a_crash_and_a_change_of_tick_rate(tmp_path):
    toml = f'{TOML}http = {{ port = 0, admin_token = "{"t" * 16}" }}'
    with hosted(tmp_path, toml) as node, Caller(node.port) as ada:
        ada.join("ada")
        order = {"name": "ada", "gate": "sleep", "seconds": 600}
        ask(node.addresses["http"][1], "/admin/gate", order, "t" * 16)
        eventually(lambda: ada.next(m.Change).gates)
        wait_for_commit(node)
        crashed = crash_copy(tmp_path)
    with hosted(crashed, TOML + "rules.tick_hz = 50") as node:
        wait_for_commit(node)
        [(left_ms,)] = sql(crashed, "SELECT character ->> '$.gates_ms.sleep' FROM characters")
    assert 570_000 < left_ms <= 600_000


def test_a_second_server_cannot_share_the_folder(tmp_path):
    with hosted(tmp_path, TOML), pytest.raises(InputError, match="another server"):
        hosted(tmp_path, TOML).__enter__()


def test_another_map_is_the_operators_call_and_characters_outlive_it(tmp_path):
    with hosted(tmp_path, TOML) as node, Caller(node.port) as ada:
        ada.join("ada", (X + 100, Y))
    changed = f'{TOML}zones.map = "{write_map(tmp_path, 3, 3).name}"\n'
    with pytest.raises(InputError, match="--no-recover"):
        place_of(tmp_path, "ada", changed)
    assert place_of(tmp_path, "ada", changed + "recover = false") == (X + 100, Y)
    assert place_of(tmp_path, "ada", changed) == (X + 100, Y)


def test_forgetting_the_game_does_not_lose_its_state(tmp_path):
    (tmp_path / "game.py").write_text("def setup(game): pass")
    place_of(tmp_path, "ada", TOML + 'game = "game.py"')
    with pytest.raises(InputError, match="was running a game; give --game"):
        place_of(tmp_path, "ada")


def test_guests_do_not_fill_the_database(tmp_path):
    toml = f'{TOML}auth = {{ secret = "{"k" * 32}", anonymous = true }}'
    for _ in range(2):
        with hosted(tmp_path, toml) as node, Caller(node.port) as guest:
            assert isinstance(guest.join("ada"), m.Change)
    assert sql(tmp_path, "SELECT name FROM characters") == []


def test_a_player_whose_name_looks_like_a_guests_is_saved(tmp_path):
    with hosted(tmp_path, TOML) as node, Caller(node.port) as caller:
        caller.join("guest-0123456789ab", (X + 100, Y))
    assert place_of(tmp_path, "guest-0123456789ab") == (X + 100, Y)


def test_admin_reads_a_character_with_the_games_part_whether_or_not_it_plays(tmp_path):
    def read(name):
        return json.loads(invoke("admin", "character", name, "--data", tmp_path / "data", "--json"))

    name = "a&b /é"
    with hosted(tmp_path, settings("http.port = 0")) as node, Caller(node.port) as ada:
        ada.join(name, (X + 100, Y))
        purse = get_rich(ada)
        playing = read(name)
    assert playing["playing"] and playing["game"]["character"] == {"gold": purse}
    with hosted(tmp_path, settings("http.port = 0")) as node:
        away = read(name)
        assert (away["playing"], away["place"]) == (False, [X + 100, Y])
        assert away["game"]["character"] == {"gold": purse - 3}
        assert '"gold"' in invoke("admin", "character", name, "--data", tmp_path / "data")
        with pytest.raises(InputError, match="no character called"):
            read("nobody")
