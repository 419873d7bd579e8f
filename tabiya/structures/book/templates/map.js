// The page of the map, with the likeliest routes between two structures.
class MapPage {
  constructor(book, data) {
    const {html} = GraphView;
    const end = (node, name, text) => html("button", {type: "button", className: "link", onclick: () => book.change({[name]: node.id})}, text);
    const describe = node => [html("p", {}, html("a", {href: `#chapter=${node.id}`}, `Read chapter ${node.id}`), " · ", MapPage.count(node, node.id, node.games, true),
      " · ", end(node, "from", "from here"), " · ", end(node, "to", "to here"))];
    this.book = book;
    this.view = new GraphView(document.getElementById("graph"), data, {describe, describeEdge: edge => MapPage.step(edge, edge.label)});
    this.view.element.addEventListener("choose", ({detail}) => book.change({node: detail.id}));
    for (const name of ["from", "to"]) document.getElementById(name).onchange = event => book.change({[name]: event.target.value});
  }

  static count({opens}, key, games, withNoun) {
    const text = games.toLocaleString("en") + (withNoun ? games === 1 ? " game" : " games" : "");
    return opens ? GraphView.html("a", {className: "count", href: `#list=${key}`}, text) : text;
  }

  // Such as "d4-d5 (7 of 43 games)": 43 games make the change, and 7 by just those moves.
  static step(edge, moves) {
    const {html} = GraphView, key = `${edge.from}-to-${edge.to}`;
    const some = edge.moves_games < edge.games ? [MapPage.count(edge, `${key}-moves`, edge.moves_games, false), " of "] : [];
    return [html("b", {}, moves), html("small", {}, " (", ...some, MapPage.count(edge, key, edge.games, true), ")")];
  }

  render(place) {
    const {html} = GraphView, {view} = this;
    const [from, to] = ["from", "to"].map(end => view.nodes.has(place.get(end)) ? place.get(end) : "");
    [document.getElementById("from").value, document.getElementById("to").value] = [from, to];
    const routes = from && to && from !== to ? likeliestRoutes(view.nodes.get(from), view.nodes.get(to), 3) : null;
    const shown = routes?.[place.get("route") - 1] ?? routes?.[0];
    // The moves are all in the first structure's colours, though a step may reverse those of the next.
    const isReversedAfter = edges => edges.filter(edge => edge.swaps).length % 2 === 1;
    const step = (edge, index, route) => [
      " → ", ...MapPage.step(edge, isReversedAfter(route.slice(0, index)) ? edge.mirrored : edge.label),
      ` → ${edge.target.label}`, isReversedAfter(route.slice(0, index + 1)) ? " (colours reversed)" : "",
    ];
    const choice = (route, index) => html("button", {type: "button", className: "link", title: "Show it on the map", ariaPressed: route === shown, onclick: () => this.book.change({route: index + 1})}, route[0].source.label);
    const line = (route, index) => html("li", {}, choice(route, index), ...route.flatMap(step));
    const none = html("p", {}, "These games show no way from the first to the second. Pawns cannot move back, so try it the other way round.");
    document.getElementById("routes").replaceChildren(!routes ? "" : routes.length ? html("ol", {}, ...routes.map(line)) : none);
    view.choose(place.get("node"), {quietly: true});
    view.showRoute(shown ? [from, ...shown.map(edge => edge.to)] : []);
  }
}

// The routes, as lists of edges, that games are likeliest to take: a step's chance is its `share` of its source's games.
function likeliestRoutes(start, goal, count) {
  const open = [{node: start, edges: [], chance: 1}], visits = new Map(), routes = [];
  while (open.length && routes.length < count) {
    const {node, edges, chance} = open.sort((a, b) => a.chance - b.chance).pop();
    visits.set(node, (visits.get(node) ?? 0) + 1);
    if (node === goal) routes.push(edges);
    else if (visits.get(node) <= count) {
      const onward = node.edges.filter(edge => edge.source === node && edge.target !== node && !edges.some(taken => taken.source === edge.target));
      open.push(...onward.map(edge => ({node: edge.target, edges: [...edges, edge], chance: chance * edge.share})));
    }
  }
  return routes;
}
