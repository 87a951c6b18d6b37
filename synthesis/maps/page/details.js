// The side panel. Users' text reaches the page only through `element`, as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const KINDS = {
  uncovered: "No tile covers this: the cartography did not get here.",
  excluded: "This lies outside the model's initial constraint.",
};

const pointText = (values) => data.order.map((axis) => `${data.names[axis]}=${fractionText(values[axis])}`).join(", ");

function probabilityText(interval) {
  const [low, high] = interval?.map((end) => `${Number(end.toPrecision(6))}`) ?? [];
  return low === high ? low : `${low} to ${high}`;
}

/** A part from which a timelock is reachable is good, and has a paint of its own. */
const verdictOf = (part) => (part?.paint === "timelock" ? "good" : part?.paint);

function badge(verdict) {
  return (
    verdict && element("span", { className: "badge", style: `background: ${data.paints[verdict].colour}` }, verdict)
  );
}

function showDetails(shown) {
  const { tile, part, kind } = shown ?? {};
  if (!tile) {
    const hint = KINDS[kind] ?? "Point at a tile to see it here. Click it to keep it.";
    byId("details").replaceChildren(element("p", { className: "hint" }, hint));
    return;
  }
  const split = part && tile.parts.length > 1;
  const rows = [
    ["Constraint", tile.words.join("\n") || "the whole box"],
    ["Verdict", tile.verdict && `${tile.verdict} (${tile.basis})`],
    ["Violates", tile.violated?.join("\n")],
    ["Probability", probabilityText(tile.probability)],
    ["This part", split && [verdictOf(part), probabilityText(part.probability)].filter(Boolean).join(", probability ")],
    ["Timelock", part?.paint === "timelock" && `reachable at every point of this ${split ? "part" : "tile"}`],
    ["Reference point", pointText(tile.point.map(parseFraction))],
    ["Zone graph", `${tile.states} states, ${tile.transitions} transitions`],
    ["Shrunk", tile.shrunk && "narrowed to make the exploration stop"],
    ["Notes", tile.notes?.join("\n")],
  ].filter(([, text]) => text);
  byId("details").replaceChildren(
    element("h2", {}, `Tile ${tile.id}`, badge(tile.verdict)),
    element("dl", {}, ...rows.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)])),
  );
  if (!tile.witness) return;
  byId("details").append(
    element("h3", {}, "Witness run"),
    element("div", { className: "hint" }, tile.witness.heading),
    element("pre", { className: "run" }, tile.witness.run),
  );
}

/** Reads `a=1, b=1/2`. A parameter that is not on an axis may be left out: it keeps its slider's value. */
function parsePoint(text) {
  if (/\d,\d/.test(text)) throw new SyntaxError("Name each value, and write decimals with a point: 0.5, not 0,5.");
  const given = new Map();
  for (const entry of text.split(/[,;&]/).filter((entry) => entry.trim())) {
    const [name, number, ...rest] = entry.split("=").map((side) => side.trim());
    if (number === undefined || rest.length) throw new SyntaxError(`Write name=value, not '${entry.trim()}'.`);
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

/** Where a point of the box lies: sentences, the patch to show, and how far the point may move. */
function locate(values) {
  const point = new Point(values);
  const tiles = data.tiles.filter((tile) => point.isIn(tile.faces));
  if (!tiles.length) {
    const kind = data.excluded.some((piece) => point.isIn(piece)) ? "excluded" : "uncovered";
    return { lines: [`${pointText(values)} is ${kind}.`], shown: { kind }, distance: ZERO };
  }
  const where = `${pointText(values)} is in tile${tiles.length > 1 ? "s" : ""} ${tiles.map(({ id }) => id).join(", ")}`;
  const moves = (distance) =>
    distance[1] ? `if each parameter moves by less than ${fractionText(distance)}` : "anywhere in the box";
  if (!data.judged) {
    const tile = tiles.reduce((a, b) => (less(point.depthIn(a.inner), point.depthIn(b.inner)) ? b : a));
    const distance = point.depthIn(tile.inner);
    const meaning = distance[0] ? `it stays in tile ${tile.id} ${moves(distance)}` : "it lies on a face";
    return { lines: [`${where}.`, `Margin ${fractionText(distance)}: ${meaning}.`], shown: { tile }, distance };
  }
  const depth = ({ part }) => Object.keys(data.paints).indexOf(part?.paint ?? "unknown");
  const shown = tiles
    .map((tile) => ({ tile, part: tile.parts?.find((part) => point.isIn(part.faces)) }))
    .reduce((one, other) => (depth(other) > depth(one) ? other : one));
  const verdict = ["good", "bad"].includes(verdictOf(shown.part)) ? verdictOf(shown.part) : "undecided";
  const mark = shown.part?.paint === "timelock" ? ", but a timelock is reachable" : "";
  const { distance = ZERO, exact } = point.margin() ?? {};
  const meaning = distance[0]
    ? `it stays good ${moves(distance)}`
    : "the least move may leave the good region";
  const margin =
    exact === undefined
      ? "It has no margin, since it is not known to be good."
      : `Margin ${exact ? "" : "at least "}${fractionText(distance)}: ${meaning}.`;
  const edge = less(point.edge(), distance) ? [`The edge of the box is nearer, at ${fractionText(point.edge())}.`] : [];
  return { lines: [`${where}, and is ${verdict}${mark}.`, margin, ...edge], shown, distance };
}
