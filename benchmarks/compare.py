"""Finds how many players Truestep, Colyseus and bare sockets hold on one core, side by side.

The searches take turns, one run each, so that all of them meet the same load on the machine. Each
run is printed to standard error as a JSON line, and the result to standard output.

Usage: python benchmarks/compare.py [--seconds S] [CASE...]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from truestep.cli.running import allow_many_sockets
from truestep.lab.bench.capacity import players_max
from truestep.lab.bench.search import Search, load_of

PEER = [sys.executable, str(Path(__file__).with_name("peer") / "run.py")]
OURS = [sys.executable, "-m", "truestep", "bench", "capacity", "--json"]
WEBSOCKET, CLASSIC, TOWN = "--wire=websocket", "--wire=classic", "--place=town"
CASES = {
    "websocket-spread": ([*OURS, WEBSOCKET], 6_000),
    "packed-spread": ([*PEER, "bytes", "spread"], 3_000),
    "websocket-town": ([*OURS, WEBSOCKET, TOWN], 4_500),
    "packed-town": ([*PEER, "bytes", "town"], 2_000),
    "native-spread": (OURS, 6_000),
    "native-town": ([*OURS, TOWN], 4_500),
    "tls-spread": ([*OURS, WEBSOCKET, "--tls"], 4_000),
    "tls-town": ([*OURS, WEBSOCKET, "--tls", TOWN], 3_000),
    "classic-spread": ([*OURS, CLASSIC], 4_000),
    "classic-town": ([*OURS, CLASSIC, TOWN], 2_500),
    "floor-spread": ([*PEER, "floor", "spread"], 6_000),
    "idiomatic-spread": ([*PEER, "state", "spread"], 900),
    "idiomatic-town": ([*PEER, "state", "town"], 700),
    "native-batched": ([*OURS, "--batched"], 20_000),
}
"""Each case's command, and the number of players to start from."""
NEAR_MISS_HZ = 23.5
RUN_S_MAX = 300


def run(case: str, players: int, seconds: float) -> tuple[bool, float, float]:
    """Whether one run held, its tick rate, and the server's share of its core in percent."""
    command = [*CASES[case][0], f"--players={players}", f"--seconds={seconds}"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=RUN_S_MAX).stdout
    if not output:
        sys.exit(f"{' '.join(command)} gave no result")
    result = json.loads(output)
    result = result["trials"][0] if "trials" in result else result
    print(json.dumps({"case": case, "players": players} | result), file=sys.stderr, flush=True)
    if "ok" in result:
        return result["ok"], result["tick_hz"] or 0, result["server_cpu_percent"] or 0
    return result["holds"], result["hz"], result["cpu_ms"] * result["hz"] / 10


def advance(case: str, search: Search, seconds: float, tries: int) -> None:
    """Try one number. A near miss may be noise, so it gets another try."""
    for _ in range(tries):
        holds, tick_hz, cpu_percent = run(case, search.players, seconds)
        if holds or tick_hz < NEAR_MISS_HZ:
            break
    search.note(holds, load_of(cpu_percent, tick_hz))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seconds", type=float, default=10, help="measured in each run")
    parser.add_argument("--tries", type=int, default=2, help="for a number that nearly holds")
    options = parser.parse_args()
    if not set(options.cases) <= CASES.keys():
        parser.error(f"the cases are {', '.join(CASES)}")
    allow_many_sockets()
    searches = {case: Search(CASES[case][1], players_max()) for case in options.cases or CASES}
    while waiting := [case for case, search in searches.items() if not search.done]:
        for case in waiting:
            advance(case, searches[case], options.seconds, max(1, options.tries))
    found = {case: {"held": s.held, "failed": s.failed} for case, s in searches.items()}
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    main()
