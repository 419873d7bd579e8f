// A model game to step through. `game` is one of those that AnnotatedGame.viewer_data gives.
class GameViewer {
  // `onMove(ply)` is told of each step. Plies count from the first move that the game has.
  constructor(element, game, onMove) {
    Object.assign(this, {element, game, onMove, ply: game.key});
    this.fens = GameViewer.replay(game.fen, game.uci);
    const {html} = GraphView, list = element.querySelector(".moves");
    this.buttons = game.san.map((san, index) => html("button", {
      type: "button", tabIndex: -1, className: game.marked.includes(index + 1) ? "planned" : "", onclick: () => this.step(index + 1),
    }, GameViewer.numbered(game, index, index === game.key), san));
    list.replaceChildren(...this.buttons.flatMap((button, index) => index + 1 === game.key ? [button, html("span", {className: "key-position"}, "The key position.")] : [button, " "]), game.result);
    this.buttons.slice(0, game.key).forEach(button => button.classList.add("opening"));
    for (const button of element.querySelectorAll("[data-step]")) button.onclick = () => this.press(button.dataset.step);
  }

  // The placement after each move. The moves are legal, and castling is written as the king's two steps.
  static replay(fen, moves) {
    const pieces = piecesOfFen(fen);
    const carry = (from, to, letter = pieces.get(from)) => { pieces.delete(from); pieces.set(to, letter); };
    const placement = () => [..."87654321"].map(rank => [..."abcdefgh"].map(file => pieces.get(file + rank) ?? 1).join("")).join("/").replace(/1+/g, gap => gap.length);
    return [placement(), ...moves.map(move => {
      const [from, to, promotion] = [move.slice(0, 2), move.slice(2, 4), move[4]], piece = pieces.get(from);
      if (!piece) return placement();  // a null move
      if (/p/i.test(piece) && from[0] !== to[0] && !pieces.has(to)) pieces.delete(to[0] + from[1]);
      if (/k/i.test(piece) && from[0] === "e" && /[cg]/.test(to[0])) carry(...(to[0] === "g" ? ["h", "f"] : ["a", "d"]).map(file => file + from[1]));
      carry(from, to, promotion && (piece === "P" ? promotion.toUpperCase() : promotion));
      return placement();
    })];
  }

  // The whole game as text, with the plans' moves in bold and the notes in italics.
  static printed(game) {
    const {html} = GraphView;
    const moves = game.san.flatMap((san, index) => [
      html(game.marked.includes(index + 1) ? "b" : "span", {}, GameViewer.numbered(game, index, index in game.notes), san, " "),
      index + 1 in game.notes ? html("i", {}, game.notes[index + 1], " ") : "",
    ]);
    return html("p", {className: "printed-game"}, html("b", {}, game.title), ` ${game.remark}`, html("br"), ...moves, game.result);
  }

  static numbered(game, index, always) {
    const ply = game.start + index, number = Math.floor(ply / 2) + 1;
    return ply % 2 === 0 ? `${number}.` : always || index === 0 ? `${number}...` : "";
  }

  press(name) {
    const nextPlanned = this.game.marked.find(ply => ply > this.ply) ?? this.game.marked[0] ?? this.ply;
    this.step({key: this.game.key, back: this.ply - 1, forward: this.ply + 1, plan: nextPlanned}[name]);
  }

  step(ply) { this.onMove(Math.max(0, Math.min(ply, this.game.uci.length))); }

  show(ply, flipped) {
    const {game, element} = this;
    this.ply = Math.max(0, Math.min(ply, game.uci.length));
    const last = game.uci[this.ply - 1];
    const arrows = this.ply < game.key ? [] : game.arrows.filter(([ply]) => ply > this.ply).map(([, arrow]) => arrow);
    const marked = last && last !== "0000" ? [last.slice(0, 2), last.slice(2, 4)] : [];
    element.querySelector(".board").replaceChildren(drawFen(this.fens[this.ply], {flipped, arrows, marked}));
    const after = last ? `After ${GameViewer.numbered(game, this.ply - 1, true)}${game.san[this.ply - 1]}. ` : "The start. ";
    element.querySelector("figcaption").textContent = after + (game.notes[this.ply] ?? "");
    this.buttons.forEach((button, index) => { button.ariaCurrent = index + 1 === this.ply ? "step" : null; });
    const list = element.querySelector(".moves"), top = (this.buttons[this.ply - 1]?.offsetTop ?? 0) - list.scrollTop;
    if (top < 0 || top > list.clientHeight - 40) list.scrollTop += top - list.clientHeight / 2;
  }
}
