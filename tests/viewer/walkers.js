// Runs in the page: play mode's own collision and walker, on a clock of their own.
async ({ digest, chunks, discs, ways, starts, seconds, haste, blind, frameMsMax, held }) => {
  const { Chunk } = await import("/chunk.js");
  const { Ground } = await import("/play/ground.js");
  const { Walker } = await import("/play/walker.js");
  const ground = new Ground();
  for (const key of chunks) {
    const chunk = new Chunk(await (await fetch(`/chunks/${digest}/${key}`)).arrayBuffer());
    ground.chunks.set(key, chunk);
    ground.cellCm = chunk.cellCm;
  }
  ground.discs = discs.map(([x, y, radius]) => ({ x, y, radius }));

  let seed = 1;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  let touches = 0;
  const felt = {
    firstHit(from, to) {
      const hit = blind ? null : ground.firstHit(from, to);
      touches += hit !== null;
      return hit;
    },
  };

  function walk([x, y, speedSubS]) {
    const walker = new Walker(felt, {});
    const packets = [];
    walker.change({ cause: 2, x, y, speedSubS, gates: 0 });
    walker.haste = haste;
    for (let nowMs = 5000, steerMs = 0; nowMs < 5000 + seconds * 1000; ) {
      if (held) walker.direction = held;
      else if (nowMs >= steerMs) {
        const keys = [below(3) - 1, below(3) - 1];
        walker.direction = below(2) && (keys[0] || keys[1]) ? keys : null;
        if (!walker.direction) walker.click([x + below(4000) - 2000, y + below(4000) - 2000]);
        steerMs = nowMs + (below(4) ? below(2500) : below(120));
      }
      const elapsedMs = 1 + below(frameMsMax);
      nowMs += elapsedMs;
      for (const packet of walker.advance(elapsedMs, nowMs, 1)) packets.push([nowMs, ...packet.slice(1)]);
    }
    return packets;
  }

  const clear = ways.map(([from, to]) => ground.firstHit(from, to) === null);
  return JSON.stringify({ clear, walks: starts.map(walk), touches });
}
