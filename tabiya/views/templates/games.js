// A game to step through. `game` is what viewer_data in views/games.py gives. The element has a `.board`, a
// `figcaption`, `.moves` and buttons with `data-step`. It may have a `.chart`, for the winning chances.
// In `.moves.annotated`, the stages, notes and side lines stand between the moves.
class GameViewer {
  // `onMove(ply)` is told of each step in the game itself. Plies count from the first move that the game has.
  constructor(element, game, onMove) {
    Object.assign(this, {element, game, onMove, ply: game.key, branch: null});
    this.fens = GameViewer.replay(game.fen, game.uci);
    const {html} = GraphView, list = element.querySelector(".moves"), isAnnotated = list.classList.contains("annotated");
    const asides = ply => isAnnotated ? this.asides(ply) : [], after = this.fens.map((_, ply) => asides(ply));
    this.buttons = game.san.map((_, index) => this.button(game, index, index === game.key || after[index].length > 0, () => this.step(index + 1)));
    this.buttons.forEach((button, index) => {
      button.classList.toggle("planned", game.marked.includes(index + 1));
      button.classList.toggle("opening", index < game.key);
    });
    const key = ply => ply === game.key ? html("span", {className: "key-position"}, "The key position.") : " ";
    list.replaceChildren(...after[0], ...this.buttons.flatMap((button, index) => [button, key(index + 1), ...after[index + 1]]), game.result);
    for (const button of element.querySelectorAll("[data-step]")) button.onclick = () => this.press(button.dataset.step);
  }

  // Plays a game in the dialog of game_dialog.html.
  static open(game, flipped = game.flipped) {
    const dialog = document.getElementById("game"), viewer = new GameViewer(dialog, game, ply => viewer.show(ply, flipped));
    dialog.querySelector("h2").textContent = game.title;
    dialog.onkeydown = event => viewer.pressKey(event);
    if (!dialog.open) dialog.showModal();
    viewer.show(game.key, flipped);
    return viewer;
  }

  // For a move of the game, or of a side line.
  button(line, index, isNumbered, onclick) {
    const glyph = line.glyphs?.[index + 1] ?? "";
    const button = GraphView.html("button", {type: "button", tabIndex: -1, onclick}, GameViewer.numbered(line, index, isNumbered), line.san[index], glyph);
    if (glyph) button.dataset.glyph = glyph;
    return button;
  }

  // What stands after a move: its note, its side lines, and the stage that the next move begins.
  asides(ply) {
    const {html} = GraphView, {notes, lines = [], stages = []} = this.game;
    const sideLine = line => {
      const buttons = line.san.map((_, index) => this.button(line, index, false, () => this.showLine({line, buttons, depth: index + 1})));
      return html("p", {className: "line"}, `${line.title}: `, ...buttons.flatMap(button => [button, " "]));
    };
    return [
      ...ply in notes ? [html("p", {className: "note"}, notes[ply])] : [],
      ...lines.filter(line => line.step === ply).map(sideLine),
      ...stages.filter(([step]) => Math.max(step - 1, 0) === ply).map(([, text]) => html("p", {className: "stage"}, text)),
    ];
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
    const {branch, game} = this, way = {back: -1, forward: 1}[name];
    if (branch && way) {
      const depth = Math.min(branch.depth + way, branch.line.uci.length);
      return depth ? this.showLine({...branch, depth}) : this.step(branch.line.step);
    }
    const next = plies => plies.find(ply => ply > this.ply) ?? plies[0] ?? this.ply;
    const mistakes = Object.keys(game.glyphs ?? {}).filter(ply => game.glyphs[ply].startsWith("?")).map(Number);
    this.step({key: game.key, back: this.ply - 1, forward: this.ply + 1, end: Infinity, plan: next(game.marked), mistake: next(mistakes)}[name]);
  }

  pressKey(event) {
    const name = {ArrowLeft: "back", ArrowRight: "forward"}[event.key];
    if (name && !event.altKey && !event.target.matches("select, input")) this.press(name);
  }

  step(ply) { this.onMove(Math.max(0, Math.min(ply, this.game.uci.length))); }

  show(ply, flipped) {
    const {game} = this;
    Object.assign(this, {flipped, branch: null, ply: Math.max(0, Math.min(ply, game.uci.length))});
    const toCome = this.ply < game.key ? [] : game.arrows.filter(([ply]) => ply > this.ply).map(([, arrow]) => arrow);
    this.draw(game, this.ply, this.fens[this.ply], toCome, this.buttons);
    if (game.chances) this.element.querySelector(".chart")?.replaceChildren(this.chart());
  }

  // A position `depth` moves into a side line.
  showLine(branch) {
    const {line, depth, buttons} = this.branch = branch;
    this.draw(line, depth, GameViewer.replay(line.fen, line.uci)[depth], [], buttons);
  }

  draw(line, ply, fen, arrows, buttons) {
    const {element} = this, last = line.uci[ply - 1];
    const marked = last && last !== "0000" ? [last.slice(0, 2), last.slice(2, 4)] : [];
    element.querySelector(".board").replaceChildren(drawFen(fen, {flipped: this.flipped, arrows: [...arrows, ...line.shapes?.[ply] ?? []], marked}));
    const after = last ? `After ${GameViewer.numbered(line, ply - 1, true)}${line.san[ply - 1]}${line.glyphs?.[ply] || "."} ` : "The start. ";
    element.querySelector("figcaption").textContent = (this.branch ? `${line.title}, not played. ` : "") + after + (line.notes[ply] ?? "");
    const list = element.querySelector(".moves"), current = buttons[ply - 1];
    for (const button of list.querySelectorAll("button")) button.ariaCurrent = button === current ? "step" : null;
    const top = (current?.offsetTop ?? 0) - list.scrollTop;
    if (top < 0 || top > list.clientHeight - 40) list.scrollTop += top - list.clientHeight / 2;
  }

  // White's winning chances at each ply, as the light area. A dot is a mistake, and a click goes to its place.
  chart() {
    const {shape} = GraphView, {chances, glyphs = {}, start} = this.game, [width, height] = [480, 100];
    const x = ply => width * ply / Math.max(chances.length - 1, 1), y = ply => height - chances[ply];
    const known = [...chances.keys()].filter(ply => chances[ply] !== null), colours = {"?!": "#4a9fd8", "?": "#e68f00", "??": "#c62828"};
    const outline = `M${x(known[0])} ${height}${known.map(ply => `L${x(ply)} ${y(ply)}`).join("")}V${height}z`;
    const chart = shape("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "White's winning chances, move by move"},
      shape("path", {d: outline, fill: "#fff"}),
      shape("path", {d: `M0 ${height / 2}H${width}`, stroke: "#8a857a", "stroke-dasharray": "3 3"}),
      ...known.filter(ply => ply && (start + ply) % 20 === 0).map(ply => shape("text", {x: x(ply), y: height - 3, "text-anchor": "end"}, (start + ply) / 2)),
      shape("path", {d: `M${x(this.ply)} 0V${height}`, stroke: "#1f6f8b", "stroke-width": 2}),
      ...known.filter(ply => glyphs[ply] in colours).map(ply => shape("circle", {cx: x(ply), cy: y(ply), r: 3.5, fill: colours[glyphs[ply]]})));
    chart.onclick = event => {
      const box = chart.getBoundingClientRect();
      this.step(Math.round((event.clientX - box.left) / box.width * (chances.length - 1)));
    };
    return chart;
  }
}
