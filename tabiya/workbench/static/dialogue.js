// A guessing game in progress. Whatever is said waits its turn and is stored, so no click and no reload loses it.
import {context} from "./api.js";
import {button, capitalised} from "./dom.js";
import {work} from "./drafts.js";
import {keep, recall} from "./storage.js";

export class Dialogue {
  // `request(game, lines)` gives the standing after some lines, which `show` draws. Refusals go in `note`.
  constructor(name, note, request, show) {
    Object.assign(this, {name, note, request, show, game: recall(name), standing: null, running: null});
  }

  // A game keeps to the lists and the positions that it started with.
  start() {
    const {flipped, ...page} = context;
    this.game = {given: {...page, text: work.lists}, seed: Math.floor(Math.random() * 2 ** 30), lines: [], waiting: []};
    this.standing = null;
    this.resume();
  }

  say(line) {
    this.game.waiting.push(line);
    this.resume();
  }

  async resume() {
    const {game} = this;
    keep(this.name, game);
    if (!this.standing) this.show(null);
    if (this.running === game) return;
    this.running = game;
    while (this.game === game && (!this.standing || game.waiting.length) && await this.advance(game));
    if (this.running === game) this.running = null;
  }

  // Returns whether to go on. A line that is refused is dropped; one that got no reply is kept for another try.
  async advance(game) {
    const next = this.standing ? game.waiting.slice(0, 1) : [];
    const outcome = await this.request(game, [...game.lines, ...next]).then(standing => ({standing}), error => ({error}));
    if (this.game !== game) return false;
    const isRefused = outcome.error?.status === 422 && next.length > 0;
    if (outcome.error && !isRefused) {
      if (!this.standing) this.show(null, true);
      this.note.replaceChildren(`${capitalised(outcome.error.message)} `, button("Try again", () => this.resume()));
      return false;
    }
    game.waiting.splice(0, next.length);
    if (!isRefused) {
      game.lines.push(...next);
      this.show(this.standing = outcome.standing);
    }
    this.note.textContent = isRefused ? capitalised(outcome.error.message) : outcome.standing.note ?? "";
    if (isRefused) this.onRefusal?.(next[0]);
    keep(this.name, game);
    return true;
  }
}
