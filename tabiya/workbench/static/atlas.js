// The tab of the atlas: the structures of the chosen games, and for one of them its plans and games.
import {ask, context, fill} from "./api.js";
import {grid} from "./cards.js";
import {scoreWords} from "./form.js";
import {button, capitalised, count, diagram, faint, get, make, percent, row} from "./dom.js";
import {newList, say} from "./lists.js";
import {go, place} from "./place.js";
import {openViewer} from "./viewer.js";

const WAITING = "Finding the pawn structures of these games, and their plans. This takes a few seconds…";
const open = number => go({chapter: String(number + 1), plan: ""});

async function contents() {
  const {games, is_sample: isSample, structures} = await ask("atlas");
  const which = `${isSample ? "a random " : ""}${count(games, "game")}`;
  const card = (structure, number) => make("button", {className: "card", onclick: () => open(number)}, diagram(structure.svg), make("h2", {}, structure.name),
    make("p", {}, make("b", {}, percent(structure.share)), ` · ${count(structure.games, "game")}`), faint(structure.plans.join(" against ")));
  return [faint(`Pawn structures, with each side's first plan. These figures are of ${which}, over moves 8 to 30.`), grid(structures.map(card))];
}

// The atlas looks at whole games, so its lists of games leave out the chosen move and structure.
function openAtlasGames(title, query) {
  const {move, structure, ...choice} = context.choice;
  openViewer(title, {query, choice, isPlan: Boolean(query.plan), find: () => ask("find", {query, choice}), load: row => ask("replay", {query, row, choice})});
}

function chapterOf(structure, number) {
  const {name, sought: pattern, plans} = structure, picture = make("div"), caption = make("div", {id: "plan-about"});
  const showPlan = () => {
    const plan = plans.find(other => other.plan === place.plan);
    for (const target of element.querySelectorAll(".plan")) target.ariaPressed = target.value === plan?.plan;
    picture.replaceChildren(diagram((plan ?? structure).svg));
    if (!plan) return caption.replaceChildren(faint("Each side's first plans: green for White, blue for Black, red for a capture. Choose a plan to see it alone."));
    const listed = (words, moves) => moves.length ? ` ${words} ${moves.join(", ")}.` : "";
    caption.replaceChildren(make("p", {}, `${plan.description} It begins at about move ${plan.first_move}.${listed("Prepared by", plan.preparation)}${listed("Met by", plan.answers)}`),
      row(button("Games with this plan", () => openAtlasGames(`${plan.plan} in the ${name}`, {pattern, plan: plan.sought, anywhere: true}))));
  };
  const planButton = plan => make("button", {className: "plan", value: plan.plan, onclick: () => go({plan: place.plan === plan.plan ? "" : plan.plan}, {replace: true})},
    make("b", {}, plan.plan), make("span", {className: "faint"}, `${plan.kind}, ${percent(plan.share)}`));
  const plansOf = side => {
    const own = plans.filter(plan => plan.side === side), whose = structure.player_side === side ? " (the player)" : "";
    return make("div", {}, make("h3", {}, `${capitalised(side)}'s plans${whose}`), ...own.length ? own.map(planButton) : [faint("Too few games to tell.")]);
  };
  const models = {
    isPlan: true, load: row => ask("model_game", {number, row}),
    find: async () => ({games: structure.model_games.map(game => ({row: game.row, title: game.plan ? `${game.plan}: ${game.title}` : game.title})), total: structure.model_games.length, score: null}),
  };
  const write = async () => {
    const chosen = place.move, since = parseInt(chosen) - structure.first_move;
    const move = since >= 0 && since <= structure.duration ? chosen : String(structure.move);
    if (!await go({structure: pattern, title: name, move, tab: ""})) return;
    await newList();
    if (chosen && chosen !== move) say(`This structure is more usual at move ${move} than at ${chosen}, so Move(s) has changed.`);
  };
  const reversed = structure.reversed_games ? `, ${structure.reversed_games.toLocaleString("en")} with the colours reversed` : "", score = scoreWords(structure);
  const element = make("div", {className: "chapter", showPlan},
    row(button("‹ All structures", () => go({chapter: "", plan: ""}), {className: "link"}), make("h2", {}, name)),
    faint(`${count(structure.games, "game")}${reversed}. It arises at about move ${structure.first_move}, and stands for ${count(structure.duration, "move")}. ${score && `${score}. `}A plan's share is of these games.`),
    row(button("Write lists for this structure", write, {className: "main"}), structure.model_games.length ? button("Model games", () => openViewer(`Model games: ${name}`, models)) : "",
      button("All its games", () => openAtlasGames(name, {pattern, either: structure.either, anywhere: true}))),
    make("div", {className: "beside"}, make("div", {className: "board-column"}, picture, caption), make("div", {}, make("div", {className: "plans"}, plansOf("white"), plansOf("black")),
      structure.leads_to.length ? make("h3", {}, "It turns into") : "",
      ...structure.leads_to.map(edge => make("div", {}, button(edge.name, () => open(edge.number), {className: "link"}), make("span", {className: "faint"}, ` by ${edge.moves}, ${percent(edge.share)}`))))));
  showPlan();
  return [element];
}

export async function showAtlas() {
  const number = Number(place.chapter) - 1;
  const chapter = () => ask("chapter", {number}).then(found => chapterOf(found, number), error => error.status === 404 ? contents() : Promise.reject(error));
  await fill(get("book"), place.chapter, Number.isInteger(number) && number >= 0 ? chapter : contents, WAITING);
  get("book").querySelector(".chapter")?.showPlan();
}
