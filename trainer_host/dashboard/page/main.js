import { drawBanner, drawHealth } from "./banner.js";
import { Camera } from "./camera.js";
import { Controls } from "./controls.js";
import { $ } from "./dom.js";
import { giveFeedback } from "./feedback.js";
import { Hand } from "./hand.js";
import { Room } from "./room.js";
import { Routes } from "./routes.js";
import { Session } from "./session.js";

const DRAW_EVERY_MS = 33;

const session = new Session();
const controls = new Controls(session);
const hand = new Hand(session);
const routes = new Routes(session);
const views = [controls, hand, routes, new Camera(session), new Room(session)];
giveFeedback(session);

$("take-control").addEventListener("click", () => session.ask("takecontrol"));
$("simulate").addEventListener("click", () => session.ask("simulate", { on: !session.live.scene.teaching }));

const tabs = document.querySelectorAll("nav button");
for (const tab of tabs) {
  tab.addEventListener("click", () => {
    hand.letGo();
    document.body.dataset.tab = tab.dataset.tab;
    for (const other of tabs) other.setAttribute("aria-pressed", other === tab);
  });
}

setInterval(() => {
  const gamepads = [...(navigator.getGamepads?.() ?? [])].filter((pad) => pad?.connected && pad.mapping === "standard");
  controls.pollGamepads(gamepads);
  hand.pollGamepads(gamepads);
}, 10);

setInterval(() => {
  hand.actions = routes.route?.task.actions ?? hand.actions;
  drawBanner(session);
  drawHealth(session);
  for (const view of views) view.draw();
}, DRAW_EVERY_MS);
