// The tabs. The one that is open is brought up to date whenever the lists change.
import {get, percent, support, warn} from "./common.js";
import {showConcepts} from "./concepts.js";
import {startEditor} from "./editor.js";
import {showGraph, showPieces, showWorth} from "./panels.js";
import {startPlay} from "./play.js";

const PANELS = {concepts: showConcepts, pieces: showPieces, worth: showWorth, graph: showGraph, play: () => {}};
const names = Object.keys(PANELS);
let open = "concepts";

function refresh() {
  get("support-shown").value = percent(support(), support() < 0.01 ? 1 : 0);
  for (const name of names) {
    get(name).hidden = name !== open;
    Object.assign(get(`tab-${name}`), {ariaSelected: name === open, tabIndex: name === open ? 0 : -1});
  }
  get("dials").hidden = !["concepts", "graph"].includes(open);
  get("only").parentNode.hidden = open !== "concepts";
  PANELS[open]();
}

names.forEach((name, index) => {
  get(`tab-${name}`).onclick = () => { open = name; refresh(); };
  get(`tab-${name}`).onkeydown = event => {
    const change = {ArrowLeft: -1, ArrowRight: 1}[event.key], next = change && get(`tab-${names.at((index + change) % names.length)}`);
    if (next) { next.focus(); next.click(); }
  };
});
get("support").oninput = get("only").onchange = refresh;
startPlay();
startEditor(refresh).then(found => {
  const score = found.score === null ? "" : ` White scores ${percent(found.score)} in them.`;
  get("about").textContent = `${found.positions.toLocaleString("en")} positions from ${found.source}.${score}`;
}, error => warn(error.message));
