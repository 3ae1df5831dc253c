"""A playground for platformers, and the test vectors of runs about it."""

import base64
import random
import zlib

import msgspec
import numpy as np
from scenes import ball, crate, deck, pillar, thing, wall, write_scene

from truestep.kernel.intmath import SUB
from truestep.maps import load_map
from truestep.sim import PlatformerRules, Rules
from truestep.sim.platformer.prediction import Predictor
from truestep.sim.platformer.settings import Material
from truestep.sim.platformer.views import BODY_FIELDS, put_platforms

LANES = {"slope": 1_000, "steps": 2_000, "ledge": 3_000, "walls": 4_000, "bridge": 5_000}
LANES |= {"clutter": 6_000, "lift": 7_000}
"""The y of each. They run along x, from `START_CM`."""
START_CM = 1_600
HILL_CM, LANDING_CM, LEDGE_CM, DECK_CM = 300, 150, 100, 230

_FOR_EVER = 1 << 40
_PLATFORMS = [
    [1, 2_000, 7_000, 10, 250, 250, 30, 100, 0, 0, 300, 30, 5, 0, 0, _FOR_EVER],
    [2, 2_400, 6_800, 120, 200, 300, 75, 20, 500, 170, -40, 40, 0, 7, 0, _FOR_EVER],
]
_SOLIDS = [[2_300, 5_700, 90]]
_UNUSUAL = PlatformerRules(
    gravity_cm_s2=1_500.5,
    radius_cm=22,
    walkable_degrees=40,
    air_control_percent=30,
    fall_cm_s_max=600,
    slide_cm_s_max=300,
    geometry_only=True,
    materials=(Material(2, 10),),
)
_SETTINGS = [Rules(), Rules(), Rules(tick_hz=60, platformer=_UNUSUAL), Rules(version=1, tick_hz=10)]


def write_playground(folder):
    """A lane each for a hill and its cliff, stairs, a ledge, walls, a bridge and odd shapes."""
    heights, cells = np.zeros((129, 129)), np.zeros((256, 256), np.uint8)
    heights[4:7, 10:16] = 2 * np.array([100, 200, HILL_CM, HILL_CM, 900, 900])
    cells[42, 16:22] = cells[36:43, 27] = 1
    cells[58:62, 15:19] = 2
    things = [
        *(thing(2_400 + 20 * n, 2_000, crate(400 - 20 * n, 250, high=30 * n)) for n in range(1, 6)),
        thing(2_750, 2_000, wall(600, high=600), roll=90),
        thing(2_400, 3_000, crate(400, 250, high=LEDGE_CM)),
        thing(2_750, 3_000, wall(600, high=600), roll=90),
        thing(2_400, 4_100, wall(700), roll=30),
        thing(2_100, 5_000, floor=deck(600, 400, 0, DECK_CM)),
        thing(2_800, 5_000, floor=deck(800, 400, DECK_CM)),
        thing(2_000, 6_100, ball(160, 20)),
        thing(2_350, 6_000, pillar(110, high=90)),
        thing(2_600, 5_900, crate(150, 90, high=120), roll=25, pitch=20),
        thing(2_700, 6_200, wall(500, lean_degrees=-35), roll=60),
    ]
    return write_scene(folder, things, cells=cells, heights=heights)


def _run(game_map, number, dice):
    setting = dice.randrange(len(_SETTINGS))
    rules, lane = _SETTINGS[setting], list(LANES.values())[number % len(LANES)]
    predictor = Predictor(game_map.terrain, rules)
    put_platforms(predictor.platforms, _PLATFORMS)
    x, y = dice.randint(START_CM, 2_650), lane + dice.randint(-190, 190)
    z = game_map.height(x, y) + dice.choice([0, 0, 250])
    start = {"beat": dice.randrange(10**6), "x_sub": x * SUB, "y_sub": y * SUB}
    start |= {"z_sub": round(z * SUB), "unsettled": 1, "speed_sub_s": dice.choice([400, 800]) * SUB}
    start["held_until"] = start["beat"] + dice.choice([0, 5])
    words = [start.get(name, 0) for name in BODY_FIELDS]
    predictor.take_placement(0, words, _SOLIDS)
    legs, trail, body = [], [], predictor.body
    for _ in range(8):
        goal = dice.randint(1_700, 3_100) - body.x_sub // SUB, lane - body.y_sub // SUB
        pull = dice.choice([0, 1, 4, 4])
        stick = [max(-1_000, min(pull * (gap + dice.randint(-250, 250)), 1_000)) for gap in goal]
        jump, beats = dice.random() < 0.4, dice.randint(1, rules.tick_hz * 2 // 3)
        predictor.advance(body.beat + beats, [part / 1_000 for part in stick], jump)
        legs.append([*stick, int(jump), beats])
        trail.append([body.x_sub, body.y_sub, body.z_sub])
    end = list(body.integers().values())
    return {"settings": setting, "body": words, "legs": legs, "trail_sub": trail, "end": end}


def bodies(folder, runs=63):
    game_map, dice = load_map(write_playground(folder)), random.Random(4)
    packed = base64.b64encode(zlib.compress(game_map.chunk_blob(0, 0), 9)).decode()
    settings = [
        {"version": each.version, "tick_hz": each.tick_hz}
        | {"rules": msgspec.json.decode(msgspec.json.encode(each.platformer))}
        for each in _SETTINGS
    ]
    return {
        "chunks": [{"column": 0, "row": 0, "zlib": packed}],
        "platforms": _PLATFORMS,
        "solids": _SOLIDS,
        "settings": settings,
        "runs": [_run(game_map, number, dice) for number in range(runs)],
    }
