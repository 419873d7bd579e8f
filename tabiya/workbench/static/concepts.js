// Concepts as cards, with their games and their names.
import {ask, button, diagram, filling, get, make, percent, state, support, text} from "./common.js";
import {chosenList, save, setText} from "./editor.js";

const PAGE = 24;
let naming = false, waiting = false;

export function card(concept) {
  const title = make("h2", {}, concept.name);
  const score = concept.score === null ? "" : `White scores ${percent(concept.score)} (${concept.interval.map(bound => Math.round(100 * bound)).join("–")})`;
  const element = make("article", {className: "card"}, diagram(concept.svg), title, make("code", {}, concept.pattern),
    make("p", {}, make("b", {}, percent(concept.support, 1)), ` support · ${concept.games.toLocaleString("en")} games`), make("p", {}, score),
    make("div", {className: "row"}, button("Games", () => showGames(concept.pattern, title.textContent)), button("Name it", () => askName(concept.pattern))));
  element.dataset.pattern = concept.pattern;
  return element;
}

// One request at a time: names for cards that are no longer there would only keep the server busy.
async function addNames() {
  if (naming) return waiting = true;
  naming = true;
  const shown = () => [...get("cards").children];
  const found = await ask("names", {text: text(), patterns: shown().map(element => element.dataset.pattern)}).catch(error => ({names: {}, note: error.message}));
  for (const element of shown()) {
    const named = found.names[element.dataset.pattern], title = element.querySelector("h2");
    if (named) title.replaceChildren(named.name, ...named.known_as.filter(name => !named.name.includes(name)).flatMap(name => [" ", make("span", {className: "tag"}, name)]));
  }
  if (found.note && !waiting) get("found").append(` ${found.note}`);
  naming = false;
  if (waiting) { waiting = false; addNames(); }
}

export function showConcepts(count = PAGE) {
  return filling(get("cards"), async current => {
    let found = {concepts: [], total: 0}, note = "Mend the list file to see its concepts.";
    if (state.valid) {
      const given = {text: text(), support: support(), only: get("only").checked ? chosenList() : -1, count};
      try {
        found = await ask("concepts", given);
        note = found.total ? `${found.total.toLocaleString("en")} concepts. The most telling come first.` : "No pattern is that frequent. Lower the support.";
      } catch (error) {
        if (error.status !== 422) throw error;
        note = "These lists give too many patterns. Raise the support, or shorten a list.";
      }
    }
    if (!current()) return;
    get("found").textContent = note;
    get("cards").replaceChildren(...found.concepts.map(card));
    Object.assign(get("more"), {hidden: found.concepts.length >= Math.min(found.total, 480), onclick: () => showConcepts(count + 2 * PAGE)});
    if (found.concepts.length) addNames();
  });
}

function showGames(pattern, title) {
  let game, at;
  const step = change => {
    at = Math.max(0, Math.min(at + change, game.fens.length - 1));
    get("position").replaceChildren(drawFen(game.fens[at]));
    get("move").value = (game.moves[at] || "The start") + (at === game.at ? " – the concept holds here" : "");
  };
  const open = () => filling(get("position"), async current => {
    const found = await ask("game", {row: Number(get("game").value)});
    if (current()) { game = found; at = game.at; step(0); }
  });
  return filling(get("viewer"), async () => {
    get("game").replaceChildren(...(await ask("games", {pattern})).games.map(entry => new Option(entry.title, entry.row)));
    get("viewer-title").textContent = title;
    await open();
    get("game").onchange = open;
    get("back").onclick = () => step(-1);
    get("forward").onclick = () => step(1);
    get("viewer").onkeydown = event => {
      const change = {ArrowLeft: -1, ArrowRight: 1}[event.key];
      if (change) { event.preventDefault(); step(change); }
    };
    get("viewer").showModal();
  });
}

function askName(pattern) {
  get("title").value = get("naming-fault").textContent = "";
  get("cancel").onclick = () => get("naming").close();
  get("naming").querySelector("form").onsubmit = async event => {
    event.preventDefault();
    try {
      await setText((await ask("name", {text: text(), pattern, title: get("title").value})).text);
      get("naming").close();
      if (!state.ruleFile) get("text").scrollTop = get("text").scrollHeight;
      if (state.hasFile && !state.ruleFile) await save();
    } catch (error) {
      get("naming-fault").textContent = error.message;
    }
  };
  get("naming").showModal();
}
