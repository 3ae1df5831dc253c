"""Runs one case of the peer and prints one JSON line. Needs Linux, two cores and Node 22.

Usage: python run.py state|event|bytes|floor spread|town --players N [--seconds S]
"""

import argparse
import json
import os
import resource
import subprocess
import sys

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[-2:]
NODE = ["node", "--max-semi-space-size=64", "server.js"]


def start(core, *command):
    return subprocess.Popen(
        ["taskset", "-c", str(core), *map(str, command)],
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "NODE_ENV": "production"},
    )


def run(label, command, wire, n, place):
    server, client = start(SERVER_CORE, *command), None
    try:
        port = int(server.stdout.readline())
        client = start(CLIENT_CORE, sys.executable, "load.py", wire, port, n, place)
        samples = json.loads(client.communicate()[0])
        result = json.loads(server.stdout.read().splitlines()[-1])
    finally:
        for process in filter(None, (server, client)):
            process.kill()
            process.wait()
    t0, t1 = result.pop("t0"), result.pop("t1")
    window = [sample for sample in samples if t0 <= sample[0] <= t1]
    elapsed, size, cpu = (b - a for a, b in zip(window[0], window[-1], strict=True))
    result["bytes_s"] = size / elapsed / n
    result["client_cpu"] = cpu / elapsed
    result["moves_s"] = result.pop("received") / (t1 - t0) / n
    result["holds"] = (
        result["hz"] >= 24.5 and result["p99_ms"] <= 60 and result["moves_s"] >= 0.97 / 0.3
    )
    rounded = {k: round(v, 2) if isinstance(v, float) else v for k, v in result.items()}
    print(json.dumps({"run": label, "n": n, **rounded}), flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", choices=("state", "event", "bytes", "floor"))
    parser.add_argument("place", choices=("spread", "town"))
    parser.add_argument("--players", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    style, place, n = options.style, options.place, options.players
    if style == "floor":
        run(f"floor {place}", [sys.executable, "floor.py", n, options.seconds], "tcp", n, place)
        return
    if not os.path.isdir("node_modules"):
        flags = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", *flags], check=True, stdout=sys.stderr)
    run(f"{style} {place}", [*NODE, style, n, options.seconds], "colyseus", n, place)


if __name__ == "__main__":
    main()
