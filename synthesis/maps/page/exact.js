// Exact geometry on BigInt. A fraction is [numerator, denominator], with a positive denominator.

const data = JSON.parse(document.getElementById("data").textContent);

const abs = (n) => (n < 0n ? -n : n);

function gcd(a, b) {
  for ([a, b] = [abs(a), abs(b)]; b;) [a, b] = [b, a % b];
  return a;
}

function fraction(numerator, denominator = 1n) {
  const factor = gcd(numerator, denominator);
  return [numerator / factor, denominator / factor];
}

const plus = ([a, b], [c, d]) => fraction(a * d + c * b, b * d);
const negative = ([a, b]) => [-a, b];
const minus = (x, y) => plus(x, negative(y));
const less = ([a, b], [c, d]) => a * d < c * b;
const least = (values) => values.reduce((x, y) => (less(y, x) ? y : x));
const greatest = (values) => values.reduce((x, y) => (less(x, y) ? y : x));
const toFloat = ([a, b]) => Number(a) / Number(b);
const ZERO = [0n, 1n];
const UNLIMITED = [1n, 0n]; // greater than every fraction

/** Reads 3, 1/3, 0.25 or 5e-1. Anything else gives null. */
function parseFraction(text) {
  const ratio = /^([+-]?\d+)\s*\/\s*(0*[1-9]\d*)$/.exec(text.trim());
  if (ratio) return fraction(BigInt(ratio[1]), BigInt(ratio[2]));
  const decimal = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,3}))?$/i.exec(text.trim());
  if (!decimal) return null;
  const [, sign, whole, digits, exponent = "0"] = decimal;
  const [number, shift] = [BigInt(sign + whole + digits), BigInt(exponent) - BigInt(digits.length)];
  return shift < 0n ? fraction(number, 10n ** -shift) : fraction(number * 10n ** shift);
}

/** Exactly: a decimal where a short one exists, and else a fraction. */
function fractionText([a, b]) {
  if (!b) return "unlimited";
  if (b === 1n) return `${a}`;
  const scale = 10n ** 9n;
  if (scale % b) return `${a}/${b}`;
  const digits = `${((abs(a) % b) * scale) / b}`.padStart(9, "0").replace(/0+$/, "");
  return `${a < 0n ? "-" : ""}${abs(a) / b}.${digits}`;
}

const ranges = data.ranges.map((ends) => ends.map(parseFraction));
const floatRanges = ranges.map((ends) => ends.map(toFloat));
const faces = data.faces.map(([relation, constant, ...coefficients]) => {
  const terms = coefficients.flatMap((c, axis) => (c ? [[axis, BigInt(c)]] : []));
  return { relation, constant: BigInt(constant), terms, size: terms.reduce((sum, [, c]) => sum + abs(c), 0n) };
});

const inRange = (value, axis) => !less(value, ranges[axis][0]) && !less(ranges[axis][1], value);

/** A point, and the questions that pieces ask of it. A piece is a list of indices into `faces`. */
class Point {
  constructor(values) {
    this.values = values;
    this.scale = values.reduce((scale, [, b]) => (scale * b) / gcd(scale, b), 1n);
    this.whole = values.map(([a, b]) => (a * this.scale) / b);
  }

  /** A face's left side here, times `scale`. */
  value({ terms, constant }) {
    return terms.reduce((sum, [axis, c]) => sum + c * this.whole[axis], constant * this.scale);
  }

  isIn(piece) {
    return piece.every((index) => {
      const [value, { relation }] = [this.value(faces[index]), faces[index]];
      return relation === ">" ? value > 0n : relation === "=" ? value === 0n : value >= 0n;
    });
  }

  /** The distance to the plane of each face, in the maximum norm: positive on the inner side. */
  depths(piece) {
    return piece.flatMap((index) => {
      const [face, value] = [faces[index], this.value(faces[index])];
      return face.size ? [[face.relation === "=" ? -abs(value) : value, face.size * this.scale]] : [];
    });
  }

  /** The distance to the edge of the box. */
  edge() {
    const gaps = ranges.flatMap(([low, high], axis) =>
      less(low, high) ? [minus(this.values[axis], low), minus(high, this.values[axis])] : [],
    );
    return least([UNLIMITED, ...gaps]);
  }

  /** How far it may move and stay in a piece that holds it. */
  depthIn(piece) {
    return fraction(...least([UNLIMITED, ...this.depths(piece)]));
  }

  /** As `synthesis.summary.margin`. Unless the walls of all that is not good are exact, it is a lower bound. */
  margin() {
    const holding = data.good.filter((piece) => this.isIn(piece));
    if (!holding.length || data.holes.some((hole) => this.isIn(hole))) return null;
    const gapTo = (pieces) =>
      least([UNLIMITED, ...pieces.map((piece) => negative(least([UNLIMITED, ...this.depths(piece)])))]);
    const withinOnePiece = least([greatest(holding.map((piece) => this.depthIn(piece))), gapTo(data.holes)]);
    const distance = fraction(...greatest([ZERO, withinOnePiece, data.walls ? gapTo(data.walls) : ZERO]));
    return { distance, exact: data.wallsAreExact || !distance[1] };
  }
}

/** As `synthesis.maps.outlines.Slicer`: returns a function from a piece to its outline, or null. */
function slicer(axes, at) {
  const origin = new Point(at.map((value, axis) => (axes.includes(axis) ? ZERO : value)));
  const [across, up] = [0, 1].map((k) => ranges[axes[k]] ?? [ZERO, [1n, 1n]]);
  const frame = distinct(
    [
      [0, 0],
      [1, 0],
      [1, 1],
      [0, 1],
    ].map(([i, j]) => {
      const [[x, u], [y, v]] = [across[i], up[j]];
      return corner(x * v, y * u, u * v);
    }),
  );
  const lines = new Map();

  function lineOf(index) {
    if (!lines.has(index)) {
      const slope = (axis) => (faces[index].terms.find((term) => term[0] === axis)?.[1] ?? 0n) * origin.scale;
      lines.set(index, [slope(axes[0]), slope(axes[1]), origin.value(faces[index])]);
    }
    return lines.get(index);
  }

  function outlineOf(piece) {
    let corners = frame;
    for (const index of piece) {
      corners = clipped(corners, lineOf(index));
      if (faces[index].relation === "=")
        corners = clipped(
          corners,
          lineOf(index).map((n) => -n),
        );
      if (!corners.length) return null;
    }
    const [open, missing] = [corners.map(() => false), new Set()];
    for (const index of piece.filter((index) => faces[index].relation === ">")) {
      const [a, b, c] = lineOf(index);
      const touched = corners.flatMap(([x, y, w], k) => (a * x + b * y + c * w ? [] : [k]));
      if (touched.length === corners.length) return null;
      if (touched.length === 2) open[touched[1] === touched[0] + 1 ? touched[0] : touched[1]] = true;
      touched.forEach((k) => missing.add(k));
    }
    const positions = corners.map(([x, y, w]) => [toFloat([x, w]), toFloat([y, w])]);
    return { positions, open, holes: positions.filter((_, k) => missing.has(k) && !open[k] && !open.at(k - 1)) };
  }

  const outlines = new Map(); // a tile and its only part are the same piece
  return (piece) => {
    const key = `${piece}`;
    if (!outlines.has(key)) outlines.set(key, outlineOf(piece));
    return outlines.get(key);
  };
}

function corner(x, y, w) {
  const factor = gcd(gcd(x, y), w);
  return [x / factor, y / factor, w / factor];
}

function distinct(corners) {
  return corners.filter((p, k) => corners.findIndex((q) => p[0] === q[0] && p[1] === q[1] && p[2] === q[2]) === k);
}

function clipped(corners, [a, b, c]) {
  const values = corners.map(([x, y, w]) => a * x + b * y + c * w);
  if (values.every((value) => value >= 0n)) return corners;
  const kept = [];
  corners.forEach(([x, y, w], k) => {
    if (values[k] * values.at(k - 1) < 0n) {
      const [[u, v, z], p, q] = [corners.at(k - 1), abs(values[k]), abs(values.at(k - 1))];
      kept.push(corner(p * u + q * x, p * v + q * y, p * z + q * w));
    }
    if (values[k] >= 0n) kept.push(corners[k]);
  });
  return distinct(kept);
}
