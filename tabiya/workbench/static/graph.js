// The tab of the concept graph. `GraphView` is the one that the atlas and `tabiya graph` use.
import {ask, fill} from "./api.js";
import {patternButtons} from "./cards.js";
import {obstacle, support} from "./concepts.js";
import {button, download, get, make, row} from "./dom.js";
import {checked, work} from "./drafts.js";
import {openGames} from "./viewer.js";

async function draw(given) {
  const {view, patterns, gexf} = await ask("overview", given), element = make("div", {gexf});
  const buttonsOf = ({id, label, description}) => id in patterns ? patternButtons(patterns[id], () => label, description)
    : [button("Games", () => openGames(label, {name: id, text: work.lists}))];
  new GraphView(element, view, {describe: node => [row(...buttonsOf(node))]});
  return [element];
}

export async function showGraph() {
  const given = {text: checked.work.lists, support: support(), count: Number(get("graph-size").value)};
  const shown = () => get("drawing").firstChild?.gexf;  // the file comes with the picture, so the two cannot differ
  get("gephi").onclick = () => download("concepts.gexf", shown());
  get("graph-size").onchange = showGraph;
  get("gephi").disabled = !shown();
  await fill(get("drawing"), given, async () => obstacle() ?? draw(given), "Naming the concepts, and laying them out…");
  get("gephi").disabled = !shown();
}
