// What the user has chosen to see. The controls, the drawing and the link all follow `state`, so they cannot disagree.

const CLOSEST_ZOOM = 1e-11; // as a share of an axis; floating point could not draw anything closer

function initialState() {
  return {
    axes: data.axes,
    at: data.at.map(parseFraction),
    colour: data.colour,
    tiles: data.showsTiles,
    window: null, // [[left, right], [bottom, top]] when zoomed in
    chosen: null, // { tile, piece }: what was clicked or found
    sought: "", // the point that was typed
  };
}

const state = initialState();

const valuesText = (values, axes) => axes.map((axis) => `${data.names[axis]}=${fractionText(values[axis])}`).join(", ");
const pointText = (values) => valuesText(values, data.order);
const slicedAxes = () => data.order.filter((axis) => !state.axes.includes(axis));

/** The ranges across and up. A missing axis runs from 0 to 1, and a range of one value gets some room. */
function wholeWindow() {
  return [0, 1].map((k) => {
    const [low, high] = ranges[state.axes[k]]?.map(toFloat) ?? [0, 1];
    return low < high ? [low, high] : [low - 1, high + 1];
  });
}

const currentWindow = () => state.window ?? wholeWindow();

/** The nearest window that lies in the box and can be drawn. Null stands for the whole box. */
function fitted(window) {
  const whole = wholeWindow();
  const kept = whole.map(([low, high], k) => {
    const [first, last] = window[k];
    const least = CLOSEST_ZOOM * Math.max(high - low, Math.abs(first));
    const span = Math.max(last - first, least);
    if (k >= state.axes.length || span >= high - low) return [low, high];
    const start = Math.max(low, Math.min((first + last - span) / 2, high - span));
    return [start, start + span];
  });
  return `${kept}` === `${whole}` ? null : kept;
}

/** The part of the link after `#`. It names only what differs from the first view. */
function linkOf(view) {
  const fields = (each) => ({
    axes: each.axes.map((axis) => data.names[axis]).join(","),
    at: slicedAxes()
      .map((axis) => fractionText(each.at[axis]))
      .join(","),
    colour: each.colour,
    tiles: each.tiles ? "yes" : "no",
    window: each.window?.flat().join(",") ?? "",
    tile: `${each.chosen?.tile?.id ?? ""}`,
    part: each.chosen?.piece ? `${data.pieces.indexOf(each.chosen.piece)}` : "",
    find: each.sought,
  });
  const first = fields(initialState());
  const changed = Object.entries(fields(view)).filter(([key, text]) => text !== first[key]);
  return `${new URLSearchParams(changed)}`.replaceAll("%2C", ",");
}

/** A link may have been cut short, or made for an earlier map. Whatever does not fit this map is ignored. */
function followLink(text) {
  const fields = new URLSearchParams(text);
  const list = (key) => fields.get(key)?.split(",") ?? [];
  Object.assign(state, initialState());
  const axes = list("axes").map((name) => data.names.indexOf(name));
  if ([1, 2].includes(axes.length) && !axes.includes(-1) && axes[0] !== axes[1]) state.axes = axes;
  slicedAxes().forEach((axis, k) => {
    const value = parseFraction(list("at")[k] ?? "");
    if (value && inRange(value, axis)) state.at[axis] = value;
  });
  if (data.colourings.includes(fields.get("colour"))) state.colour = fields.get("colour");
  if (fields.has("tiles") && data.judged) state.tiles = fields.get("tiles") === "yes";
  const ends = list("window").map(Number);
  if (ends.length === 4 && ends.every(Number.isFinite) && ends[0] < ends[1] && ends[2] < ends[3]) {
    state.window = fitted([ends.slice(0, 2), ends.slice(2)]);
  }
  const tile = data.tiles.find(({ id }) => `${id}` === fields.get("tile"));
  const piece = data.pieces.find((_, index) => `${index}` === fields.get("part"));
  Object.assign(state, { chosen: tile || piece ? { tile, piece } : null, sought: fields.get("find") ?? "" });
}
