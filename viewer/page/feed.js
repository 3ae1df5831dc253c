// The connection to the viewer: the token, and asking for one frame at a time.

import { decodeMsgpack } from "./truestep-client.js";

const FRAME_MS = 80;
const RETRY_MS = 1500;
/** A connection that has been silent for this long is given up, and made again. */
const SILENCE_MS_MAX = 20_000;
const TOKEN_KEY = "truestep-token";

export const rememberToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);
export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN_KEY));
const tokenBytes = () => new TextEncoder().encode(sessionStorage.getItem(TOKEN_KEY) ?? "");

export function fetchWithToken(path, signal) {
  return fetch(path, { signal, headers: { Authorization: `Bearer ${String.fromCharCode(...tokenBytes())}` } });
}

export class Feed {
  /** What to ask for. `seek` is sent once. */
  wish = { zone: "", player: "", actor: 0, serial: 0, seek: null, speed: 0 };
  #handlers;
  #socket = null;
  #timer = 0;
  #asked = null;
  #askedMs = 0;
  #waiting = false;

  /** `handlers` has `frame(frame)`, `lost(reason)` and `locked()`. A frame's `asked` is its wish. */
  constructor(handlers) {
    this.#handlers = handlers;
    document.addEventListener("visibilitychange", () => this.#ask());
    setInterval(() => this.waitedMs > SILENCE_MS_MAX && this.#abandon(), RETRY_MS);
  }

  /** For the frame that is on its way, if one is. */
  get waitedMs() {
    return this.#waiting ? performance.now() - this.#askedMs : 0;
  }

  async connect() {
    const response = await fetchWithToken("access", AbortSignal.timeout(SILENCE_MS_MAX)).catch(() => null);
    if (response?.status === 401) return this.#handlers.locked();
    if (!response?.ok) return this.#retry(response ? await response.text() : "");
    const url = new URL("feed", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const hex = Array.from(tokenBytes(), (byte) => byte.toString(16).padStart(2, "0")).join("");
    const socket = (this.#socket = new WebSocket(url, ["truestep-viewer", `token-${hex}`]));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#ask();
    socket.onmessage = (event) => this.#take(decodeMsgpack(new Uint8Array(event.data)));
    socket.onclose = (event) => this.#retry(event.reason);
  }

  /** Change the wish, and ask at once if no frame is on its way. */
  want(changes) {
    Object.assign(this.wish, changes);
    this.#ask();
  }

  #ask() {
    if (this.#waiting || document.hidden || this.#socket?.readyState !== WebSocket.OPEN) return;
    clearTimeout(this.#timer);
    this.#socket.send(JSON.stringify(this.wish));
    this.#asked = { ...this.wish };
    this.wish.seek = null;
    this.#waiting = true;
    this.#askedMs = performance.now();
  }

  #take(frame) {
    const restMs = this.wish.seek === null ? this.#askedMs + FRAME_MS - performance.now() : 0;
    this.#waiting = false;
    this.#timer = setTimeout(() => this.#ask(), restMs);
    this.#handlers.frame({ ...frame, asked: this.#asked });
  }

  #abandon() {
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#retry("it has stopped answering");
  }

  #retry(reason) {
    this.#waiting = false;
    this.#handlers.lost(reason);
    setTimeout(() => this.connect(), RETRY_MS);
  }
}
