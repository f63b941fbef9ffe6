// The operator's buttons, by touch, keyboard and gamepad.

import { $, setText } from "./dom.js";
import { notice, refuse } from "./feedback.js";
import { isMoving } from "./session.js";

const KEYS = { " ": "stop", escape: "stop", enter: "start", g: "good", b: "bad", u: "undo", f: "goal", x: "discard", c: "clear" };
const GAMEPAD = { 0: "good", 1: "stop", 2: "bad", 3: "goal", 5: "discard", 8: "undo", 9: "start" }; // the standard layout
const AT_ONCE = ["stop", "good", "bad", "goal"]; // as the thumb lands, not as it lifts
const CONFIRM_MS = 3000;

export const isTyping = (event) => event.target.matches("input, select");

export class Controls {
  #discardAskedMs = -Infinity;
  #gamepadDown = new Map();

  constructor(session) {
    this.session = session;
    for (const verb of new Set(Object.values(KEYS))) {
      const isAtOnce = AT_ONCE.includes(verb);
      $(verb).addEventListener("mousedown", (event) => event.preventDefault()); // Focus would redirect Enter.
      $(verb).addEventListener("pointerdown", (event) => isAtOnce && (verb === "stop" || !event.button) && this.press(verb));
      $(verb).addEventListener("click", (event) => (!isAtOnce || !event.detail) && this.press(verb));
    }
    addEventListener("keydown", (event) => this.#onKey(event));
    addEventListener("keyup", (event) => event.key === " " && !event.target.matches("input") && event.preventDefault());
    addEventListener("contextmenu", (event) => isTyping(event) || event.preventDefault());
    addEventListener("gesturestart", (event) => event.preventDefault()); // Safari's pinch
    addEventListener("change", ({ target }) => target.matches("select:not(form *)") && target.blur());
    addEventListener("click", ({ target, detail }) => detail && target.closest("button, summary")?.blur());
  }

  press(verb) {
    const session = this.session;
    $(verb).classList.add("pressed");
    setTimeout(() => $(verb).classList.remove("pressed"), 120);
    if (verb === "stop") return session.stop();
    if (!session.status) return refuse("That did not reach the chair: there is no signal.");
    if ($(verb).disabled || $(verb).hidden) return;
    if (verb === "discard") {
      const isConfirmed = performance.now() - this.#discardAskedMs < CONFIRM_MS;
      this.#discardAskedMs = isConfirmed ? -Infinity : performance.now();
      if (!isConfirmed) return refuse("Press Discard again to take this episode out of learning for good.");
      notice("Discarding the episode.");
    }
    session.say(verb, verb === "start" ? { kind: $("kind").value, for_s: 60 * $("minutes").value || null } : {});
  }

  // A button that is already down when a gamepad appears asks for nothing.
  pollGamepads(gamepads) {
    const before = this.#gamepadDown;
    this.#gamepadDown = new Map(gamepads.map((pad) => [pad.index, pad.buttons.map((button) => button.pressed)]));
    for (const [index, down] of this.#gamepadDown) {
      for (const [button, verb] of Object.entries(GAMEPAD)) {
        if (down[button] && before.get(index)?.[button] === false) this.press(verb);
      }
    }
  }

  draw() {
    const { status, live, inControl, isDriver, stopping } = this.session;
    const may = Boolean(status) && inControl && !live.scene?.teaching;
    const isPaused = isDriver && status.mode === "manual" && status.kind && status.kind !== "demonstration";
    const hasEpisode = Boolean(status?.kind || status?.step);
    setText($("start").firstChild, isPaused ? "Resume" : "Start");
    $("start").disabled = !(may && !stopping && (isPaused || (status.ready && !live.scene?.returning)));
    $("goal").disabled = !(may && status.kind);
    $("good").disabled = $("bad").disabled = $("discard").disabled = !(may && hasEpisode);
    $("undo").disabled = !(may && status.good + status.bad);
    $("clear").hidden = !(may && status.mode === "fault");
    $("kind").disabled = !may || isMoving(status) || status.deployed;
    $("minutes").disabled = !may || isMoving(status);
    if (!status) return;
    $("minutes").hidden = status.reward === "operator";
    if (status.kind) $("kind").value = status.kind;
    else if (status.deployed !== ($("kind").value === "deployed")) $("kind").value = status.deployed ? "deployed" : "training";
    setText($("good-count"), status.good);
    setText($("bad-count"), status.bad);
  }

  #onKey(event) {
    const verb = KEYS[event.key?.toLowerCase()];
    if (verb === "stop") {
      if (event.key === " " && event.target.matches("input") && !isMoving(this.session.status)) return;
    } else if (!verb || isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) {
      return;
    } else if (verb === "start" && event.target !== document.body && !event.repeat) {
      return; // Enter belongs to whatever has the focus.
    }
    event.preventDefault();
    if (!event.repeat) this.press(verb);
  }
}
