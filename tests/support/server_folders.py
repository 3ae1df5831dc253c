"""A small server's folder: two flat maps side by side, with a table, names, groups and motions."""

import numpy as np

from truestep.maps.formats import writers

MAPS = "locale/testland/map"
COLUMNS = "VNUM NAME RANK TYPE BATTLE_TYPE LEVEL AI_FLAG EMPIRE FOLDER MOVE_SPEED DAM_MULTIPLY"
MOBS = {  # the type, flags, empire, folder and speed; and the name in mob_names.txt
    101: ("MONSTER", "NONE", 0, "wolf", 100, "Dağ Köpeği"),
    102: ("MONSTER", "AGGR,BERSERK", 0, "Wolf", 150, "Fast"),
    103: ("MONSTER", "", 0, "", 70, "Slow"),
    104: ("MONSTER", "AGGR,NOMOVE", 0, "wolf", 100, "Tower"),
    8001: ("STONE", "NOMOVE", 0, "", 1, "Rock"),
    9001: ("NPC", "NOMOVE", 0, "", 100, "Baker"),
    9002: ("PET2", "", 0, "", 100, "Cat"),
    10001: ("WARP", "NOMOVE", 0, "", 100, "Field 1074 2108"),
    10002: ("WARP", "NOMOVE", 0, "", 100, "Town 822 2148"),
    10003: ("WARP", "NOMOVE", 1, "", 100, "Reds 1084 2108"),
    10501: ("GOTO", "NOMOVE", 0, "", 100, ". 200 30"),
    10502: ("GOTO", "NOMOVE", 0, "", 100, ". 100 106"),
}
TOWN_BASE, FIELD_BASE = (76_800, 204_800), (102_400, 204_800)


def record(vnum, x, y, *, kind="m", half=0, time="1m", count=1):
    return f"{kind} {x} {y} {half} {half} 0 1 {time} 100 {count} {vnum}\n".encode()


def proto(mobs=MOBS, encoding="cp949", name="늑대"):
    rows = [COLUMNS.split()]
    for vnum, (kind, flags, empire, folder, speed, _) in mobs.items():
        rows.append([vnum, name, "PAWN", kind, "MELEE", 7, flags, empire, folder, speed, 0.9])
    return "".join("\t".join(map(str, row)) + "\r\n" for row in rows).encode(encoding)


def names(mobs=MOBS, encoding="cp1254"):
    rows = "".join(f"{vnum}\t{mob[-1]}\r\n" for vnum, mob in mobs.items())
    return f"VNUM\tLOCALE_NAME\r\n{rows}".encode(encoding)


def server_map(folder, base, cells=None):
    cells = np.zeros((512, 512), np.uint32) if cells is None else cells
    return {
        f"{folder}/Setting.txt": writers.setting_file(1, 1, base),
        f"{folder}/Town.txt": writers.town_file([(10_000, 10_000)]),
        f"{folder}/server_attr": writers.server_attr_file(cells),
    }


def write_world(folder, changes=(), maps=MAPS):
    """`changes` replaces files by their paths, and None leaves one out.

    The town's warp NPCs stand 6 m east (to the field), west (for empire 1) and south (a GOTO) of
    its spawn point. The first GOTO ends beside the second, which leads back to the first.
    """
    town_npcs = [(10001, 106, 100), (10003, 94, 100), (10501, 100, 106), (10502, 201, 30)]
    files = {
        f"{maps}/index": b"1 town\n2 field\n",
        **server_map(f"{maps}/town", TOWN_BASE),
        **server_map(f"{maps}/field", FIELD_BASE),
        f"{maps}/town/npc.txt": b"".join(record(*npc) for npc in town_npcs),
        f"{maps}/field/npc.txt": record(10002, 51, 60) + record(2, 30, 30, kind="g", half=3),
        f"{maps}/field/regen.txt": record(1, 200, 200, kind="g", half=5) + record(8001, 20, 200),
        f"{maps.rpartition('/')[0]}/group.txt": writers.group_file(
            {1: [101, 102, 103, 104], 2: [9001, 9002, 9002]}
        ),
        "conf/mob_proto.txt": proto(),
        "conf/mob_names.txt": names(),
        "data/monster/wolf/motlist.txt": b"GENERAL RUN 03.msa 100\nGENERAL WALK 02.msa 100\n",
        "data/monster/wolf/03.msa": writers.motion_file(0.5, 200),
        "data/monster/wolf/02.msa": writers.motion_file(1, 90),
        "data/dungeon/Tower/floor1.txt": record(1, 60, 200, kind="g", half=5, time="0s", count=2),
    } | dict(changes)
    writers.write_files(folder, [item for item in files.items() if item[1] is not None])
    return folder
