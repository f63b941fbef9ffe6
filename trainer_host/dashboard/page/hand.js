// Driving by hand, hold-to-run. Anything that could hide a release counts as one.

import { isTyping } from "./controls.js";
import { $, fill, html, setText } from "./dom.js";

const ARROWS = {
  up: { key: "ArrowUp", glyph: "↑", name: "forward", stick: [0, 0.8] },
  left: { key: "ArrowLeft", glyph: "←", name: "left", stick: [-0.8, 0] },
  down: { key: "ArrowDown", glyph: "↓", name: "back", stick: [0, -0.8] },
  right: { key: "ArrowRight", glyph: "→", name: "right", stick: [0.8, 0] },
};
const SLOW = [0, 0.35]; // An episode has no reverse, so pulling back asks for this.
const DEAD_MAN = 4; // the gamepad's left shoulder
const DEAD_ZONE = 0.25;

export class Hand {
  actions = []; // the route's, each with its stick
  #down = new Map(); // from a finger or key to the arrow or action that it holds
  #gamepadStick = null;
  #gamepadMustLift = true;

  constructor(session) {
    this.session = session;
    $("pad").addEventListener("pointerdown", (event) => {
      const button = event.target.closest("button:enabled");
      if (!button || event.button) return;
      event.preventDefault();
      button.setPointerCapture(event.pointerId);
      this.#set(event.pointerId, button.dataset.hold);
    });
    for (const type of ["pointerup", "pointercancel", "lostpointercapture"]) {
      addEventListener(type, (event) => this.#set(event.pointerId, null), true);
    }
    addEventListener("keydown", (event) => {
      if (event.metaKey) return this.letGo(); // macOS sends no keyup while Command is down.
      const arrow = Object.keys(ARROWS).find((name) => ARROWS[name].key === event.key);
      if (!arrow || isTyping(event) || event.altKey || !session.inControl) return;
      event.preventDefault();
      if (!event.repeat) this.#set(event.key, arrow);
    });
    addEventListener("keyup", (event) => this.#set(event.key, null));
    for (const type of ["blur", "pagehide", "gamepaddisconnected"]) addEventListener(type, () => this.letGo());
    document.addEventListener("visibilitychange", () => this.letGo(), true);
  }

  letGo() {
    this.#down.clear();
    this.#gamepadStick = null;
    this.#gamepadMustLift = true;
    this.session.hold(null);
  }

  pollGamepads(gamepads) {
    const pad = gamepads.find((pad) => pad.buttons[DEAD_MAN]?.pressed);
    if (!pad) this.#gamepadMustLift = !gamepads.length;
    const stick = pad && [0.8 * pad.axes[0], -0.8 * pad.axes[1]];
    this.#gamepadStick = stick && !this.#gamepadMustLift && Math.hypot(...stick) > DEAD_ZONE ? stick : null;
    this.#update();
  }

  draw() {
    const { status, live, inControl } = this.session;
    const inEpisode = Boolean(status?.kind);
    const reached = Object.values(ARROWS).map(({ stick }) => this.#nearest(stick));
    const others = this.actions.map((_, index) => index).filter((index) => !reached.includes(index));
    if (fill($("pad"), others, () => [...Object.keys(ARROWS), ...others].map(padButton))) this.letGo();
    const held = this.session.held ? [...this.#down.values()] : [];
    for (const button of $("pad").children) {
      const arrow = ARROWS[button.dataset.hold];
      const action = this.actions[arrow ? this.#nearest(arrow.stick) : button.dataset.hold];
      setText(button.lastChild, arrow && !inEpisode ? arrow.name : (action?.name ?? ""));
      button.dataset.held = held.includes(button.dataset.hold);
      button.disabled = !(status && inControl) || status.mode === "fault" || Boolean(live.scene?.teaching);
    }
    setText($("drive-note"), inEpisode ? "Hold to take over. It learns from you." : "Hold to move. This is not learned from.");
  }

  #set(source, held) {
    if (held) this.#down.set(source, held);
    else this.#down.delete(source);
    this.#update();
  }

  #update() {
    const sticks = [...this.#down.values()].map((held) => ARROWS[held]?.stick ?? [this.actions[held].x, this.actions[held].y]);
    if (this.#gamepadStick) sticks.push(this.#gamepadStick);
    if (!sticks.length) return this.session.hold(null);
    const stick = [0, 1].map((axis) => Math.max(-0.8, Math.min(0.8, sticks.reduce((sum, part) => sum + part[axis], 0))));
    this.session.hold({ stick, action: this.#nearest(sticks.at(-1)) });
  }

  #nearest(stick) {
    const [x, y] = stick[1] < -Math.abs(stick[0]) ? SLOW : stick;
    const distances = this.actions.map((action) => Math.hypot(action.x - x, action.y - y));
    return distances.length ? distances.indexOf(Math.min(...distances)) : null;
  }
}

function padButton(hold) {
  const button = html("button", { "data-hold": hold, tabindex: -1 }, html("b", {}, ARROWS[hold]?.glyph ?? ""), html("span"));
  if (hold in ARROWS) button.style.gridArea = hold;
  return button;
}
