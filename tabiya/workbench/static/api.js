// Requests to the server, whose replies may be slow, and may come in any order.
import {button, capitalised, faint, make, on} from "./dom.js";

// What every request says of the page. `main.js`, `place.js` and `drafts.js` keep it up to date.
export const context = {choice: {}, flipped: false};

const REFUSALS = {
  403: "The workbench was started again, with a new secret. Open the address that it printed in the terminal.",
  413: "That is too large to send.",
};

export async function post(path, body, type) {
  const reply = await fetch(`/api/${path}`, {method: "POST", headers: {"Content-Type": type}, body}).catch(() => {
    throw new Error("The workbench does not answer. Is it still running in your terminal?");
  });
  if (reply.ok) return reply.json();
  const details = await reply.json().catch(() => ({}));
  const message = details.error ?? REFUSALS[reply.status] ?? `The request failed (${reply.status}).`;
  throw Object.assign(new Error(message), {status: reply.status, details});
}

export const ask = (route, given = {}) => post(route, JSON.stringify({...context, ...given}), "application/json");

// Fills a part of the page with the elements that `work` gives, unless it was filled from these `inputs`
// already. Of several under way only the latest is shown; `work` may ask `isLatest()` and `show` as it goes.
const filled = new Map();
export function fill(part, inputs, work, waiting = "Working…") {
  const turn = {key: JSON.stringify([inputs, context])};
  if (filled.get(part)?.key !== turn.key) {
    filled.set(part, turn);
    turn.done = run(part, turn, work, waiting, () => fill(part, inputs, work, waiting));
  }
  return filled.get(part).done;
}

async function run(part, turn, work, waiting, retry) {
  const isLatest = () => filled.get(part) === turn;
  const show = elements => {
    if (!isLatest()) return;
    part.replaceChildren(...elements);
    part.ariaBusy = false;
  };
  part.ariaBusy = true;
  if (!part.firstChild && waiting) part.append(faint(waiting));
  try {
    show(await work({isLatest, show}));
  } catch (error) {
    if (!error.status && error instanceof TypeError) reportError(error);
    turn.key = null;
    const again = error.status === 422 ? [] : [" ", button("Try again", retry)];
    show([make("p", {className: "note"}, capitalised(error.message), ...again)]);
  }
}

export function empty(part) {
  filled.delete(part);
  part.replaceChildren();
  part.ariaBusy = false;
}

// No figure may stay on screen under a header that describes other positions.
on("selection", () => document.querySelectorAll("[data-results]").forEach(empty));

// For work that keeps the server busy: one call at a time, and of those that wait, only the last.
export function oneAtATime(work) {
  let running = false, isWanted = false;
  return async () => {
    isWanted = true;
    if (running) return;
    running = true;
    try {
      while (isWanted) { isWanted = false; await work(); }
    } finally {
      running = false;
    }
  };
}
