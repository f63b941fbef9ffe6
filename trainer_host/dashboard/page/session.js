// What the page knows of the chair, and every command that it sends.

import { api, Socket } from "./link.js";

const STALE_MS = 700;
const HERE_EVERY_S = 0.1;
const AFTER_RELEASE_S = 0.15; // The chair refuses a hold that began before it heard the last release.

export const isMoving = (status) => status?.mode === "auto" || status?.mode === "manual";

export class Session extends EventTarget {
  hello = null;
  live = null;
  stopping = null; // from a press of stop until the chair confirms it
  #reportedMs = -Infinity;
  #provedS = -Infinity;
  #releasedS = -Infinity;
  #hold = null;
  #mustLift = false;
  #socket = new Socket("live", {
    isChatty: true,
    onMessage: (text) => this.#hear(JSON.parse(text)),
    onClose: () => {
      this.hello = null;
      this.#reportedMs = -Infinity;
      this.#endHold();
      this.#emit("closed");
    },
  });

  // Null unless the chair has spoken just now: an old "stopped" must never be shown as the truth.
  get status() {
    return (this.hello && performance.now() - this.#reportedMs < STALE_MS && this.live?.status) || null;
  }

  get inControl() {
    return Boolean(this.hello) && this.live?.operator === this.hello.sender;
  }

  get isDriver() {
    return Boolean(this.status) && this.status.driver === this.hello.sender;
  }

  get held() {
    return this.#hold?.wish ?? null;
  }

  ask(type, details = {}) {
    this.#socket.send({ type, ...details });
  }

  say(verb, details = {}) {
    const status = this.status;
    if (status) this.ask("say", { command: { verb, sender: "page", boot: status.boot, stamp_s: status.stamp_s, ...details } });
  }

  stop() {
    this.#sendStop();
    if (!this.status) api("stop", { method: "POST" }).catch(() => {}); // A new connection may get through.
    this.stopping = { boot: this.live?.status?.boot, stampS: this.live?.status?.stamp_s ?? 0 };
    this.#endHold();
  }

  // `wish` is a stick for between episodes and an action for within one; null lets go.
  hold(wish) {
    if (!wish) {
      this.#endHold();
      this.#mustLift = false;
    } else if (this.#hold) {
      this.#hold.wish = wish;
    } else if (this.#mustLift || !this.inControl || !this.status) {
      this.#mustLift = true;
    } else {
      this.#hold = { wish, sinceS: null, heeded: false };
      this.#prove();
    }
  }

  #sendStop() {
    this.ask("say", { command: { verb: "stop", sender: "page", boot: "", stamp_s: 0 } });
  }

  #endHold() {
    if (!this.#hold) return;
    this.say("release");
    this.#releasedS = this.live?.status?.stamp_s ?? -Infinity;
    this.#hold = null;
    this.#mustLift = true;
  }

  #hear(message) {
    if (message.type === "live") {
      this.#follow(message);
      this.ask("seen");
    } else {
      if (message.type === "hello") this.hello = message;
      this.#emit(message.type, message);
    }
  }

  #follow(live) {
    const before = this.live?.status;
    if (live.reports !== this.live?.reports) this.#reportedMs = performance.now();
    this.live = live;
    const status = this.status;
    if (status?.boot !== before?.boot) this.#provedS = this.#releasedS = -Infinity;
    if (this.stopping && status) {
      const isNewer = status.boot !== this.stopping.boot || status.stamp_s > this.stopping.stampS;
      if (isMoving(status)) this.#sendStop();
      else if (isNewer) this.stopping = null;
    }
    if (!status || !this.inControl || (this.#hold?.heeded && !this.isDriver)) this.#endHold();
    if (this.#hold?.sinceS && this.isDriver) this.#hold.heeded = true;
    if (status && status.stamp_s !== before?.stamp_s) this.#prove();
    this.#emit("live", { before });
  }

  // Only ever in answer to the chair or to a hand, never from a timer.
  #prove() {
    const status = this.status;
    const hold = this.#hold;
    if (document.hidden || this.stopping) return;
    if (hold && status.stamp_s > this.#releasedS + AFTER_RELEASE_S) {
      hold.sinceS ??= status.stamp_s;
      const wish = status.kind ? { action: hold.wish.action } : { stick: hold.wish.stick };
      this.say("drive", { ...wish, held_since_s: hold.sinceS });
    } else if (this.isDriver && this.inControl && status.stamp_s - this.#provedS >= HERE_EVERY_S) {
      this.#provedS = status.stamp_s;
      this.say("here");
    }
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
