// Starts every part, and keeps the open tab up to date with the lists and the choice of games.
import {ask, context} from "./api.js";
import {showAtlas} from "./atlas.js";
import {startForm} from "./form.js";
import {showConcepts, support, SUPPORTS} from "./concepts.js";
import {button, get, on, percent, warn} from "./dom.js";
import {checked, startDrafts} from "./drafts.js";
import {takeOverFormer} from "./former.js";
import {showGraph} from "./graph.js";
import {showMotifs, startMotifs} from "./motifs.js";
import {showNames} from "./names.js";
import {startPicker} from "./picker.js";
import {showPieces} from "./pieces.js";
import {followAddress, go, place, selection} from "./place.js";
import {showPlay, startPlay} from "./play.js";
import {startRelations} from "./relations.js";
import {startToolbar} from "./toolbar.js";
import {showSearch, startSearch} from "./search.js";
import {openStorage} from "./storage.js";
import {startTextPane} from "./textpane.js";
import {startViewer} from "./viewer.js";
import {startWatching} from "./watch.js";
import {showWorth, startWorth} from "./worth.js";

const TABS = {
  concepts: showConcepts, atlas: showAtlas, search: showSearch, motifs: showMotifs, names: showNames,
  pieces: showPieces, worth: showWorth, graph: showGraph, play: showPlay,
};
const names = Object.keys(TABS);
const showSupport = share => { get("support-shown").value = percent(share, share < 0.01 ? 1 : 0); };

function refresh() {
  if (!selection || !checked) return;
  const open = names.includes(place.tab) ? place.tab : "concepts";
  if (get(open).hidden) get("panels").scrollTop = 0;
  for (const name of names) {
    get(name).hidden = name !== open;
    Object.assign(get(`tab-${name}`), {ariaSelected: name === open, tabIndex: name === open ? 0 : -1});
  }
  get("dials").hidden = !["concepts", "graph"].includes(open);
  get("only").parentNode.hidden = open !== "concepts";
  get("graph-dials").hidden = open !== "graph";
  get("verdict").hidden = open === "worth";
  get("support").value = SUPPORTS.indexOf(support());
  showSupport(support());
  TABS[open]();
}

function startTabs() {
  names.forEach((name, index) => {
    get(`tab-${name}`).onclick = () => go({tab: index ? name : ""});
    get(`tab-${name}`).onkeydown = event => {
      const step = {ArrowLeft: -1, ArrowRight: 1}[event.key], next = step && !event.altKey && get(`tab-${names.at((index + step) % names.length)}`);
      if (next) { next.focus(); next.click(); }
    };
  });
  get("support").oninput = ({target}) => showSupport(SUPPORTS[target.value]);
  get("support").onchange = ({target}) => go({support: SUPPORTS[target.value]}, {replace: true});
  get("only").onchange = refresh;
  on("place check chosen", refresh);
}

// A cookie has the secret from here on, so that no bookmark or copied link does.
const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);

try {
  const state = await ask("state");
  context.files_id = state.files_id;
  await takeOverFormer(state.files_id).catch(error => warn(error.message));
  const kept = await openStorage(state.files_id);
  startDrafts(state, kept.files);
  for (const start of [startForm, startToolbar, startTextPane, startPicker, startRelations, startViewer, startWorth, startSearch, startMotifs, startPlay, startTabs]) start(state);
  startWatching(kept);
  await followAddress();
} catch (error) {
  warn(error.message, {remedies: [button("Try again", () => location.reload())]});
  if (error instanceof TypeError) throw error;
}
