// The gates of docs/concepts/movement.md. Every gate stops an actor from moving itself; the table gives the rest.

/** In the order of their bits. */
export const GATE_TABLE = {
  dead: { blocks: "turn act camera", clears: "goal keys" },
  stunned: { blocks: "turn act camera", clears: "goal" },
  knock_down: { blocks: "turn act camera", clears: "goal" },
  paralysis: { blocks: "turn act camera", clears: "" },
  faint: { blocks: "turn act camera", clears: "" },
  sleep: { blocks: "turn act camera", clears: "goal" },
  lock: { blocks: "turn camera", clears: "goal" },
  moving_skill: { blocks: "", clears: "goal" },
  syncing: { blocks: "turn act", clears: "goal" },
  private_shop: { blocks: "turn act camera", clears: "" },
  emotion: { blocks: "turn act camera", clears: "" },
} as const;

/** A state that stops an actor from moving itself. */
export type Gate = keyof typeof GATE_TABLE;

const GATES = Object.keys(GATE_TABLE) as Gate[];

export function gatesIn(mask: number): Gate[] {
  return GATES.filter((_, bit) => (mask >> bit) & 1);
}

export function blocks(gates: readonly Gate[], what: "turn" | "act" | "camera"): boolean {
  return gates.some((gate) => GATE_TABLE[gate].blocks.includes(what));
}

export function clears(gates: readonly Gate[], what: "goal" | "keys"): boolean {
  return gates.some((gate) => GATE_TABLE[gate].clears.includes(what));
}
