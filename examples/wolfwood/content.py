"""Every number and place in the game. Lengths are centimetres."""

from typing import NamedTuple

Point = tuple[int, int]

PLAYER_HP = 100
HEALING_PER_S = 2
REVIVE_S = 4


class Skill(NamedTuple):
    name: str
    cooldown_s: float
    reach_cm: int = 0
    damage: int = 0
    lasts_s: float = 0


SWORD = Skill("sword", cooldown_s=0.4, reach_cm=250, damage=15)
SHOOT = Skill("shoot", cooldown_s=1, reach_cm=2_000, damage=20)
PARALYSE = Skill("paralyse", cooldown_s=8, reach_cm=1_500, lasts_s=3)
STEALTH = Skill("stealth", cooldown_s=15, lasts_s=8)
SWORD_ARC_DEGREES = 120


class Species(NamedTuple):
    race: int
    hp: int
    damage: int
    gold: int
    speed_percent: int = 80
    radius_cm: int = 50
    paralysis_chance: float = 0
    """That a blow holds its victim for a second."""


BOSS = "Lich"
SPECIES = {
    "Wolf": Species(race=101, hp=90, damage=7, gold=5),
    "Boar": Species(race=102, hp=150, damage=11, gold=12, speed_percent=65, radius_cm=70),
    "Skeleton": Species(race=201, hp=120, damage=9, gold=15),
    BOSS: Species(race=202, hp=450, damage=13, gold=100, radius_cm=90, paralysis_chance=0.25),
}
SIGHT_CM = 900
LEASH_CM = 2_500
BLOW_REACH_CM = 250
BLOW_EVERY_S = 1
CORPSE_S = 2
RESPAWN_S = 6


class Portal(NamedTuple):
    at: Point
    zone: str
    arrival: Point | None = None
    """By default that zone's spawn point."""


PORTAL_RACE = 900
PORTAL_RADIUS_CM = 300
DUNGEON = "crypt"


class Layout(NamedTuple):
    title: str
    goal: str
    portals: dict[str, Portal]
    """By the name that players see."""
    dens: dict[str, list[Point]]
    """Where each species lives."""


LAYOUTS = {
    "town": Layout(
        title="Town",
        goal="Take the portal to the field.",
        portals={"To the field": Portal((35_300, 38_400), "field", (9_800, 18_000))},
        dens={},
    ),
    "field": Layout(
        title="Wolfwood",
        goal="Hunt, then gather a party for the crypt.",
        portals={
            "To the town": Portal((9_000, 18_000), "town"),
            "To the crypt": Portal((13_300, 18_000), DUNGEON, (9_800, 16_000)),
        },
        dens={
            "Wolf": [(x, 20_200) for x in range(2_600, 14_000, 1_800)],
            "Boar": [(3_200, 18_000), (5_600, 18_400), (10_600, 22_000), (15_200, 19_600)],
        },
    ),
    DUNGEON: Layout(
        title="The Crypt",
        goal=f"Slay the {BOSS}.",
        portals={"Way out": Portal((9_800, 16_700), "field", (13_300, 18_700))},
        dens={"Skeleton": [(9_100, 13_600), (10_500, 13_600)], BOSS: [(9_800, 10_800)]},
    ),
}
