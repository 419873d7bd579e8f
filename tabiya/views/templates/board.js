// Draws a FEN from the board and pieces that the page defines.
function drawFen(fen) {
  const names = {p: "pawn", n: "knight", b: "bishop", r: "rook", q: "queen", k: "king"};
  const make = (tag, attributes) => {
    const element = document.createElementNS(document.querySelector("svg").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const svg = make("svg", {viewBox: "0 0 360 360", role: "img", "aria-label": fen});
  svg.append(make("use", {href: "#board"}));
  fen.split(" ")[0].split("/").forEach((rank, row) => {
    let file = 0;
    for (const letter of rank) {
      const name = names[letter.toLowerCase()];
      const colour = letter === letter.toLowerCase() ? "black" : "white";
      if (name) svg.append(make("use", {href: `#${colour}-${name}`, x: 45 * file, y: 45 * row}));
      file += name ? 1 : Number(letter);
    }
  });
  return svg;
}
