// A connection as the client sees it, and the one that browsers have.

/** A link reports nothing before `Dial` has returned. */
export interface LinkEvents {
  open(): void;
  /** Bytes from the server, cut anywhere. */
  data(bytes: Uint8Array): void;
  /** The link could not be made, or has ended. */
  close(detail: string): void;
}

/** An ordered stream of bytes to a server. */
export interface Link {
  send(frame: Uint8Array<ArrayBuffer>): void;
  close(): void;
}

/** Begins to open a link. */
export type Dial = (url: URL, on: LinkEvents) => Link;

export const dialWebSocket: Dial = (url, on) => {
  const socket = new WebSocket(url);
  // A page is never told why a WebSocket failed.
  let detail = `${url.origin} cannot be reached, or does not let this page in`;
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    detail = "the connection was lost";
    on.open();
  };
  socket.onmessage = (event) => on.data(new Uint8Array(event.data));
  socket.onclose = () => on.close(detail);
  return { send: (frame) => socket.send(frame), close: () => socket.close() };
};
