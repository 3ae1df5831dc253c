// Where a client goes when a connection ends: after a redirect, to another node, or nowhere.

/** How long a client tries to reach the node that it was sent to, even if it does not reconnect. */
const REDIRECT_MS_MAX = 30_000;
/** Between attempts, on average. It is varied, so that a dead node's clients do not come at once. */
const RETRY_MS = 500;
/** This many redirects in a row are followed at once; later ones wait. */
const PROMPT_REDIRECTS_MAX = 4;
/** Further nodes that redirects name are not remembered. */
const NODES_MAX = 64;
const RETRIED_REASONS = ["closed", "timeout", "shutdown", "unavailable", "busy"];

export type Redirect = [host: string, port: number, zone: string, ticket?: string, ports?: Record<string, number>];

export class Route {
  /** Of the present connection, or of the next. */
  url: URL;
  /** The token that a redirect gave, until it has been used. */
  ticket = "";
  #nodes: string[];
  #reconnectMs: number;
  #redirect: Redirect | undefined;
  #redirects = 0;
  #sinceMs: number | undefined;
  /** Nodes yet to be tried, while no zone has ever been joined. */
  #untried: number | undefined;

  constructor(url: string, others: readonly string[], reconnectS: number) {
    this.url = new URL(url);
    this.#nodes = [...new Set([url, ...others].map((node) => new URL(node).href))];
    this.#untried = this.#nodes.length - 1;
    this.#reconnectMs = reconnectS * 1000;
  }

  joined(): void {
    this.ticket = "";
    this.#redirects = 0;
    this.#sinceMs = this.#untried = undefined;
  }

  redirected(redirect: Redirect): void {
    this.#redirect = redirect;
    this.#redirects++;
    this.ticket = redirect[3] || this.ticket;
  }

  /** Choose the next `url`, and give the wait before trying it; or nothing if the session is over. */
  next(reason: string, nowMs: number): number | undefined {
    const redirect = this.#redirect;
    this.#redirect = undefined;
    this.#sinceMs ??= nowMs;
    if (!this.#mayTry(nowMs - this.#sinceMs)) return undefined;
    const delayMs = RETRY_MS * (0.5 + Math.random());
    if (redirect) {
      if (!this.#follow(redirect)) return undefined;
      return this.#redirects > PROMPT_REDIRECTS_MAX ? delayMs : 0;
    }
    if (reason === "unauthorized" && this.ticket) this.ticket = "";
    else if (!RETRIED_REASONS.includes(reason)) return undefined;
    this.url = new URL(this.#nodes[(this.#nodes.indexOf(this.url.href) + 1) % this.#nodes.length] ?? this.url);
    return delayMs;
  }

  #mayTry(lostMs: number): boolean {
    if (this.#redirects) return lostMs < Math.max(this.#reconnectMs, REDIRECT_MS_MAX);
    return this.#untried === undefined ? lostMs < this.#reconnectMs : this.#untried-- > 0;
  }

  /** The scheme stays, so a redirect never drops TLS. */
  #follow([host, tcpPort, , , ports]: Redirect): boolean {
    const { protocol, pathname } = this.url;
    const port = protocol.startsWith("ws") ? ports?.websocket : tcpPort;
    try {
      this.url = new URL(`${protocol}//${host.includes(":") ? `[${host}]` : host}:${port}${pathname}`);
    } catch {
      return false; // the node has no port for this wire
    }
    if (!this.#nodes.includes(this.url.href) && this.#nodes.length < NODES_MAX) this.#nodes.push(this.url.href);
    return true;
  }
}
