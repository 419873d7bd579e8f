// A concept as a card.
import {scoreWords} from "./choosing.js";
import {button, capitalised, count, diagram, make, percent, row} from "./dom.js";
import {askName} from "./naming.js";
import {openGames} from "./viewer.js";

export const grid = cards => make("div", {className: "cards"}, ...cards);

export function card(concept, ...buttons) {
  return make("article", {className: "card"}, diagram(concept.svg), make("h2", {}, capitalised(concept.title)),
    concept.support === null ? make("p", {}, "It needs moves, and these are bare positions.") : make("p", {}, make("b", {}, percent(concept.support, 1)), ` · ${count(concept.games, "game")}`),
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
