// The tab of heat maps.
import {fill} from "./api.js";
import {corner, drawPieces, shape} from "./boards.js";
import {get, make, percent} from "./dom.js";
import {selection} from "./place.js";

function heatMap({name, title, piece, heat, gone}) {
  const ranked = Object.entries(heat).sort((a, b) => b[1] - a[1]), [usual, most] = ranked[0] ?? [];
  const svg = drawPieces(usual ? {[usual]: piece} : {});
  svg.firstChild.setAttribute("opacity", .3);
  for (const [square, share] of ranked) {
    const [x, y] = corner(square);
    svg.firstChild.after(shape("rect", {x: 45 * x, y: 45 * y, width: 45, height: 45, fill: "#0072b2", opacity: .85 * Math.sqrt(share / most)}));
  }
  const shares = [...ranked.slice(0, 2), ...gone ? [["gone", gone]] : []].map(([square, share]) => `${square} ${percent(share)}`);
  return make("figure", {}, svg, make("figcaption", {}, make("b", {}, title), " ", make("code", {}, name), make("br"), shares.join(", ")));
}

export const showPieces = () => fill(get("heat"), null, async () => selection.attributes.map(heatMap));
