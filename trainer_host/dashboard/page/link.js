// The page's connection to the trainer. A hidden page has none, so it counts as a lost device and costs no video.

const KEY = new URLSearchParams(location.search).get("key");
const RETRY_MS = 1000;
const DEAD_MS = 4000;

export const api = (path, options = {}) =>
  fetch(`/api/${path}`, { ...options, headers: { Authorization: `Bearer ${KEY}` } });

export class Socket {
  #socket = null;
  #heardMs = 0;

  // `isChatty`: the server speaks several times a second, so silence means a dead connection.
  constructor(path, { onMessage, onClose = () => {}, isChatty = false }) {
    Object.assign(this, { path, onMessage, onClose });
    const tend = () => {
      if (document.hidden || (isChatty && performance.now() - this.#heardMs > DEAD_MS)) this.drop();
      if (!document.hidden && !this.#socket) this.#open();
    };
    document.addEventListener("visibilitychange", tend);
    setInterval(tend, RETRY_MS);
    tend();
  }

  // Nothing is kept for later: what cannot go now does not go.
  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  drop() {
    const socket = this.#socket;
    if (!socket) return;
    this.#socket = socket.onmessage = socket.onclose = null;
    socket.close();
    this.onClose();
  }

  #open() {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/${this.path}?key=${KEY}`);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      this.#heardMs = performance.now();
      this.onMessage(data);
    };
    socket.onclose = () => this.drop();
    this.#socket = socket;
    this.#heardMs = performance.now();
  }
}
