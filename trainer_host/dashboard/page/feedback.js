// Sound and vibration for what the chair has confirmed, so that the operator's eyes stay on it.

import { $, setText } from "./dom.js";
import { isMoving } from "./session.js";

const NOTE_S = 0.09;
const SIGNALS = {
  good: { hertz: [880, 1320], vibration: [40] },
  bad: { hertz: [220, 220], vibration: [50, 60, 50] },
  undo: { hertz: [660, 520], vibration: [15, 40, 15] },
  started: { hertz: [440, 550, 660], vibration: [120] },
  stopped: { hertz: [660, 550, 440], vibration: [300] },
  alarm: { hertz: [990, 700, 990, 700, 990, 700], vibration: [200, 80, 200, 80, 200] },
  refused: { hertz: [150, 150, 150], vibration: [15, 30, 15, 30, 15] },
};

const audio = new AudioContext(); // Now, because making one can freeze the page for longer than a drive allows.
let wakeLock = null;
let noticeTimer = 0;

export function signal(name) {
  const { hertz, vibration } = SIGNALS[name];
  navigator.vibrate?.(vibration);
  if (audio.state !== "running") return;
  const tone = new OscillatorNode(audio, { type: "triangle" });
  hertz.forEach((pitch, index) => tone.frequency.setValueAtTime(pitch, audio.currentTime + index * NOTE_S));
  tone.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + hertz.length * NOTE_S);
}

export function notice(text) {
  setText($("notice"), text);
  $("notice").hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 5000);
}

export function refuse(text) {
  if ($("notice").hidden || $("notice").textContent !== text) signal("refused");
  notice(text);
}

async function stayAwake() {
  if (document.hidden || (wakeLock && !wakeLock.released)) return;
  wakeLock = await navigator.wakeLock?.request("screen").catch(() => null);
}

function news(before, status) {
  if (status.mode === "fault" && before.mode !== "fault") return "alarm";
  if (isMoving(status) !== isMoving(before)) return isMoving(status) ? "started" : "stopped";
  if (status.good > before.good) return "good";
  if (status.bad > before.bad) return "bad";
  return status.good + status.bad < before.good + before.bad ? "undo" : null;
}

export function giveFeedback(session) {
  // Browsers allow sound, and Safari a wake lock, only after a touch or a key.
  for (const type of ["pointerup", "keydown"]) {
    addEventListener(type, () => {
      audio.resume();
      stayAwake();
    });
  }
  document.addEventListener("visibilitychange", stayAwake);
  stayAwake();
  session.addEventListener("refusal", ({ detail }) => refuse(detail.text));
  session.addEventListener("live", ({ detail: { before } }) => {
    const name = before && session.status && news(before, session.status);
    if (name && session.inControl && !session.live.scene?.teaching) signal(name);
  });
  let wasInSight = false;
  setInterval(() => {
    if (wasInSight && !session.status) signal("alarm");
    wasInSight = isMoving(session.status) && session.inControl && !session.live.scene?.teaching;
  }, 250);
}
