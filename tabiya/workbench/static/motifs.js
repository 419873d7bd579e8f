// The tab of marked examples, and of the motif that is learned from them.
import {ask, context, empty, fill} from "./api.js";
import {scoreWords} from "./form.js";
import {button, count, diagram, faint, get, make, row} from "./dom.js";
import {act, change, work} from "./drafts.js";
import {askName} from "./cards.js";
import {keep, recall} from "./storage.js";
import {openGames} from "./viewer.js";

const FEWEST = 6;
const moments = () => work.examples.map(({fen, moves}) => ({fen, moves}));
const unmark = example => act(() => change("removing that example", {examples: work.examples.filter(other => other !== example)}));

async function learn(examples, {isLatest}) {
  const motif = await ask("motif", {examples}), query = {pattern: motif.pattern, either: true, own: true, anywhere: true};
  const found = await ask("find", {query}), score = scoreWords(found);
  if (isLatest()) [...get("examples").children].forEach((figure, index) => figure.classList.toggle("missed", !motif.holds[index]));
  return [make("div", {className: "banner"}, diagram(motif.svg), make("div", {}, make("h2", {}, motif.description),
    make("p", {}, `It holds in ${motif.holds.filter(Boolean).length} of your ${examples.length} examples, among them ${motif.held_out_found} of ${motif.held_out} held back to test it. `,
      `It occurs in ${found.total.toLocaleString("en")} of the chosen games.${score && ` ${score}.`}`),
    faint("Read it before you rely on it: it is only what these examples share. If it says too much or too little, mark more examples, and learn again."),
    row(button("Games", () => openGames("Games with the motif", query)), button("Name it", () => askName({pattern: motif.pattern, either: true}, motif.description)))))];
}

export function showMotifs() {
  const examples = moments(), missing = FEWEST - examples.length;
  const shown = JSON.stringify([examples, context.flipped]);
  if (get("examples").dataset.shown !== shown) {
    get("examples").dataset.shown = shown;
    get("examples").replaceChildren(...work.examples.map(example => make("figure", {},
      drawFen(example.shown, {flipped: context.flipped, arrows: [`B${example.moves.at(-1).slice(0, 4)}`]}),
      make("figcaption", {}, make("b", {}, example.move), ` ${example.title} `, button("Remove", () => unmark(example), {className: "link"})))));
  }
  get("example-count").value = `${count(examples.length, "example")}${missing > 0 ? `; mark ${missing} more` : ""}`;
  get("learn").disabled = missing > 0;
  get("unmark-all").disabled = !examples.length;
  if (recall("learned") !== JSON.stringify(examples)) return empty(get("learned"));
  return fill(get("learned"), examples, turn => learn(examples, turn), "Looking for what the examples share…");
}

export function startMotifs() {
  get("learn").onclick = () => { keep("learned", JSON.stringify(moments())); showMotifs(); };
  get("browse").onclick = () => openGames("The chosen games", {});
  get("unmark-all").onclick = () => act(() => change("removing the examples", {examples: []}));
}
