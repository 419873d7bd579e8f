// The tab that searches the games for pieces set on a board. The address holds them, so Back takes one back.
import {ask, fill} from "./api.js";
import {Board, EMPTY, palette, pieceCode} from "./boards.js";
import {scoreWords} from "./form.js";
import {button, count, faint, get, make, row} from "./dom.js";
import {askName} from "./cards.js";
import {go, place} from "./place.js";
import {gameList, openViewer, sourceOf} from "./viewer.js";

let board;

// In the address they are written as "Kg1,ng8,-e5", with the letters of a FEN.
const placed = () => Object.fromEntries([...(place.search ?? "").matchAll(/([KQRBNPkqrbnp-])([a-h][1-8])/g)].map(([, letter, square]) => [square, letter]));

function put(changes) {
  const entries = Object.entries({...placed(), ...changes}).filter(([, letter]) => letter);
  return go({search: entries.map(([square, letter]) => letter + square).join(",")});
}

async function hits(query) {
  const found = await ask("find", {query});
  const open = (entry, loaded) => openViewer("Games with these pieces", sourceOf(query, loaded), entry);
  const where = query.anywhere ? "at some move" : "at the chosen move", score = scoreWords(found);
  const actions = row(button("Name it", () => askName({pattern: query.pattern, either: query.either}, found.description)),
    query.either ? "" : button("Write lists for these positions", () => go({structure: query.pattern, title: "", move: query.anywhere ? "1-" : place.move, tab: ""})));
  return [make("p", {id: "hit-count"}, make("b", {}, count(found.total, "game")), ` ${found.total === 1 ? "has" : "have"} this ${where}.${score && ` ${score}.`}`),
    ...found.total ? [actions, ...gameList({query}, found, open)] : []];
}

export function showSearch() {
  const entries = Object.entries(placed());
  board.draw(Object.fromEntries(entries.filter(([, letter]) => letter !== EMPTY)), {empty: entries.filter(([, letter]) => letter === EMPTY).map(([square]) => square)});
  get("search-here").checked = Boolean(place.here);
  get("search-either").checked = Boolean(place.either);
  const query = {pattern: entries.map(([square, letter]) => `[${square}=${pieceCode(letter)}]`).join(" & "), either: Boolean(place.either), anywhere: !place.here};
  const help = "Pick a piece above the board, and click the squares where it must stand. Click again to take it off, or drag it. The dot asks for an empty square. The rest of the board may hold anything.";
  return fill(get("hits"), query, async () => entries.length ? hits(query) : [faint(help)], "Searching the games…");
}

export function startSearch() {
  const chosen = palette(get("search-palette"));
  board = new Board(get("search-board"), {
    press: square => put({[square]: placed()[square] === chosen() ? null : chosen()}),
    drag: (from, to) => put({[from]: null, [to]: placed()[from]}),
    menu: square => put({[square]: null}),
  });
  get("search-here").onchange = ({target}) => go({here: target.checked ? "1" : ""});
  get("search-either").onchange = ({target}) => go({either: target.checked ? "1" : ""});
  get("search-clear").onclick = () => go({search: ""});
}
