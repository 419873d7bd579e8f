// The games behind a count. A chapter's games are one volume, which is in the page or in a script beside it.
const awaitedVolumes = new Map();
const receiveVolume = data => awaitedVolumes.get(data.name)?.(data);
const bytesOf = text => Uint8Array.from(atob(text), letter => letter.charCodeAt(0));

class Volume {
  static loaded = new Map();

  static async named(name) {
    if (!Volume.loaded.has(name)) {
      const inPage = document.getElementById(`volume-${name}`);
      const data = inPage ? JSON.parse(inPage.textContent) : await new Promise((resolve, reject) => {
        awaitedVolumes.set(name, resolve);
        document.head.append(GraphView.html("script", {src: `games/${name}.js`, onerror: reject, onload: reject}));
      });
      Volume.loaded.set(name, new Volume(data));
    }
    return Volume.loaded.get(name);
  }

  constructor({games, moves, lists}) {
    Object.assign(this, {games, lists, moves: atob(moves), offsets: [0]});
    for (const length of games.length) this.offsets.push(this.offsets.at(-1) + length);
  }

  title(row) {
    const {white, black, event, result} = this.games;
    return [`${white[row] || "?"} – ${black[row] || "?"}`, event[row], result[row]?.replace("*", "").replaceAll("1/2", "½")].filter(Boolean).join(", ");
  }

  start(row) {
    const fen = this.games.fen[row] ?? "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1", [, turn, , , , number] = fen.split(" ");
    return {fen, start: 2 * (number - 1) + (turn === "b")};
  }

  uci(row) {
    const name = square => "abcdefgh"[square & 7] + ((square >> 3 & 7) + 1);
    return Array.from({length: this.games.length[row]}, (_, step) => {
      const at = 2 * (this.offsets[row] + step), code = this.moves.charCodeAt(at) | this.moves.charCodeAt(at + 1) << 8;
      return code ? name(code) + name(code >> 6) + " pnbrq"[code >> 12].trim() : "0000";
    });
  }
}

// One list, as `GameList` in counts.py describes it. Its `entries` are those of its games that the volume has.
class GameList {
  static async open(volume, key) {
    const about = volume.lists[key], moments = await GameList.unpacked(about.packed);
    const entries = volume.games.id.flatMap((id, row) => moments.has(id) ? [{id, row, ...moments.get(id)}] : []);
    const points = ({row, reversed}) => Math.abs(reversed - {"1-0": 1, "1/2-1/2": 0.5, "0-1": 0}[volume.games.result[row]]);
    return Object.assign(new GameList(), about, {key, volume, entries: entries.filter(entry => about.points === null || points(entry) === about.points)});
  }

  // The reverse of `Moments.of`: nine planes of bytes, for the gap between ids, the ply, the span and the colours.
  static async unpacked(packed) {
    const stream = new Blob([bytesOf(packed)]).stream().pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer()), count = bytes.length / 9, moments = new Map();
    for (let place = 0, id = 0; place < count; place++) {
      const number = (...planes) => planes.reduceRight((sum, plane) => 256 * sum + bytes[plane * count + place], 0);
      id += number(0, 1, 2, 3);
      moments.set(id, {ply: number(4, 5), span: number(6, 7), reversed: number(8) > 0});
    }
    return moments;
  }

  // What `GameViewer` takes.
  game({row, ply, span, reversed}) {
    const {volume} = this, {fen, start} = volume.start(row), uci = volume.uci(row), key = ply - start;
    const marked = this.marks === "line" ? Array.from({length: span}, (_, later) => key + 1 + later) : this.marks ? [key + 1] : [];
    for (let step = key + 3; this.marks === "route" && step <= key + span; step += 2) {
      if (uci[step - 1].slice(0, 2) === uci[marked.at(-1) - 1].slice(2, 4)) marked.push(step);
    }
    const arrows = (this.marks === "line" ? marked.slice(0, 1) : marked).map(step => [step, (ply % 2 ? "B" : "G") + uci[step - 1].slice(0, 4)]);
    const remark = reversed ? "The colours are reversed here: Black has what the chapter gives to White." : "";
    return {title: volume.title(row), remark, reversed, result: volume.games.result[row] ?? "*", fen, start, key, uci, san: sanOfMoves(fen, uci), marked, arrows, notes: {}};
  }

  // With a comment at the moment.
  pgn(entry) {
    const game = this.game(entry), value = name => this.volume.games[name][entry.row], oneLine = text => String(text).replace(/\s+/g, " ");
    const tags = {
      Event: value("event") || "?", Site: "?", Date: `${value("year") ?? "????"}.??.??`, Round: "?", White: value("white") || "?", Black: value("black") || "?",
      Result: game.result, WhiteElo: value("white_elo"), BlackElo: value("black_elo"), SetUp: value("fen") && "1", FEN: value("fen"),
    };
    const header = Object.entries(tags).filter(([, text]) => text).map(([name, text]) => `[${name} "${oneLine(text).replace(/[\\"]/g, "\\$&")}"]\n`);
    const moves = game.san.map((san, index) => GameViewer.numbered(game, index, index === game.key) + san);
    moves.splice(game.key, 0, `{ ${oneLine(this.title).replace(/[{}]|(?<=\[)%/g, "")} }`);
    return `${header.join("")}\n${[...moves, game.result].join(" ")}\n\n`;
  }
}

// The page of a list: its games, and one of them on a board.
class ListPage {
  static STEP = 50;

  constructor(book, volumes) {
    const element = document.getElementById("list"), games = element.querySelector("#list-games");
    Object.assign(this, {book, volumes, element, games, key: null, list: null});
    games.querySelector("input").oninput = () => this.showEntries(ListPage.STEP);
    games.querySelector(":scope > button").onclick = () => this.showEntries(this.shown + ListPage.STEP);
    element.querySelector("#download").onclick = () => this.download();
  }

  async render(place) {
    if (this.key !== place.get("list")) await this.load(place.get("list"));
    if (this.list?.key !== this.book.place.get("list") || !this.list.entries.length) return;
    const {entries, side} = this.list, chosen = this.book.place.get("game");
    const entry = entries.find(({id}) => String(id) === chosen) ?? entries[0];
    if (this.entry !== entry) [this.entry, this.game] = [entry, this.list.game(entry)];
    this.book.showGame(this.game, entry.id, side === "black");
    this.element.querySelector("[data-step=plan]").hidden = !this.game.marked.length;
    this.markEntry();
  }

  async load(key) {
    const {element} = this, {html} = GraphView, [chapter] = key.split("-"), about = element.querySelector("#list-about");
    const heading = document.getElementById(`chapter-${chapter}`)?.dataset.title;
    Object.assign(this, {key, list: null});
    Object.assign(element.querySelector("#list-chapter"), {href: `#chapter=${chapter}`, textContent: heading ? `${chapter}. ${heading}` : ""});
    element.querySelector("h2").textContent = heading ?? "Games";
    element.querySelector(".listed").hidden = element.querySelector("#download").hidden = true;
    about.textContent = "Opening the games…";
    const volume = Object.hasOwn(this.volumes, chapter) ? await Volume.named(this.volumes[chapter]).catch(() => null) : {lists: {}};
    const list = volume && Object.hasOwn(volume.lists, key) ? await GameList.open(volume, key) : null;
    if (this.key !== key) return;
    if (!list) return about.replaceChildren(volume ? "This book has no such list." : "These games are in the folder “games”, which must be kept beside this page.");
    const [held, total] = [list.entries.length, list.games].map(count => count.toLocaleString("en"));
    const command = html("code", {}, `tabiya atlas-games ATLAS ${key} GAMES -o ${key}.pgn`);
    if (held === total) about.replaceChildren(list.games === 1 ? "1 game." : `${total} games, the highest-rated first.`);
    else about.replaceChildren(`The first ${held} of ${total} games, by rating. For them all, give this command the atlas’s folder and the games that it was made from: `, command);
    this.list = list;
    document.title = element.querySelector("h2").textContent = list.title;
    element.querySelector(".listed").hidden = element.querySelector("#download").hidden = !list.entries.length;
    this.games.querySelector("input").value = "";
    this.showEntries(ListPage.STEP);
  }

  get matching() {
    const {entries, volume} = this.list, words = ChapterText.folded(this.games.querySelector("input").value).split(" ").filter(Boolean);
    const matches = ({row}) => { const text = ChapterText.folded(`${volume.title(row)} ${volume.games.year[row]}`); return words.every(word => text.includes(word)); };
    return words.length ? entries.filter(matches) : entries;
  }

  showEntries(count) {
    const {html} = GraphView, {matching, games, list} = this;
    const open = id => {
      this.book.change({game: id, ply: null});
      this.element.querySelector(".board").scrollIntoView({block: "nearest"});
    };
    const item = ({id, row, ply}) => html("li", {}, html("button", {type: "button", className: "link", value: id, onclick: () => open(id)},
      list.volume.title(row), " ", html("small", {}, `move ${Math.floor((list.marks ? ply + 2 : ply + 1) / 2)}`)));
    this.shown = count;
    games.querySelector("ol").replaceChildren(...matching.slice(0, count).map(item));
    games.querySelector("output").value = matching === list.entries ? "" : `${matching.length.toLocaleString("en")} found`;
    games.querySelector(":scope > button").hidden = matching.length <= count;
    this.markEntry();
  }

  markEntry() {
    for (const button of this.games.querySelectorAll("li button")) button.ariaPressed = Number(button.value) === this.entry?.id;
  }

  download() {
    const href = URL.createObjectURL(new Blob(this.matching.map(entry => this.list.pgn(entry))));
    GraphView.html("a", {href, download: `${this.key}.pgn`}).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
}
