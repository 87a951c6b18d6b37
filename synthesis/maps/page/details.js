// The side panel. Users' text reaches the page only through `element`, as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const MEANINGS = {
  uncovered: "No tile covers this: the cartography did not get here.",
  excluded: "This lies outside the model's initial constraint.",
};

const marks = data.marks.map((mark) => ({
  ...mark,
  values: mark.point.map(parseFraction),
  spread: mark.tolerances.map(parseFraction),
}));

const constraintText = (item) => item.faces.map((index) => data.faceTexts[index]).join("\n") || "the whole box";

/** Exactly if that is short to read, and otherwise rounded down, so that no room is claimed in excess. */
function distanceText([a, b]) {
  const exact = fractionText([a, b]);
  if (exact.length <= 7 || b <= 1n) return exact;
  const scale = 10n ** BigInt(Math.max(0, 5 + `${b}`.length - `${a}`.length));
  return `about ${toFloat([(a * scale) / b, scale])}`;
}

function probabilityText(interval) {
  const [low, high] = interval?.map((end) => `${Number(end.toPrecision(end > 0.999 ? 11 : 6))}`) ?? [];
  return low === high ? low : `${low} to ${high}`;
}

/** A part from which a timelock is reachable is good, and has a paint of its own. */
const verdictOf = (piece) => (piece?.paint === "timelock" ? "good" : piece?.paint);

function badge(verdict) {
  const style = `background: ${data.paints[verdict]?.colour ?? "white"}`;
  return verdict && element("span", { className: "badge", style }, verdict);
}

let detailed;

function showDetails(shown) {
  const { tile, piece } = shown ?? {};
  if (detailed && detailed.tile === tile && detailed.piece === piece) return; // so that a button keeps the focus
  detailed = { tile, piece };
  if (!tile && (!piece || MEANINGS[piece.paint])) {
    const hint = MEANINGS[piece?.paint] ?? "Point at the map to see details here. Click to keep them.";
    return byId("details").replaceChildren(element("p", { className: "hint" }, hint));
  }
  const split = piece && !MEANINGS[piece.paint] && (!tile || tile.isSplit);
  const judged = tile?.verdict ? tile : data.box;
  const rows = [
    ["Constraint", tile && constraintText(tile)],
    ["Verdict", tile?.verdict && `${tile.verdict} (${tile.basis})`],
    ["Violates", tile?.violated?.join("\n")],
    ["Probability", probabilityText(tile?.probability)],
    [
      "This part",
      split && [verdictOf(piece), probabilityText(piece.probability)].filter(Boolean).join(", probability "),
    ],
    ["Its constraint", split && constraintText(piece)],
    ["Basis", !tile?.verdict && judged?.basis],
    ["Timelock", piece?.paint === "timelock" && `reachable at every point of this ${split ? "part" : "tile"}`],
    ["Reference point", tile && pointText(tile.point.map(parseFraction))],
    ["Zone graph", tile && `${tile.states} states, ${tile.transitions} transitions`],
    ["Shrunk", tile?.shrunk && "narrowed to make the exploration stop"],
    ["Notes", judged?.notes.join("\n")],
  ].filter(([, text]) => text);
  byId("details").replaceChildren(
    element("h2", {}, tile ? `Tile ${tile.id}` : "Part of the box", badge(tile ? tile.verdict : verdictOf(piece))),
    element("dl", {}, ...rows.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)])),
    ...witnessElements(tile, piece),
  );
}

function witnessElements(tile, piece) {
  const heading = element("h3", {}, "Witness run");
  if (tile?.witness) {
    const wide = element("button", { type: "button" }, "Show it at full width");
    const { heading: reason, run } = tile.witness;
    wide.onclick = () => {
      byId("wide-run").textContent = `${reason}\n\n${run}`.trim();
      byId("wide").showModal();
    };
    const lines = run.split("\n").map((line) => element("div", {}, line));
    return [
      heading,
      element("div", { className: "hint" }, reason),
      element("pre", { className: "run" }, ...lines),
      wide,
    ];
  }
  if (!["bad", "mixed"].includes(tile?.verdict) && piece?.paint !== "bad") return [];
  const command = element("code", {}, `explain RESULT.json ${tile?.verdict ? tile.id : "--at POINT"}`);
  return [heading, element("p", { className: "hint" }, "None is stored. To look for one, run ", command)];
}

/** Reads `a=1, b=1/2`, `a=1 b=2` or the name of a design. A parameter with a slider may be left out. */
function parsePoint(text) {
  const named = marks.find(({ label }) => label === text.trim());
  if (named) return named.values;
  if (/\d,\d/.test(text)) throw new SyntaxError("Name each value, and write decimals with a point: 0.5, not 0,5.");
  const [before, ...fields] = text
    .split(/([\p{L}_][\p{L}\w[\]]*)\s*:?=/u)
    .map((field) => field.replace(/^[\s,;&]+|[\s,;&]+$/g, ""));
  if (before) throw new SyntaxError(`Write name=value, not '${before}'.`);
  const given = new Map();
  for (let k = 0; k < fields.length; k += 2) {
    const [name, number] = fields.slice(k);
    const [value, fixed] = [parseFraction(number), Object.hasOwn(data.fixed, name) && parseFraction(data.fixed[name])];
    if (!fixed && !data.names.includes(name)) {
      throw new SyntaxError(`Unknown parameter '${name}'. Known: ${data.names.join(", ")}.`);
    }
    if (!value) throw new SyntaxError(`'${number}' is not a number. Write 3, 0.25 or 1/3.`);
    if (fixed && `${fixed}` !== `${value}`)
      throw new SyntaxError(`This map holds only for ${name}=${data.fixed[name]}.`);
    if (given.has(name)) throw new SyntaxError(`'${name}' is given twice.`);
    given.set(name, value);
  }
  return data.names.map((name, axis) => {
    if (!given.has(name) && state.axes.includes(axis)) throw new SyntaxError(`Give '${name}' a value.`);
    return given.get(name) ?? state.at[axis];
  });
}

let lastSought = { text: "", lines: [] };

/** What is known of the typed point. It has no `values` unless it is a point of the box. */
function soughtPoint() {
  const text = state.sought;
  if (lastSought.text === text) return lastSought;
  lastSought = { text, lines: [] };
  try {
    const values = text.trim() ? parsePoint(text) : null;
    const outside = values?.findIndex((value, axis) => !inRange(value, axis));
    if (outside >= 0) {
      const range = ranges[outside].map(fractionText).join(" .. ");
      lastSought.lines = [`${pointText(values)} is outside the box, where ${data.names[outside]} = ${range}.`];
    } else if (values) {
      Object.assign(lastSought, { values }, locate(values));
    }
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    Object.assign(lastSought, { lines: [error.message], isError: true });
  }
  return lastSought;
}

/** Where a point of the box lies: sentences, the tile and the piece to show, and how far the point may move. */
function locate(values) {
  const point = new Point(values);
  const [tiles, pieces] = [data.tiles, data.pieces].map((items) => items.filter(({ faces }) => point.isIn(faces)));
  const piece = pieces.toSorted((a, b) => paintDepths.get(a.paint) - paintDepths.get(b.paint)).at(-1);
  const where = tiles.length ? `in tile${tiles.length > 1 ? "s" : ""} ${tiles.map(({ id }) => id).join(", ")}` : "";
  const moves = (distance) =>
    distance[1] ? `if each parameter moves by less than ${distanceText(distance)}` : "anywhere in the box";
  if (!tiles.length && (!data.judged || piece?.paint === "excluded")) {
    return { lines: [`${pointText(values)} is ${piece?.paint ?? "uncovered"}.`], shown: { piece }, distance: ZERO };
  }
  if (!data.judged) {
    const tile = tiles.reduce((a, b) => (less(point.depthIn(a.faces), point.depthIn(b.faces)) ? b : a));
    const distance = point.depthIn(tile.faces);
    const meaning = distance[0] ? `it stays in tile ${tile.id} ${moves(distance)}` : "it lies on a face";
    const lines = [`${pointText(values)} is ${where}.`, `Margin ${distanceText(distance)}: ${meaning}.`];
    return { lines, shown: { tile }, distance };
  }
  const verdict = ["good", "bad"].includes(verdictOf(piece)) ? verdictOf(piece) : "undecided";
  const mark = piece?.paint === "timelock" ? ", but a timelock is reachable" : "";
  const lines = [`${pointText(values)} is ${where && `${where}, and is `}${verdict}${mark}.`];
  const { distance = ZERO, exact } = point.margin() ?? {};
  if (exact === undefined) {
    lines.push("It has no margin, since it is not known to be good.");
  } else if (!exact) {
    lines.push(
      `Margin at least ${distanceText(distance).replace("about ", "")}: the command explain gives it exactly.`,
    );
  } else {
    const meaning = distance[0] ? `it stays good ${moves(distance)}` : "the least move may leave the good region";
    lines.push(`Margin ${distanceText(distance)}: ${meaning}.`);
  }
  if (less(point.edge(), distance)) lines.push(`The edge of the box is nearer, at ${distanceText(point.edge())}.`);
  if (exact !== undefined && data.doubt) lines.push(`This is read off the map's colours, and ${data.doubt}.`);
  return { lines, shown: { tile: tiles[0], piece }, distance };
}
