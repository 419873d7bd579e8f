// Legal moves in UCI, from a FEN, as SAN. A board is an array of letters, from a1 to h8.
function sanOfMoves(fen, moves) {
  const index = name => "abcdefgh".indexOf(name[0]) + 8 * (name[1] - 1), squares = [...Array(64).keys()];
  const isWhite = piece => piece < "a", kind = piece => piece.toUpperCase();

  function attacks(board, from, to) {
    const [across, up] = [to % 8 - from % 8, (to >> 3) - (from >> 3)], [wide, high] = [Math.abs(across), Math.abs(up)];
    const piece = kind(board[from]), length = Math.max(wide, high);
    if (piece === "P") return wide === 1 && up === (isWhite(board[from]) ? 1 : -1);
    if (piece === "N") return wide * high === 2;
    if (piece === "K") return length === 1;
    if (!length || !(wide === high && piece !== "R" || wide * high === 0 && piece !== "B")) return false;
    const step = (to - from) / length;
    for (let square = from + step; square !== to; square += step) if (board[square]) return false;
    return true;
  }

  function isInCheck(board, white) {
    const king = board.indexOf(white ? "K" : "k");
    return king >= 0 && board.some((piece, square) => piece && isWhite(piece) !== white && attacks(board, square, king));
  }

  function after(board, from, to, promotion) {
    const next = [...board], piece = board[from];
    const carry = (source, target) => { [next[target], next[source]] = [board[source], ""]; };
    if (kind(piece) === "P" && from % 8 !== to % 8 && !board[to]) next[from - from % 8 + to % 8] = "";
    if (kind(piece) === "K" && Math.abs(to - from) === 2) carry(to > from ? from + 3 : from - 4, (from + to) / 2);
    carry(from, to);
    if (promotion) next[to] = isWhite(piece) ? kind(promotion) : promotion;
    return next;
  }

  // Castling is left out: it neither answers a check nor makes a move ambiguous.
  function isLegal(board, from, to, passant) {
    const white = isWhite(board[from]), ahead = white ? 8 : -8, isPawn = kind(board[from]) === "P";
    if (board[to] && isWhite(board[to]) === white) return false;
    const pushes = to === from + ahead || to === from + 2 * ahead && from >> 3 === (white ? 1 : 6) && !board[from + ahead];
    const reaches = isPawn && !board[to] && to !== passant ? pushes : attacks(board, from, to);
    return reaches && !isInCheck(after(board, from, to), white);
  }

  function written(board, move, from, to) {
    const piece = kind(board[from]), target = move.slice(2, 4);
    if (piece === "K" && Math.abs(to - from) === 2) return to > from ? "O-O" : "O-O-O";
    if (piece === "P") return (move[0] === move[2] ? "" : `${move[0]}x`) + target + (move[4] ? `=${kind(move[4])}` : "");
    const rivals = squares.filter(square => square !== from && board[square] === board[from] && isLegal(board, square, to));
    const [sharesFile, sharesRank] = [rivals.some(square => square % 8 === from % 8), rivals.some(square => square >> 3 === from >> 3)];
    const origin = (rivals.length && (sharesRank || !sharesFile) ? move[0] : "") + (sharesFile ? move[1] : "");
    return piece + origin + (board[to] ? "x" : "") + target;
  }

  let board = Array(64).fill("");
  for (const [square, letter] of piecesOfFen(fen)) board[index(square)] = letter;
  return moves.map(move => {
    if (move === "0000") return "--";
    const [from, to] = [index(move), index(move.slice(2))], san = written(board, move, from, to), opponent = !isWhite(board[from]);
    const passant = kind(board[from]) === "P" && Math.abs(to - from) === 16 ? (from + to) / 2 : -1;
    board = after(board, from, to, move[4]);
    if (!isInCheck(board, opponent)) return san;
    const escapes = board.some((piece, square) => piece && isWhite(piece) === opponent && squares.some(target => isLegal(board, square, target, passant)));
    return san + (escapes ? "+" : "#");
  });
}
