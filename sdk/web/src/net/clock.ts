// The estimate of the server's clock. Local times are milliseconds on any monotonic clock.

import { stampsApart } from "./wire.js";

/** The most that the estimate gains or loses, as a part of the time that passes. */
const SLEW = 0.005;
const SAMPLES_KEPT = 8;

export type Pong = [clientMs: number, receivedMs: number, sentMs: number];

export class ServerClock {
  /** Set once a stamp has been sent. From then on the estimate never jumps, which would look like a fast clock. */
  steady = false;
  /** Of the latest ping, without the server's own wait. */
  roundTripMs: number | undefined;
  #offsetMs: number;
  #wantedMs: number;
  #localMs: number;
  #samples: { roundTripMs: number; offsetMs: number }[] = [];

  constructor(serverMs: number, localMs: number) {
    this.#offsetMs = this.#wantedMs = serverMs - localMs;
    this.#localMs = localMs;
  }

  /** The server's time, not wrapped to 32 bits. */
  now(localMs: number): number {
    const mostMs = Math.max(0, localMs - this.#localMs) * SLEW;
    this.#localMs = Math.max(this.#localMs, localMs);
    this.#offsetMs += Math.max(-mostMs, Math.min(this.#wantedMs - this.#offsetMs, mostMs));
    return localMs + this.#offsetMs;
  }

  /** The quickest of the recent round trips says the most about the clock. */
  measure([clientMs, receivedMs, sentMs]: Pong, localMs: number): void {
    const roundTripMs = Math.max(0, stampsApart(Math.floor(localMs), clientMs) - stampsApart(sentMs, receivedMs));
    const estimateMs = Math.floor(this.now(localMs));
    const offsetMs = estimateMs + stampsApart(sentMs, estimateMs) + roundTripMs / 2 - localMs;
    this.roundTripMs = roundTripMs;
    this.#samples = [...this.#samples, { roundTripMs, offsetMs }].slice(-SAMPLES_KEPT);
    this.#wantedMs = this.#samples.reduce((best, next) =>
      next.roundTripMs <= best.roundTripMs ? next : best,
    ).offsetMs;
    if (!this.steady) this.#offsetMs = this.#wantedMs;
  }
}
