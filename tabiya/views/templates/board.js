// Draws a FEN from the board and pieces that the page defines. Squares are named, as "e4".
// `pale` is a FEN of pieces to draw faintly, and an arrow is written as in PGN's [%cal]: "Gb2b4".
function drawFen(fen, {flipped = false, pale = "", marked = [], arrows = []} = {}) {
  const names = {p: "pawn", n: "knight", b: "bishop", r: "rook", q: "queen", k: "king"};
  const colours = {G: "#15781b", R: "#c62828", B: "#1552a8", Y: "#e68f00"};
  const make = (tag, attributes, ...children) => {
    const element = document.createElementNS(document.querySelector("svg").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  };
  const corner = square => {
    const [file, row] = ["abcdefgh".indexOf(square[0]), 8 - square[1]];
    return flipped ? {x: 45 * (7 - file), y: 45 * (7 - row)} : {x: 45 * file, y: 45 * row};
  };
  const pieces = (placement, style) => [...piecesOfFen(placement)].map(([square, letter]) => {
    const colour = letter === letter.toLowerCase() ? "black" : "white";
    return make("use", {href: `#${colour}-${names[letter.toLowerCase()]}`, ...corner(square), ...style});
  });
  const arrow = code => {
    const [tail, head] = [corner(code.slice(1, 3)), corner(code.slice(3, 5))];
    const tip = Math.hypot(head.x - tail.x, head.y - tail.y) - 5, angle = Math.atan2(head.y - tail.y, head.x - tail.x) * 180 / Math.PI;
    const transform = `translate(${tail.x + 22.5} ${tail.y + 22.5}) rotate(${angle})`;
    return make("path", {d: `M9 -3H${tip - 14}v-5.5l14 8.5l-14 8.5v-5.5H9z`, fill: colours[code[0]], opacity: 0.85, transform, "data-arrow": code});
  };
  return make("svg", {viewBox: "0 0 360 360", role: "img", "aria-label": fen},
    make("use", {href: flipped ? "#flipped-board" : "#board"}),
    ...marked.map(square => make("use", {href: "#marked-square", ...corner(square)})),
    ...pieces(pale, {opacity: 0.42}), ...pieces(fen, {}), ...arrows.map(arrow));
}

// The letter on each occupied square.
function piecesOfFen(fen) {
  const pieces = new Map();
  fen.split(" ")[0].split("/").forEach((rank, row) => {
    let file = 0;
    for (const letter of rank) {
      if (/[pnbrqk]/i.test(letter)) pieces.set("abcdefgh"[file] + (8 - row), letter);
      file += Number(letter) || 1;
    }
  });
  return pieces;
}
