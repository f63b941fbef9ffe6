// Named routes: choose, create, roll back, deploy and withdraw.

import { drawCurve } from "./curve.js";
import { $, fill, html, setText, tiles } from "./dom.js";
import { notice } from "./feedback.js";
import { api } from "./link.js";
import { isMoving } from "./session.js";

const KINDS = { training: "Goal in training", evaluation: "Goal in tries", deployed: "Arrived alone" };
const ROAMING_STEPS = 30;
const option = ([value, label]) => html("option", { value }, label);

export class Routes {
  route = null; // as the trainer knows it; null for one that only the chair has
  #name = "default"; // the chair's choice or, while the chair is away, the page's
  #names = [];
  #loaded = "";
  #created = null; // to be chosen as soon as the chair has it

  constructor(session) {
    this.session = session;
    const change = (id, details = () => ({})) =>
      $(id).addEventListener("click", () => session.ask(id.replace("-", ""), { route: this.#name, ...details() }));
    change("roll-back", () => ({ episode: Number($("actor").value) || null }));
    change("deploy");
    change("withdraw");
    $("route").addEventListener("change", () => {
      if (session.status) session.say("route", { route: $("route").value });
      else this.#name = $("route").value;
    });
    $("create").addEventListener("submit", (event) => {
      event.preventDefault();
      const { route, steps, advisor, reward, learner } = event.target.elements;
      const chosen = { advised_by: advisor.value || null, reward: reward.value, learner: learner.value || null };
      session.ask("create", { route: route.value, episode_steps: Number(steps.value), ...chosen });
    });
    $("create").elements.reward.addEventListener("change", ({ target }) => {
      const { steps } = target.form.elements;
      steps.value = target.value === "operator" ? steps.defaultValue : ROAMING_STEPS;
    });
    session.addEventListener("done", ({ detail: { ask } }) => ask.type === "create" && this.#onCreated(ask.route));
    session.addEventListener("hello", () => (this.#loaded = ""));
    new ResizeObserver(() => drawCurve(this.route?.episodes ?? [])).observe($("curve"));
  }

  #onCreated(name) {
    this.#created = name;
    $("create").reset();
    $("new-route").open = false;
    document.activeElement.blur();
    notice(`Created the route “${name}”.`);
  }

  async #load(wanted) {
    this.#loaded = wanted;
    try {
      const response = await api(`route?${new URLSearchParams({ name: this.#name })}`);
      const route = response.ok ? await response.json() : null;
      if (this.#loaded !== wanted) return;
      this.route = route;
    } catch {
      setTimeout(() => (this.#loaded = ""), 1000);
      return;
    }
    this.#names = this.route?.routes ?? this.#names;
    drawCurve(this.route?.episodes ?? []);
  }

  draw() {
    const { hello, live, status, inControl } = this.session;
    if (status?.routes.includes(this.#created)) {
      this.session.say("route", { route: this.#created });
      this.#created = null;
    }
    this.#name = status?.route ?? this.#name;
    const wanted = `${live?.revision} ${this.#name}`;
    if (hello && live && wanted !== this.#loaded) this.#load(wanted);

    const route = this.route?.task.route === this.#name ? this.route : null;
    const may = inControl && !isMoving(status) && !live.scene?.teaching;
    const named = (names) => names.map((name) => option([name, name]));
    fill($("route"), status?.routes ?? this.#names, named);
    fill($("create").elements.advisor, this.#names, (names) => [option(["", "No other route"]), ...named(names)]);
    if (document.activeElement !== $("route")) $("route").value = this.#name;
    $("route").disabled = Boolean(status) && !may;
    $("new-route").hidden = !inControl;
    $("create").querySelector("button").disabled = !may;

    const { rolled_back_to: pinned = null, deployed = null } = route?.standing ?? {};
    this.#drawActors(route, pinned);
    setText($("standing"), describe(route, status));
    const rate = ([reached, episodes] = []) => (episodes ? `${reached} of ${episodes}` : "–");
    tiles($("success"), Object.entries(KINDS).map(([kind, label]) => [label, rate(route?.success[kind])]));
    $("success").hidden = Boolean(route) && route.task.reward !== "operator"; // It has no goal.
    const choice = deployed ?? pinned ?? route?.best;
    setText($("deploy"), !choice ? "Deploy" : choice === route.best ? "Deploy the best" : `Deploy actor ${choice}`);
    $("deploy").disabled = !(may && choice && !deployed);
    $("withdraw").disabled = !(may && route && (deployed || status?.deployed));
    $("actor").disabled = !(may && route?.kept.length && !deployed);
    $("roll-back").disabled = $("actor").disabled || (Number($("actor").value) || null) === pinned;
  }

  #drawActors(route, pinned) {
    if (route === this.drawnRoute) return;
    this.drawnRoute = route;
    const means = new Map(route?.episodes.map(({ episode, mean }) => [episode, mean]));
    const label = (episode) =>
      `Actor ${episode}${means.get(episode) == null ? "" : `: mean ${means.get(episode).toFixed(1)}`}${episode === route.best ? ", the best" : ""}`;
    const kept = route?.kept.toReversed().map((episode) => [episode, label(episode)]) ?? [];
    $("actor").replaceChildren(...[["", "The newest actor"], ...kept].map(option));
    $("actor").value = route?.standing.deployed ?? pinned ?? "";
  }
}

// "On the chair" is only ever the chair's own word.
function describe(route, status) {
  if (!route) return status ? "Only the chair has it. Create it here to manage it." : "";
  const { deployed, rolled_back_to: pinned, withdrawing } = route.standing;
  if (deployed) return status?.deployed ? `Actor ${deployed} is deployed on the chair` : "Deploying: waiting for the chair";
  if (withdrawing && (!status || status.deployed)) return "Withdrawing: waiting for the chair";
  if (status?.deployed) return "Deployed from another folder";
  if (pinned) return `Rolled back to actor ${pinned}`;
  const { episode_steps: steps, reward, options } = route.task;
  const kind = [options.length && "an errand", reward !== "operator" && reward, route.learner !== "bdpi" && route.learner];
  return [`${steps} steps an episode`, ...kind, route.advised && "with another route's advice"].filter(Boolean).join(", ");
}
