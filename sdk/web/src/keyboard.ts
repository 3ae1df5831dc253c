import { Key } from "./movement/steering.js";
import type { Player } from "./movement/walker.js";

/** By a key's place, whatever the keyboard's layout. */
const WASD_AND_ARROWS = {
  KeyW: Key.Up,
  KeyS: Key.Down,
  KeyA: Key.Left,
  KeyD: Key.Right,
  ArrowUp: Key.Up,
  ArrowDown: Key.Down,
  ArrowLeft: Key.Left,
  ArrowRight: Key.Right,
};

function isForThePage(event: KeyboardEvent): boolean {
  const [target] = event.composedPath();
  const typing =
    target instanceof HTMLElement &&
    (target.isContentEditable || target.matches("textarea, select, input:not([type=checkbox], [type=button])"));
  return typing || event.ctrlKey || event.metaKey || event.altKey;
}

/**
 * Steer a player with the page's keyboard, and give a function that ends that. `bindings` go by `KeyboardEvent.code`.
 * Typing and shortcuts are left alone, and keys are let go when the page loses the focus.
 */
export function bindKeyboard(player: Player, bindings: Record<string, number> = WASD_AND_ARROWS): () => void {
  const held = new Set<string>();
  const listening = new AbortController();
  const letGo = () => {
    held.clear();
    player.keys = 0;
  };
  const down = (event: KeyboardEvent) => {
    const key = bindings[event.code];
    if (!key || isForThePage(event)) return;
    event.preventDefault();
    if (event.repeat) return;
    held.add(event.code);
    player.press(key);
  };
  const up = ({ code }: KeyboardEvent) => {
    held.delete(code);
    if (![...held].some((other) => bindings[other] === bindings[code])) player.release(bindings[code] ?? 0);
  };
  const options = { signal: listening.signal };
  window.addEventListener("keydown", down, options);
  window.addEventListener("keyup", up, { ...options, capture: true });
  window.addEventListener("blur", letGo, options);
  document.addEventListener("visibilitychange", letGo, options);
  return () => {
    listening.abort();
    letGo();
  };
}
