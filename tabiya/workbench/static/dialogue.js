// A guessing game in progress. Whatever is said waits its turn and is kept on disk, so no click and no restart loses it.
import {ask, context} from "./api.js";
import {button, capitalised} from "./dom.js";
import {work} from "./drafts.js";
import {selection} from "./place.js";
import {hold, isReplaced, keep, others, recall} from "./storage.js";

// The chosen positions, in short.
export const about = () => JSON.stringify([selection.source, selection.filters, selection.moment, selection.structure, selection.positions]);

export class Dialogue {
  // `request(game, lines)` gives the standing after some lines, which `show` draws. Refusals go in `note`.
  constructor(name, note, request, show) {
    Object.assign(this, {name, note, request, show, game: recall(name), standing: null, running: null});
    const later = this.game && isReplaced(name) && others(name).findLast(({value}) => value.seed === this.game.seed);
    if (later) this.turnTo(later);  // the same game, taken further in another tab
  }

  // A game keeps to the lists and the positions that it started with. Its `deal` comes from the server.
  start() {
    const {flipped, files_id, ...page} = context;
    this.game = {given: {rule_text: "", ...page, text: work.lists}, seed: Math.floor(Math.random() * 2 ** 30), about: about(), deal: null, lines: [], waiting: []};
    this.standing = null;
    keep(this.name, this.game, others(this.name).filter(({value}) => value.isOver));
    this.resume();
  }

  // Those that other tabs have left.
  unfinished() {
    return others(this.name).filter(({value}) => !value.isOver && value.lines.length);
  }

  turnTo(version) {
    hold(this.name, version);
    this.game = recall(this.name);
    this.standing = null;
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

  // An answer is kept with the question that it answers.
  withQuestion(line) {
    return /^[yn]$/.test(line) && this.standing.pattern ? `${line} ${this.standing.pattern}` : line;
  }

  async deal(game) {
    if (game.deal) return;
    game.isFormer ??= game.deal === undefined && game.lines.length > 0;
    game.deal = await ask("new_game", {...game.given, game: this.name, seed: game.seed});
  }

  // Returns whether to go on. A line that is refused is dropped; one that got no reply is kept for another try.
  async advance(game) {
    const next = this.standing ? game.waiting.slice(0, 1).map(line => this.withQuestion(line)) : [];
    const outcome = await this.deal(game).then(() => this.request(game, [...game.lines, ...next])).then(standing => ({standing}), error => ({error}));
    if (this.game !== game) return false;
    const isRefused = outcome.error?.status === 422 && next.length > 0;
    if (outcome.error && !isRefused) {
      if (!this.standing) this.show(null, true);
      this.note.replaceChildren(`${capitalised(outcome.error.message)} `, button("Try again", () => this.resume()));
      return false;
    }
    const [line] = game.waiting.splice(0, next.length);
    if (!isRefused) {
      game.lines.push(...next);
      game.isOver = "machine" in outcome.standing || "fen" in outcome.standing;
      this.show(this.standing = outcome.standing);
    }
    this.note.textContent = isRefused ? capitalised(outcome.error.message) : outcome.standing.note ?? "";
    if (isRefused) this.onRefusal?.(line);
    keep(this.name, game);
    return true;
  }
}
