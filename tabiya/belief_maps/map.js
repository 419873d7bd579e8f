// The address holds the reader's place: #map=1&node=e2&link=e4&from=a1&to=h8&route=granular.
const {html} = GraphView, byId = id => document.getElementById(id), KINDS = ["coarse", "granular"];
const otherEnd = (edge, node) => edge.source === node ? edge.target : edge.source;
const edgeBetween = (node, other) => node?.edges.find(edge => otherEnd(edge, node) === other);

// The same walk as navigation.py.
function rankedNeighbours(here, target, kind) {
  const lineX = target.x - here.x, lineY = target.y - here.y, round = value => Math.round(value * 1e6);
  const rank = node => {
    const x = node.x - here.x, y = node.y - here.y, along = (x * lineX + y * lineY) / Math.max(lineX ** 2 + lineY ** 2, 1e-12);
    if (!(along > 0 && along <= 1 + 1e-9) && node !== target) return [1, round(Math.hypot(x - lineX, y - lineY)), node];
    const offLine = node === target ? 0 : Math.hypot(x - along * lineX, y - along * lineY);
    return [0, round(kind === "coarse" ? offLine : Math.hypot(x, y, offLine)), node];
  };
  return here.edges.map(edge => rank(otherEnd(edge, here))).sort((a, b) => a[0] - b[0] || a[1] - b[1] || (a[2].id < b[2].id ? -1 : 1)).map(ranked => ranked[2]);
}

function route(origin, target, kind) {
  const seen = new Set([origin]), stack = [origin];
  while (stack.length && stack.at(-1) !== target) {
    const next = rankedNeighbours(stack.at(-1), target, kind).find(node => !seen.has(node));
    if (next) { seen.add(next); stack.push(next); } else stack.pop();
  }
  return stack;
}

// Its edges have no direction, and one of them can be chosen.
class MapView extends GraphView {
  path = [];
  link = null;

  lit() {
    if (this.found) return super.lit();
    if (this.path.length) return {nodes: this.path, edges: this.path.slice(1).map((next, step) => edgeBetween(this.path[step], next))};
    return this.link ? {nodes: [this.link.source, this.link.target], edges: [this.link]} : super.lit();
  }

  // The drawn line nearest to a point of the window, within a few pixels. Lit lines come first.
  lineAt(clientX, clientY) {
    const box = this.svg.getBoundingClientRect(), [x, y] = [clientX - box.left, clientY - box.top];
    const distance = edge => {
      const [[ax, ay], [bx, by]] = [this.point(edge.source), this.point(edge.target)];
      const along = Math.min(Math.max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2), 0), 1);
      return Math.hypot(x - ax - along * (bx - ax), y - ay - along * (by - ay));
    };
    const nearest = edges => edges.filter(edge => distance(edge) < 4).sort((a, b) => distance(a) - distance(b))[0];
    return nearest(this.lit().edges) ?? nearest(this.edges.filter(edge => !edge.minor));
  }
}

class MapPage extends AddressedPage {
  constructor(maps) {
    super(["map", "from", "to"]);
    Object.assign(this, {maps, map: null, view: null, routes: {}});
    this.render();
  }

  render() {
    if (this.rendered === location.hash) return;
    this.rendered = location.hash;
    const {place} = this, map = this.maps[place.get("map") - 1] ?? this.maps[0], focused = document.activeElement.id;
    if (map !== this.map) this.showMap(map);
    const {view} = this, [from, to, node, other] = ["from", "to", "node", "link"].map(name => view.nodes.get(place.get(name)));
    [byId("from").value, byId("to").value] = [from?.id ?? "", to?.id ?? ""];
    this.routes = from && to && from !== to ? Object.fromEntries(KINDS.map(kind => [kind, route(from, to, kind)])) : {};
    const shown = KINDS.find(kind => kind === place.get("route")) ?? KINDS[0];
    byId("routes").replaceChildren(...Object.keys(this.routes).map(kind => this.routeLine(kind, kind === shown)));
    [view.path, view.link] = [this.routes[shown] ?? [], edgeBetween(node, other)];
    view.choose(node?.id ?? null, {quietly: true});
    if (focused) byId(focused)?.focus({preventScroll: true});
  }

  showMap(map) {
    const element = html("div");
    let pointed = null;
    this.map = map;
    byId("map").value = this.maps.indexOf(map) + 1;
    byId("graph").replaceChildren(element);
    this.view = new MapView(element, map, {describe: node => this.describe(node)});
    element.addEventListener("pointerup", event => {
      pointed = this.view.svg.contains(event.target) ? this.view.lineAt(event.clientX, event.clientY) : null;
      setTimeout(() => { pointed = null; });
    }, {capture: true});
    element.addEventListener("choose", ({detail}) => this.change(detail.id === null && pointed ? {node: pointed.from, link: pointed.to} : {node: detail.id, link: null}));
    const places = [...this.view.nodes.keys()].sort();
    for (const end of ["from", "to"]) byId(end).replaceChildren(new Option("a place", ""), ...places.map(id => new Option(id, id)));
    byId("facts").value = `${map.nodes.length} places, ${map.edges.length} links` + (map.angle === null ? "" : `; the long diagonals cross at ${map.angle.toFixed(0)}°`);
  }

  routeLine(kind, isShown) {
    const path = this.routes[kind];
    const button = (id, text, values, properties) => html("button", {type: "button", id, className: "link", onclick: () => this.change(values), ...properties}, text);
    const steps = path.slice(1).flatMap((next, step) => [
      step ? ", " : "", button(`${kind}-${step}`, `${path[step].id}–${next.id}`, {route: kind, node: path[step].id, link: next.id}, {className: "link step"}),
      html("span", {className: "faint"}, this.map.fit === null ? "" : ` ${edgeBetween(path[step], next).movers[path[step].id].join(", ") || "no piece can"}`),
    ]);
    return html("p", {id: kind}, button(`${kind}-route`, kind, {route: kind}, {ariaPressed: isShown}), ": ", ...path.length ? steps : ["there is no route."]);
  }

  describe(node) {
    const edges = [...node.edges].sort((a, b) => b.count - a.count), edge = this.view.link ?? edges[0];
    const menu = html("select", {id: "link", onchange: () => this.change({link: menu.value})},
      ...edges.map(listed => new Option(`${otherEnd(listed, node).id} (${listed.count.toLocaleString("en")} times)`, otherEnd(listed, node).id, false, listed === edge)));
    const end = (name, text) => html("button", {type: "button", id: `${name}-here`, className: "link", onclick: () => this.change({[name]: node.id})}, text);
    const arrows = Object.entries(this.routes).flatMap(([kind, path]) => path.slice(1).map((next, step) => (kind === "coarse" ? "B" : "Y") + path[step].id + next.id));
    return [
      html("p", {}, end("from", "Route from here"), " · ", end("to", "to here")),
      html("label", {}, "The link with ", menu),
      html("p", {className: "faint"}, Object.entries(edge.pieces).map(pair => pair.join(" ")).join(", ")),
      edge.sentences.length ? html("ul", {id: "sentences"}, ...edge.sentences.map(sentence => html("li", {}, sentence))) : html("p", {}, "No sentences stand behind this map."),
      this.map.fit === null ? "" : drawFen("8/8/8/8/8/8/8/8", {marked: [edge.from, edge.to], arrows}),
    ];
  }
}
