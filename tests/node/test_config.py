from pathlib import Path

import pytest

from truestep.errors import InputError
from truestep.node import Config, load_config

EXAMPLE = """
port = 14000
policy = "kick"

[server]
view_cm = 4000

[[zones]]
name = "town"
map = "maps/a1"
assets = ["props"]

[[zones]]
name = "town"
channel = 2
"""


@pytest.fixture
def load(tmp_path):
    def load(text="", flags=None, encoding="utf-8", **environment):
        (tmp_path / "t.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "t.toml", flags, environment)

    return load


def test_no_source_gives_the_defaults():
    others = "SAMPLES", "TOKEN", "CACHE", "MAP_CACHE", "SERVICE_HOST", "PORT_13500_TCP"
    environment = {f"TRUESTEP_{name}": "x" for name in others} | {"PATH": "y"}
    assert load_config(environment=environment) == Config()


def test_flags_beat_variables_which_beat_the_file(load):
    assert load(EXAMPLE).server.view_cm == 4000
    assert load(EXAMPLE, TRUESTEP_SERVER_VIEW_CM="3000").server.view_cm == 3000
    config = load(EXAMPLE, {"server.view_cm": 2000, "port": None}, TRUESTEP_SERVER_VIEW_CM="3000")
    assert (config.server.view_cm, config.port) == (2000, 14000)


def test_paths_in_a_file_are_relative_to_it_and_a_flag_sets_the_first_zone(load, tmp_path):
    config = load(EXAMPLE + '[record]\npath = "rec/"', {"zones.map": "elsewhere"})
    assert [zone.full_name for zone in config.zones] == ["town", "town.2"]
    assert (config.zones[0].map, config.zones[0].assets) == ("elsewhere", (f"{tmp_path}/props",))
    assert config.record.path == f"{tmp_path}/rec/"


def test_variables_are_read_by_the_type_of_their_key(load):
    config = load(
        TRUESTEP_RULES_ENFORCE="Off", TRUESTEP_WEBSOCKET_ORIGINS="*, null", TRUESTEP_PORT=""
    )
    assert (config.rules.enforce, config.websocket.origins, config.port) == (
        False,
        ("*", "null"),
        13500,
    )


@pytest.mark.parametrize(
    ("policy", "enforce", "score"), [("observe", False, 0), ("correct", True, 0), ("kick", True, 5)]
)
def test_the_policy_sets_the_rules_and_the_kick_score(load, policy, enforce, score):
    config = load(f'policy = "{policy}"')
    assert (config.rules_in_force.enforce, config.settings_in_force.kick_score) == (enforce, score)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(load, encoding):
    untidy = EXAMPLE.replace("\n", "\r\n").replace("view_cm", "View-CM\xa0")
    untidy = untidy.replace("14000", '"14000"').replace('"kick"', '"Kick"')
    assert load(untidy, encoding=encoding) == load(EXAMPLE)


@pytest.mark.parametrize(
    ("text", "environment", "message"),
    [
        ("[server]\nveiw_cm = 1", {}, "'server.veiw_cm'; did you mean server.view_cm?"),
        ("tick_hz = 20", {}, "'tick_hz'; did you mean rules.tick_hz?"),
        ("[sever]", {}, "did you mean server?"),
        ("[[zones]]\nmapp = 'a'", {}, "'zones[0].mapp'; did you mean zones[0].map?"),
        ("[server]\nview_cm = 1", {}, "t.toml: server.view_cm is 1, but must be from 100"),
        ("[server]\nview_cm = 'far'", {}, "t.toml: server.view_cm: expected int, got str"),
        ("policy = 'ban'", {}, "the choices are correct, kick, observe"),
        ("port = 70000", {}, "port: expected int <= 65535"),
        ("version = 2", {}, "version is 2"),
        ("novelty = 1\nVersion = 2", {}, "t.toml: version is 2, but this Truestep reads 1"),
        ("[rules]\nnovelty = 1\nversion = 99", {}, "t.toml: rules.version is 99, but"),
        ("[[zones]]\n[[zones]]", {}, "two called 'main'"),
        ("port = ", {}, "t.toml: not valid TOML"),
        ("server = 1", {"TRUESTEP_SERVER_VIEW_CM": "500"}, "server must be a table"),
        ("", {"TRUESTEP_SERVER_VIEW_CM": "1"}, "TRUESTEP_SERVER_VIEW_CM: server.view_cm is 1"),
        ("", {"TRUESTEP_PORT": "many"}, "TRUESTEP_PORT: port: expected int"),
        ("", {"TRUESTEP_SERVER_VIEW": "1"}, "did you mean TRUESTEP_SERVER_VIEW_CM?"),
        ("", {"TRUESTEP_POLCY": "kick"}, "did you mean TRUESTEP_POLICY?"),
        ("", {"TRUESTEP_SECRET": "x"}, "did you mean TRUESTEP_AUTH_SECRET?"),
        ("", {"TRUESTEP_MAP": "x"}, "did you mean TRUESTEP_ZONES_MAP?"),
        ("", {"TRUESTEP_TICK_HZ": "30"}, "did you mean TRUESTEP_RULES_TICK_HZ?"),
        ("", {"TRUESTEP_RECORD": "x"}, "did you mean TRUESTEP_RECORD_PATH?"),
        ("", {"TRUESTEP_SERVER_PORT": "1"}, "did you mean TRUESTEP_PORT?"),
        ("", {"TRUESTEP_CONFG": "x"}, "did you mean TRUESTEP_CONFIG?"),
        ("auth.key = 'x'", {}, "did you mean auth.keys?"),
        ("tls.cert = 'x'", {}, "did you mean tls.certificate?"),
        ("websocket.origins = ['example.com']", {}, "origins holds 'example.com'"),
        ("websocket.origins = ['https://example.com/play']", {}, "not SCHEME://HOST"),
    ],
)
def test_a_mistake_names_the_key_and_its_source(load, text, environment, message):
    with pytest.raises(InputError) as caught:
        load(text, **environment)
    assert message in str(caught.value)


def test_the_manual_has_a_sound_example_and_every_key(load):
    page = (Path(__file__).parents[2] / "docs/reference/server/configuration.md").read_text()
    config = load(page.split("```toml")[1].split("```")[0])
    assert config.destination(config.zones[0], config.zones[0].warps[0]).name == "desert"
    elsewhere = {"classic", "viewer", "cluster", "workers"}
    for name in set(Config.__struct_fields__) - elsewhere:
        value = config.zones[0] if name == "zones" else getattr(config, name)
        for key in getattr(value, "__struct_fields__", [name]):
            assert f"`{key}`" in page or f"`{name}.{key}`" in page, f"{name}.{key}"
