// Drawing a slice with plotly. There is one trace for each colour, not for each tile, which keeps large maps quick.

const map = document.getElementById("map");
const state = {
  axes: data.axes,
  at: data.at.map(parseFraction),
  colour: data.colour,
  window: null, // [[left, right], [bottom, top]] when zoomed in
  pinned: null, // what was clicked or found
  probe: null, // the point that was typed, and its margin
};
let slice = null;

const MARGINS = { l: 80, r: 16, t: 30, b: 84 };
const HEAT_BAR_WIDTH = 80;
const MOST_NUMBERS = 600;
const NEAR_PIXELS = 5;

/** Plotly reads tags and entities in labels. */
const label = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** Cut every piece with the chosen plane. `patches` are what is painted, from the back to the front. */
function cutSlice() {
  const outlineOf = slicer(state.axes, state.at);
  const [borders, patches] = [[], []];
  const add = (outline, paint, more) => outline && patches.push({ outline, paint, ...more });
  for (const kind of ["uncovered", "excluded"]) {
    for (const piece of data[kind]) add(outlineOf(piece), data.paints[kind], { kind });
  }
  for (const tile of data.tiles) {
    const outline = outlineOf(tile.faces);
    if (!outline) continue;
    borders.push({ tile, outline });
    const split = tile.parts?.length > 1;
    for (const part of tile.parts?.length ? tile.parts : [undefined]) {
      add(split ? outlineOf(part.faces) : outline, paintOf(tile, part), { tile, part });
    }
  }
  const paints = Object.values(data.paints);
  const depth = ({ paint }) => (paints.includes(paint) ? paints.indexOf(paint) : paints.length);
  slice = { borders, patches: patches.sort((one, other) => depth(one) - depth(other)) };
}

const heatPaints = data.heat.map((colour) => ({ colour }));
const tintPaints = data.tints.map((colour) => ({ colour }));

function paintOf(tile, part) {
  if (state.colour === "verdict") return data.judged ? data.paints[part?.paint ?? "unknown"] : tintPaints[tile.tint];
  if (!part?.probability) return data.paints["no probability"];
  const [[low, high], middle] = [data.heatScale, (part.probability[0] + part.probability[1]) / 2];
  return heatPaints[Math.round((100 * (middle - low)) / (high - low))];
}

/** The window, the plot's size in pixels, and conversions between the two. */
function currentView() {
  const whole = [0, 1].map((k) => {
    const [low, high] = ranges[state.axes[k]]?.map(toFloat) ?? [0, 1];
    return low < high ? [low, high] : [low - 1, high + 1];
  });
  const [[left, right], [bottom, top]] = state.window ?? whole;
  const margin = { ...MARGINS, r: MARGINS.r + (state.colour === "probability" ? HEAT_BAR_WIDTH : 0) };
  if (state.axes.length < 2) margin.b = Math.max(margin.b, map.clientHeight - margin.t - 160);
  const [width, height] = [map.clientWidth - margin.l - margin.r, map.clientHeight - margin.t - margin.b];
  const [across, up] = [width / (right - left), height / (top - bottom)];
  return {
    window: state.window ?? whole,
    margin,
    width,
    height,
    toPixels: ([x, y]) => [(x - left) * across, (y - bottom) * up],
    fromPixels: ([x, y]) => [left + x / across, bottom + y / up],
  };
}

const sidesOf = (corners) => corners.map((start, k) => [start, corners[(k + 1) % corners.length]]);
const areaOf = (corners) => sidesOf(corners).reduce((sum, [[x, y], [u, v]]) => sum + x * v - y * u, 0) / 2;
const middleOf = (corners) => [0, 1].map((k) => corners.reduce((sum, p) => sum + p[k], 0) / corners.length);
const ring = (corners) => [...corners, corners[0]];

/** Whether a rectangle about a point lies in an anticlockwise polygon. */
function fits(corners, [x, y], halfWidth = 0, halfHeight = 0) {
  return sidesOf(corners).every(
    ([[s, t], [u, v]]) =>
      (u - s) * (y - t) - (v - t) * (x - s) >= Math.abs(u - s) * halfHeight + Math.abs(v - t) * halfWidth,
  );
}

function trace(paths, look) {
  const [x, y] = [0, 1].map((k) => paths.flatMap((path) => [...path.map((position) => position[k]), null]));
  const line = { simplify: false, width: 0, ...look.line };
  return { type: "scatter", mode: "lines", hoverinfo: "skip", showlegend: Boolean(look.name), x, y, ...look, line };
}

function fillTrace(outlines, { colour, meaning, hatch }) {
  const fillpattern = { shape: hatch ?? "", fgcolor: data.hatchInk, bgcolor: colour, size: 7, solidity: 0.15 };
  const look = { mode: "none", fill: "toself", fillcolor: colour, fillpattern };
  const rings = outlines.flatMap(({ positions }) => (positions.length > 2 ? [ring(positions)] : []));
  return trace(rings.length ? rings : [[]], { ...look, name: meaning });
}

function groupedByPaint(patches) {
  const groups = new Map();
  for (const { paint, outline } of patches) (groups.get(paint) ?? groups.set(paint, []).get(paint)).push(outline);
  return [...groups];
}

/** The tile across an open face draws it solid, so the dashes stand just inside the tile that lacks it. */
function borderLines(borders, view, stroke) {
  const [closed, dashed] = [[], []];
  for (const { outline, pixels } of borders.filter(({ pixels }) => pixels.length > 2)) {
    const area = areaOf(pixels);
    sidesOf(pixels).forEach(([[x, y], [u, v]], k) => {
      const length = Math.hypot(u - x, v - y);
      const shift = outline.open[k] && length ? Math.min(2.5 * stroke, area / length / 3) / length : 0;
      const [dx, dy] = [(y - v) * shift, (u - x) * shift];
      (outline.open[k] ? dashed : closed).push(
        [
          [x + dx, y + dy],
          [u + dx, v + dy],
        ].map(view.fromPixels),
      );
    });
  }
  const line = { color: data.ink, width: stroke };
  return [
    { sides: closed, line, name: "closed face" },
    { sides: dashed, line: { ...line, dash: "4px,3px" }, name: "open face" },
  ]
    .filter(({ sides }) => sides.length)
    .map(({ sides, line, name }) => {
      const path = sides.map(([start, end]) => `M${start}L${end}`).join(""); // as a trace, each would be an element
      return { shape: { type: "path", path, line }, sample: trace([[]], { line: { ...line, width: 1.2 }, name }) };
    });
}

/** Segments and points are drawn wide enough to show their colour. */
function thinTraces(patches, borders, stroke) {
  const withCorners = (count) => patches.filter(({ outline }) => outline.positions.length === count);
  const paths = (outlines) => outlines.map(({ positions }) => positions);
  const dots = (positions, marker) =>
    trace([positions], {
      mode: "markers",
      cliponaxis: false,
      marker: { line: { color: data.ink, width: 1 }, ...marker },
    });
  const scale = Math.max(0.5, stroke);
  return [
    trace(paths(withCorners(2).map(({ outline }) => outline)), { line: { color: data.ink, width: 6 * scale } }),
    ...groupedByPaint(withCorners(2)).map(([paint, outlines]) =>
      trace(paths(outlines), { line: { color: paint.colour, width: 4 * scale } }),
    ),
    dots(
      borders.flatMap(({ outline }) => outline.holes),
      { color: "white", size: 7 * scale },
    ),
    ...groupedByPaint(withCorners(1)).map(([paint, outlines]) =>
      dots(paths(outlines).flat(), { color: paint.colour, size: 10 * scale, symbol: "diamond" }),
    ),
  ];
}

function numberTrace(borders, view) {
  const numbered = borders
    .filter(({ tile, pixels }) => pixels.length > 2 && fits(pixels, middleOf(pixels), 3.6 * `${tile.id}`.length, 5))
    .slice(0, MOST_NUMBERS);
  const textfont = { size: 11, color: data.ink, shadow: state.colour === "probability" ? "auto" : "none" };
  const text = numbered.map(({ tile }) => `${tile.id}`);
  return trace([numbered.map(({ pixels }) => view.fromPixels(middleOf(pixels)))], { mode: "text", text, textfont });
}

function pinnedTraces() {
  const pinned = slice.borders.find(({ tile }) => tile === state.pinned?.tile);
  const width = pinned?.outline.positions.length > 2 ? 4 : 11;
  return pinned ? [trace([ring(pinned.outline.positions)], { line: { color: data.ink, width } })] : [];
}

/** The typed point, with the square that its margin clears. */
function probeTraces() {
  const { values, distance } = state.probe ?? {};
  const same = (value, axis) => state.axes.includes(axis) || `${value}` === `${state.at[axis]}`;
  if (!values?.every(same)) return [];
  const [x, y] = [0, 1].map((k) => (k < state.axes.length ? toFloat(values[state.axes[k]]) : 0.5));
  const [dx, dy] = [0, 1].map((k) => (k < state.axes.length ? Math.min(toFloat(distance), 1e150) : 0.1));
  const square = ring([
    [x - dx, y - dy],
    [x + dx, y - dy],
    [x + dx, y + dy],
    [x - dx, y + dy],
  ]);
  const marker = { size: 11, color: data.ink, line: { color: "white", width: 2 } };
  return [
    trace(dx ? [square] : [], {
      fill: "toself",
      fillcolor: "rgba(255,255,255,0.35)",
      line: { color: "white", width: 2 },
    }),
    trace([[[x, y]]], { mode: "markers", marker, cliponaxis: false }),
  ];
}

function heatTraces(patches) {
  if (state.colour !== "probability") return [];
  const vague = patches.filter(({ part }) => part?.probability?.[1] - part?.probability?.[0] > data.vague.width);
  const marked = patches.filter(({ part }) => part?.paint === "timelock");
  const hatched = (some, paint) => {
    const outlines = some.map(({ outline }) => outline);
    return some.length ? [fillTrace(outlines, { ...paint, colour: "rgba(0,0,0,0)" })] : [];
  };
  const colorscale = data.heat.map((colour, k) => [k / 100, colour]);
  const [cmin, cmax] = data.heatScale;
  const colorbar = { title: { text: "probability", side: "right" }, thickness: 14 };
  return [
    trace([[]], { mode: "markers", marker: { color: [cmin], cmin, cmax, colorscale, colorbar } }),
    ...hatched(vague, data.vague),
    ...hatched(marked, data.paints.timelock),
  ];
}

function draw() {
  const view = currentView();
  const visible = ({ outline: { positions } }) =>
    view.window.every(([low, high], k) => positions.some((p) => p[k] >= low) && positions.some((p) => p[k] <= high));
  const patches = slice.patches.filter(visible);
  const borders = slice.borders.filter(visible).map((b) => ({ ...b, pixels: b.outline.positions.map(view.toPixels) }));
  const stroke = Math.max(0.25, 1.1 / Math.max(1, borders.length / 120) ** 0.4);
  const lines = borderLines(borders, view, stroke);
  const traces = [
    ...groupedByPaint(patches).map(([paint, outlines]) => fillTrace(outlines, paint)),
    ...heatTraces(patches),
    ...lines.map(({ sample }) => sample),
    ...pinnedTraces(),
    ...thinTraces(patches, borders, stroke),
    numberTrace(borders, view),
    ...probeTraces(),
  ];
  const [xaxis, yaxis] = [0, 1].map((k) => {
    const used = k < state.axes.length;
    return {
      range: [...view.window[k]],
      title: { text: used ? label(data.names[state.axes[k]]) : "" },
      ...{ fixedrange: !used, showticklabels: used, ticks: used ? "outside" : "", exponentformat: "e" },
      ...{ showgrid: false, zeroline: false, showline: true, mirror: true, linecolor: data.ink },
    };
  });
  const legend = { orientation: "h", x: 0.5, xanchor: "center", y: -52 / view.height, yanchor: "top" };
  const layout = {
    shapes: lines.map(({ shape }) => shape),
    ...{
      xaxis,
      yaxis,
      width: map.clientWidth,
      height: map.clientHeight,
      margin: { ...view.margin, autoexpand: false },
    },
    ...{ hovermode: false, dragmode: map.layout?.dragmode ?? "zoom", font: { color: data.ink, family: "sans-serif" } },
    ...{ showlegend: true, legend: { ...legend, traceorder: "normal", itemclick: false, itemdoubleclick: false } },
  };
  const wholeBox = { name: "Show the whole box", icon: Plotly.Icons.home, click: () => zoomTo(null) };
  const modeBarButtons = [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", wholeBox, "toImage"]];
  const config = { scrollZoom: true, doubleClick: false, showTips: false, typesetMath: false, displaylogo: false };
  return Plotly.react(map, traces, layout, { ...config, modeBarButtons });
}

function zoomTo(window) {
  state.window = window;
  draw();
}

/** The patch under the mouse: a point or a segment near it, or else the polygon on top. */
function patchAt({ clientX, clientY }) {
  const [view, frame] = [currentView(), map.getBoundingClientRect()];
  const [x, y] = [clientX - frame.left - view.margin.l, frame.bottom - view.margin.b - clientY];
  if (x < 0 || y < 0 || x > view.width || y > view.height) return null;
  let best = null;
  for (const patch of slice.patches) {
    const pixels = patch.outline.positions.map(view.toPixels);
    const [[s, t], [u, v]] = [pixels[0], pixels.at(-1)];
    const along = Math.min(
      1,
      Math.max(0, ((x - s) * (u - s) + (y - t) * (v - t)) / ((u - s) ** 2 + (v - t) ** 2) || 0),
    );
    const near = Math.hypot(s + along * (u - s) - x, t + along * (v - t) - y) <= NEAR_PIXELS;
    const rank = Math.min(pixels.length, 3);
    if ((rank === 3 ? fits(pixels, [x, y]) : near) && rank <= (best?.rank ?? 3)) best = { patch, rank };
  }
  return best?.patch ?? null;
}
