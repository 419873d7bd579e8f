// A concept as a card, and the dialog that names it.
import {ask} from "./api.js";
import {scoreWords} from "./form.js";
import {button, capitalised, count, diagram, get, make, percent, row} from "./dom.js";
import {inTurn, rewrite, work} from "./drafts.js";
import {say} from "./lists.js";
import {openGames} from "./viewer.js";

export const grid = cards => make("div", {className: "cards"}, ...cards);

export function card(concept, ...buttons) {
  return make("article", {className: "card"}, diagram(concept.svg), make("h2", {}, capitalised(concept.title)),
    concept.support === null ? make("p", {}, "It needs moves, and these are bare positions.") : make("p", {}, make("b", {}, percent(concept.support, 1)), ` · ${count(concept.games, "game")}`),
    ...concept.peculiarity ? [make("p", {className: "peculiarity"}, capitalised(concept.peculiarity))] : [],
    make("p", {}, scoreWords(concept)), row(...buttons));
}

export const patternButtons = (pattern, title, description) => [
  button("Games", () => openGames(title(), {pattern})),
  button("Name it", () => askName({pattern}, description)),
];

export function patternCard(concept) {
  const title = () => element.querySelector("h2").firstChild.textContent;
  const element = card(concept, ...patternButtons(concept.pattern, title, concept.description));
  element.dataset.pattern = concept.pattern;
  element.lastChild.before(make("details", {}, make("summary", {}, "In full"), make("p", {}, concept.description), make("code", {}, concept.pattern)));
  return element;
}

// It edits the text, so Undo takes it back and nothing is saved.
// `given` has a `pattern` to name, or the id of a `concept` to rename.
export function askName(given, description, title = "") {
  const dialog = get("naming");
  let isBusy = false;
  const showFault = (message = "", isClash = false) => {
    get("naming-fault").textContent = capitalised(message);
    get("replace").hidden = !isClash;
  };
  const submit = async confirmed => {
    if (isBusy) return;
    isBusy = true;
    const title = get("title").value;
    try {
      await inTurn(() => rewrite(`the name “${title}”`, () => ask(given.concept ? "rename" : "name", {...given, text: work.lists, title, confirmed})));
      if (get("replace").onclick === replace) dialog.close();
      say(`“${title.trim()}” is now under Names. It is not saved yet.`);
    } catch (error) {
      showFault(error.message, error.details?.conflict === "library");
    } finally {
      isBusy = false;
    }
  };
  const replace = () => submit(true);
  get("title").value = title;
  get("naming-about").textContent = description;
  showFault();
  get("title").oninput = () => showFault();
  get("cancel").onclick = () => dialog.close();
  get("replace").onclick = replace;
  dialog.querySelector("form").onsubmit = event => { event.preventDefault(); submit(false); };
  dialog.showModal();
  get("title").select();
}
