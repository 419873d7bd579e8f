// The tabs for heat maps, worth and the graph.
import {ask, button, corner, download, drawPieces, filling, get, make, percent, shape, state, support, text} from "./common.js";
import {card} from "./concepts.js";
import {edit} from "./editor.js";

const MEND = "Mend the list file first.";

export function showPieces() {
  get("pieces").querySelector(".boards").replaceChildren(...state.attributes.map(attribute => {
    const ranked = Object.entries(attribute.heat).sort((a, b) => b[1] - a[1]), [usual, most] = ranked[0] ?? [];
    const svg = drawPieces(usual ? {[usual]: attribute.piece} : {});
    svg.firstChild.setAttribute("opacity", .3);
    for (const [square, share] of ranked) {
      const [x, y] = corner(square);
      svg.firstChild.after(shape("rect", {x: 45 * x, y: 45 * y, width: 45, height: 45, fill: "#0072b2", opacity: .85 * Math.sqrt(share / most)}));
    }
    const shares = [...ranked.slice(0, 2), ["gone", attribute.gone]].map(([square, share]) => `${square} ${percent(share)}`);
    return make("figure", {}, svg, make("figcaption", {}, make("b", {}, attribute.name), ` ${shares.join(", ")}`));
  }));
}

const estimate = value => value.mean.toFixed(2) + (value.interval ? ` (${value.interval.map(bound => bound.toFixed(2)).join(" to ")})` : "");

export function showWorth() {
  get("offers").replaceChildren(make("li", {className: "faint"}, state.valid ? "Trying attributes…" : MEND));
  return filling(get("savings"), async current => {
    if (!state.valid) return get("savings").replaceChildren();
    if (!get("savings").firstChild) get("savings").append("Scoring…");
    const given = {text: text()}, found = await ask("worth", {...given, before: state.savedText});
    if (!current()) return;
    const row = (label, value) => make("tr", {}, make("td", {}, label), make("td", {}, value ? estimate(value) : "–"));
    get("savings").replaceChildren(make("table", {}, row("Questions saved before your edits", found.before), row("Questions saved now", found.after)),
      make("p", {className: "faint"}, `Of ${found.of.toFixed(1)} without any list, on ${found.positions.toLocaleString("en")} held-out positions; counted in bits, each worth one question.`));
    filling(get("offers"), async () => {
      const {suggestions} = await ask("suggestions", given), title = name => state.attributes.find(attribute => attribute.name === name).title;
      if (!current()) return;
      const offers = suggestions.map(offer => make("li", {}, button(`Add ${offer.attribute} to list ${offer.index + 1}`, () => edit(offer.index, members => [...members, offer.attribute])),
        ` ${title(offer.attribute)}, with ${offer.key}: saves ${estimate(offer.gain)} more`));
      get("offers").replaceChildren(...offers.length ? offers : [make("li", {}, "No single attribute would add much.")]);
    });
  });
}

export function showGraph() {
  get("gephi").disabled = !state.valid;
  get("gephi").onclick = () => filling(get("gephi"), async () => download("concepts.gexf", (await ask("gexf", {text: text(), support: support()})).gexf));
  get("graph-note").textContent = state.valid ? "Laying out…" : MEND;
  return filling(get("drawing"), async current => {
    const {nodes, edges} = state.valid ? await ask("graph", {text: text(), support: support()}) : {nodes: [], edges: []};
    if (!current()) return;
    const places = new Map(nodes.map(node => [node.id, node.viz.position]));
    const [left, right, top, bottom] = ["x", "y"].flatMap(axis => [Math.min, Math.max].map(end => end(0, ...nodes.map(node => node.viz.position[axis]))));
    get("drawing").setAttribute("viewBox", [left - 30, top - 30, right - left + 60, bottom - top + 60].join(" "));
    const lines = edges.map(([a, b]) => shape("line", {x1: places.get(a).x, y1: places.get(a).y, x2: places.get(b).x, y2: places.get(b).y}));
    const discs = nodes.map(({label, pattern, viz}) => {
      const disc = shape("circle", {cx: viz.position.x, cy: viz.position.y, r: viz.size, fill: `rgb(${viz.color.r},${viz.color.g},${viz.color.b})`, tabindex: 0, "aria-label": label});
      disc.appendChild(shape("title", {})).textContent = label;
      disc.onfocus = () => filling(get("pointed"), async wanted => {
        const found = await ask("card", {pattern});
        if (wanted()) get("pointed").replaceChildren(card({...found, name: label}));
      });
      return disc;
    });
    get("drawing").replaceChildren(...lines, ...discs);
    if (state.valid) get("graph-note").textContent = nodes.length ? `The ${nodes.length} most telling concepts. Click one to see it.` : "There is no concept to draw. Lower the support.";
  });
}
