// The two guessing games. Each keeps to the lists that it started with.
import {ask, diagram, drawPieces, filling, get, make, percent, squareButton, text, warn} from "./common.js";

const KINDS = {K: "king", Q: "queen", R: "rook", B: "bishop", N: "knight", P: "pawn"};

function showGame(name) {
  for (const part of ["guess", "quiz"]) get(part).hidden = part !== name;
  get("known").hidden = false;
  get("known").replaceChildren(drawPieces({}));
}

function startGuess() {
  const lists = text();
  let answers = [];
  const turn = next => get("guess").ariaBusy === "true" || filling(get("guess"), async () => {
    const found = await ask("reconstruct", {text: lists, answers: next});
    answers = next;
    get("known").replaceChildren(drawPieces(found.pieces));
    get("question").textContent = found.fen ? `This is your position, after ${found.asked} questions: ${found.fen}` : `${found.asked + 1}. ${found.question} (I make it ${percent(found.chance)}.)`;
    get("asked").replaceChildren(...found.svg ? [diagram(found.svg)] : []);
    get("yes").disabled = get("no").disabled = Boolean(found.fen);
    get("undo").disabled = !answers.length;
  });
  get("yes").onclick = () => turn([...answers, true]);
  get("no").onclick = () => turn([...answers, false]);
  get("undo").onclick = () => turn(answers.slice(0, -1));
  get("question").textContent = "Think of a position. Learning from your lists…";
  showGame("guess");
  turn([]);
}

function startQuiz() {
  const given = {text: text(), seed: Math.floor(Math.random() * 2 ** 30)};
  let asked = [];
  const squares = [..."87654321"].flatMap(rank => [..."abcdefgh"].map(file => file + rank));
  const turn = (next, giveUp = false) => filling(get("quiz"), async current => {
    const found = await ask("quiz", {...given, asked: next, give_up: giveUp}), over = "machine" in found;
    if (!current()) return;
    asked = next;
    warn("");
    get("typed").value = "";
    get("known").firstChild.replaceWith(drawPieces(found.pieces));
    for (const element of [...get("known").querySelectorAll("button"), ...get("ask").elements]) element.disabled = over;
    get("answers").replaceChildren(...found.answers.reverse().map(reply => make("li", {}, `${reply.question} `, make("b", {}, reply.answer ? "Yes" : "No"))));
    get("standing").textContent = over ? `You ${giveUp ? "gave up after" : "needed"} ${found.asked} questions; Tabiya needs ${found.machine}. ${found.title}`
      : `${found.asked} questions so far. Still open: ${found.open.join(" ")}`;
  });
  get("ask").onsubmit = event => { event.preventDefault(); turn([...asked, get("typed").value]); };
  get("give-up").onclick = () => turn(asked, true);
  showGame("quiz");
  get("known").append(...squares.map(square => squareButton(square, square, () => turn([...asked, `${square}=${get("man").value}`]))));
  turn([]);
}

export function startPlay() {
  const men = ["white", "black"].flatMap(side => Object.entries(KINDS).map(([letter, kind]) => new Option(`a ${side} ${kind}`, side[0] + letter)));
  get("man").append(...men, new Option("nothing", "-"));
  get("start-guess").onclick = startGuess;
  get("start-quiz").onclick = startQuiz;
  get("play").addEventListener("keydown", event => { if (!get("guess").hidden) get({y: "yes", n: "no"}[event.key])?.click(); });
}
