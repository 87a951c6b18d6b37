// Drawing a slice as SVG. There is one path for each colour, not for each tile, which keeps large maps quick.

const MARGINS = { left: 76, right: 30, top: 12, bottom: 52 };
const [HEAT_BAR_WIDTH, LEGEND_ROW, HEADING_LINE, STRIP_HEIGHT] = [92, 20, 18, 140];
const [LETTER_WIDTH, MOST_NUMBERS, HEAT_PIXEL] = [6.7, 600, 5];
const DASHES = "4 3";

/** Users' text reaches the drawing only through this, as text nodes. */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const label = (x, y, text, more) => shape("text", { x, y, "text-anchor": "middle", dy: "0.35em", ...more }, text);
const withUnit = (axis) => data.names[axis] + (data.units[axis] ? ` (${data.units[axis]})` : "");

/** Round values between two ends, each with its text. */
function ticksBetween(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= most * 1.001);
  const first = Math.ceil(low / step - 1e-6);
  const values = Array.from({ length: Math.floor(high / step + 1e-6) - first + 1 }, (_, k) => (first + k) * step);
  return values.map((value) => [value, `${Number(value.toPrecision(14))}`]);
}

/** One picture of the current view. `heading` is lines of text to stand above it. */
class Picture {
  constructor(width, height, heading = []) {
    const top = MARGINS.top + heading.length * HEADING_LINE;
    const right = MARGINS.right + (state.colour === "verdict" ? 0 : HEAT_BAR_WIDTH);
    const room = Math.max(60, height - top - MARGINS.bottom - LEGEND_ROW * (width < 700 ? 3 : 2));
    const tall = state.axes.length < 2 ? Math.min(room, STRIP_HEIGHT) : room;
    this.screen = new Screen(Math.max(60, width - MARGINS.left - right), tall);
    Object.assign(this, { width, heading, top, legend: new Map() });
  }

  /** From the picture's own pixels to those of the window. */
  inWindow(x, y) {
    return [x - MARGINS.left, this.top + this.screen.height - y];
  }

  elements() {
    const visible = (items) =>
      items.flatMap(({ item, outline }) => {
        const seen = this.screen.clipped(outline);
        return seen ? [{ item, outline, rank: Math.min(outline.positions.length, 3), ...seen }] : [];
      });
    const slice = currentSlice();
    const [pieces, tiles] = [visible(slice.pieces), visible(state.tiles ? slice.tiles : [])];
    const chosen = state.chosen?.tile ?? state.chosen?.piece;
    const painted = this.painted(pieces, tiles);
    this.stroke = Math.max(0.25, 1.1 / Math.max(1, tiles.length / 120) ** 0.4);
    const layers = [
      ...this.heatImage(),
      ...this.fills([...painted, ...this.hatchings(pieces)]),
      ...(state.tiles ? [] : this.hairlines(painted)),
      ...this.borders(tiles),
      ...this.axes(),
      ...visible([...slice.tiles, ...slice.pieces].filter(({ item }) => item === chosen)).map((c) => this.highlight(c)),
      ...this.thinMarks(painted, tiles),
      ...this.numbers(tiles),
      ...this.pins(),
      ...this.heatBar(),
    ];
    const look = { fill: data.ink, "font-family": "sans-serif", "font-size": 12 };
    const lines = this.heading.map((text, row) =>
      shape("text", { x: MARGINS.left, y: (row + 1) * HEADING_LINE, "font-weight": row ? "normal" : "bold" }, text),
    );
    const plot = shape("g", { transform: `translate(${MARGINS.left} ${this.top})` }, ...layers, this.legendRows());
    return [shape("g", look, ...lines, plot)];
  }

  /** SVG counts downwards. */
  spot([x, y]) {
    return [Math.round(x * 100) / 100, Math.round((this.screen.height - y) * 100) / 100];
  }

  path(lines, look, closing = "") {
    // Whole numbers are several times as quick to write as decimals, so the digits are hundredths.
    const { height } = this.screen;
    let d = "";
    for (const line of lines) {
      line.forEach(
        ([x, y], k) => (d += `${k ? "L" : "M"}${Math.round(100 * x)}e-2 ${Math.round(100 * (height - y))}e-2`),
      );
      d += closing;
    }
    return shape("path", { d, fill: "none", ...look });
  }

  /** What is to be filled, from the back to the front, each with its paint. */
  painted(pieces, tiles) {
    const paintOf = ({ paint, height, tint }) => {
      if (tint !== undefined) return tintPaints[tint];
      if (state.colour === "verdict" || paint === "excluded") return data.paints[paint];
      if (data.heat.grid) return null;
      return height === undefined ? data.paints["no value"] : heatPaints[heatStep(height)];
    };
    const ownColour = tiles.filter(({ item, rank }) => item.tint !== undefined || (rank < 3 && item.paint));
    return [...pieces, ...ownColour].flatMap((each) => {
      const paint = paintOf(each.item);
      return paint ? [{ ...each, paint }] : [];
    });
  }

  hatchings(pieces) {
    if (state.colour === "verdict") return [];
    const hatched = (paint, test) => pieces.filter(({ item }) => test(item)).map((each) => ({ ...each, paint }));
    return [
      ...hatched(
        data.vague,
        ({ probability: ends }) => !data.heat.grid && ends && ends[1] - ends[0] > data.vague.width,
      ),
      ...hatched(data.timelockHatch, ({ paint }) => paint === "timelock"),
    ];
  }

  fills(painted) {
    return [...Map.groupBy(painted, ({ paint }) => paint)].flatMap(([paint, members], index) => {
      const pattern = paint.hatch ? [hatchPattern(`hatch${index}`, paint)] : [];
      const fill = paint.hatch ? `url(#hatch${index})` : paint.colour;
      if (paint.meaning) this.legend.set(paint.meaning, swatch({ fill, stroke: data.hatchInk }));
      const polygons = members.filter(({ rank }) => rank === 3).map(({ corners }) => corners);
      return [...pattern, this.path(polygons, { fill }, "Z")];
    });
  }

  /** What is not good is traced in its own colour, so that it shows even where it is thinner than a pixel. */
  hairlines(painted) {
    return data.traced.map((name) => {
      const shapes = painted.filter(({ paint }) => paint === data.paints[name]).map(({ corners }) => corners);
      return this.path(
        shapes,
        { stroke: data.paints[name].colour, "stroke-width": 0.7, "stroke-linejoin": "round" },
        "Z",
      );
    });
  }

  /** The tile across an open face draws it solid, so the dashes stand just inside the tile that lacks it. */
  borders(tiles) {
    const [closed, dashed] = [[], []];
    for (const { corners, open } of tiles.filter(({ rank }) => rank === 3)) {
      const area = areaOf(corners);
      corners.forEach(([x, y], k) => {
        const [u, v] = corners[(k + 1) % corners.length];
        const length = Math.hypot(u - x, v - y);
        if (open[k] === null || !length) return;
        const shift = open[k] ? Math.min(2.5 * this.stroke, area / length / 3) / length : 0;
        const [dx, dy] = [(y - v) * shift, (u - x) * shift];
        (open[k] ? dashed : closed).push([
          [x + dx, y + dy],
          [u + dx, v + dy],
        ]);
      });
    }
    return [
      [closed, "closed face", { class: "closed" }],
      [dashed, "open face", { class: "open", "stroke-dasharray": DASHES }],
    ].flatMap(([sides, meaning, look]) => {
      if (!sides.length) return [];
      this.legend.set(meaning, shape("path", { d: "M-10 0H10", stroke: data.ink, ...look, class: "" }));
      return [this.path(sides, { stroke: data.ink, "stroke-width": this.stroke, ...look })];
    });
  }

  highlight({ corners, rank }) {
    const look = { stroke: data.ink, "stroke-width": rank === 3 ? 3.5 : 11, "stroke-linejoin": "round" };
    this.legend.set("chosen", swatch({ fill: "none", stroke: data.ink, "stroke-width": 2.5 }));
    return this.path([corners], { ...look, "stroke-linecap": "round", class: "chosen" }, "Z");
  }

  /** Segments and points are drawn wide enough to show their colour. */
  thinMarks(painted, tiles) {
    const scale = Math.max(0.5, this.stroke);
    const ofRank = (rank) => [
      ...Map.groupBy(
        painted.filter((each) => each.rank === rank),
        ({ paint }) => paint,
      ),
    ];
    const around = ([x, y], size) => [
      [x - size, y],
      [x, y - size],
      [x + size, y],
      [x, y + size],
    ];
    const segments = ofRank(2).flatMap(([{ colour }, members]) => {
      const looks = (size) => [
        { stroke: data.ink, "stroke-width": 6 * size },
        { stroke: colour, "stroke-width": 4 * size },
      ];
      this.legend.set(
        "a line only",
        shape("g", {}, ...looks(1).map((look) => shape("path", { d: "M-10 0H10", ...look }))),
      );
      return looks(scale).map((look) =>
        this.path(
          members.map(({ corners }) => corners),
          look,
        ),
      );
    });
    const ends = tiles.flatMap(({ outline }) => outline.holes.map((hole) => this.screen.pixel(hole)));
    const holes = ends
      .filter((end) => this.screen.shows(end))
      .map((end) => {
        const [[cx, cy], look] = [this.spot(end), { fill: "white", stroke: data.ink }];
        this.legend.set("open end", shape("circle", { r: 3.5, ...look }));
        return shape("circle", { cx, cy, r: 3.5 * scale, ...look });
      });
    const points = ofRank(1).map(([{ colour }, members]) => {
      const look = { fill: colour, stroke: data.ink };
      this.legend.set("a point only", shape("path", { d: "M-6 0L0 6L6 0L0 -6Z", ...look }));
      return this.path(
        members.map(({ corners }) => around(corners[0], 6 * scale)),
        look,
        "Z",
      );
    });
    return [...segments, ...holes, ...points];
  }

  /** A number stands in the middle of what is seen of its tile, so it stays in view at any zoom. */
  numbers(tiles) {
    const halo = state.colour === "verdict" ? {} : HALO;
    return tiles
      .filter(
        ({ item, corners, rank }) => rank === 3 && holds(corners, middleOf(corners), 3.6 * `${item.id}`.length, 5),
      )
      .slice(0, MOST_NUMBERS)
      .map(({ item, corners }) => label(...this.spot(middleOf(corners)), item.id, { class: "number", ...halo }));
  }

  /** The marked points and the typed one, if they lie in this slice. A rectangle shows tolerances, or the margin. */
  pins() {
    const { values, distance } = soughtPoint();
    const typed = values && { kind: "typed point", values, spread: values.map(() => distance), room: "its margin" };
    return [...(typed ? [typed] : []), ...marks].flatMap(({ kind, label: name, values, spread, room }) => {
      if (slicedAxes().some((axis) => `${values[axis]}` !== `${state.at[axis]}`)) return [];
      const inPlane = (list, otherwise) => [0, 1].map((k) => toFloat(list[state.axes[k]] ?? otherwise));
      const [[x, y], [dx, dy]] = [inPlane(values, [1n, 2n]), inPlane(spread, [3n, 20n]).map((d) => Math.min(d, 1e150))];
      const drawn = [];
      if (state.axes.some((axis) => spread[axis]?.[0])) {
        const { left, right, bottom, top } = this.screen;
        const [xs, ys] = [
          [Math.max(x - dx, left), Math.min(x + dx, right)],
          [Math.max(y - dy, bottom), Math.min(y + dy, top)],
        ];
        const corners = [
          [xs[0], ys[0]],
          [xs[1], ys[0]],
          [xs[1], ys[1]],
          [xs[0], ys[1]],
        ].map((p) => this.screen.pixel(p));
        const look = {
          fill: "#fff6",
          stroke: data.ink,
          "stroke-dasharray": room ? "none" : "2 2",
          "stroke-width": 0.8,
        };
        if (xs[0] <= xs[1] && ys[0] <= ys[1]) {
          this.legend.set(room ?? "its tolerances", swatch(look));
          drawn.push(this.path([corners], look, "Z"));
        }
      }
      const pixel = this.screen.pixel([x, y]);
      if (!this.screen.shows(pixel)) return drawn;
      const [[across, down], side] = [this.spot(pixel), pixel[0] < this.screen.width * 0.75 ? 1 : -1];
      const text = { "text-anchor": side > 0 ? "start" : "end", ...HALO };
      this.legend.set(kind, shape(...PIN_SHAPES[kind]));
      drawn.push(shape("g", { transform: `translate(${across} ${down})` }, shape(...PIN_SHAPES[kind])));
      return name ? [...drawn, label(across + 9 * side, down + (down < 20 ? 12 : -12), name, text)] : drawn;
    });
  }

  heatImage() {
    if (state.colour === "verdict" || !data.heat.grid) return [];
    const { width, height } = this.screen;
    const [columns, rows] = [width, height].map((size) => Math.ceil(size / HEAT_PIXEL));
    const [image, values] = [new ImageData(columns, rows), state.at.map(toFloat)];
    for (let index = 0; index < columns * rows; index++) {
      const [x, y] = [((index % columns) + 0.5) / columns, 1 - (Math.floor(index / columns) + 0.5) / rows];
      this.screen.position([x * width, y * height]).forEach((value, k) => (values[state.axes[k]] = value));
      const { colour, meaning } = heatPaints[heatStep(heightAt(values))] ?? data.paints["no value"];
      if (meaning && !this.legend.has(meaning)) this.legend.set(meaning, swatch({ fill: colour }));
      const packed = parseInt(colour.slice(1), 16);
      image.data.set([packed >> 16, (packed >> 8) & 255, packed & 255, 255], 4 * index);
    }
    const canvas = element("canvas", { width: columns, height: rows });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return [shape("image", { href: canvas.toDataURL(), width, height, preserveAspectRatio: "none" })];
  }

  heatBar() {
    if (state.colour === "verdict") return [];
    const [{ low, high, quantity, ticks, threshold }, { width, height }] = [data.heat, this.screen];
    const level = (value) => height * (1 - (value - low) / (high - low));
    const stops = heatPaints.map(({ colour }, k) => shape("stop", { offset: k / 255, "stop-color": colour }));
    const look = { stroke: data.paints.bad.colour, "stroke-width": 2.5 };
    const isMarked = threshold !== null && low < threshold && threshold < high;
    if (isMarked) this.legend.set("threshold, on the scale", shape("path", { d: "M-10 0H10", ...look }));
    const parts = [
      shape("linearGradient", { id: "heat", x2: 0, y1: 1 }, ...stops),
      shape("rect", { width: 14, height, fill: "url(#heat)" }),
      ...(isMarked ? [shape("path", { d: `M0 ${level(threshold)}h14`, ...look })] : []),
      ...(ticks.length ? ticks : ticksBetween(low, high, Math.max(2, height / 70))).map(([value, text]) =>
        label(18, level(value), text, { "text-anchor": "start" }),
      ),
      label(0, 0, quantity, { transform: `translate(${HEAT_BAR_WIDTH - 6} ${height / 2}) rotate(-90)` }),
    ];
    return [shape("g", { class: "heat", transform: `translate(${width + 14} 0)` }, ...parts)];
  }

  axes() {
    const { width, height, left, right, bottom, top } = this.screen;
    const drawn = [shape("rect", { class: "frame", width, height, fill: "none", stroke: data.ink })];
    const tick = (d) => shape("path", { d, stroke: data.ink });
    if (state.axes.length > 0) {
      const longest = Math.max(...ticksBetween(left, right, 8).map(([, text]) => text.length));
      for (const [value, text] of ticksBetween(left, right, Math.max(2, width / (50 + 9 * longest)))) {
        const [x] = this.screen.pixel([value, 0]);
        drawn.push(tick(`M${x} ${height}v5`), label(x, height + 15, text));
      }
      drawn.push(label(width / 2, height + 36, withUnit(state.axes[0]), { class: "across", "font-size": 14 }));
    }
    if (state.axes.length > 1) {
      for (const [value, text] of ticksBetween(bottom, top, Math.max(2, height / 60))) {
        const [, y] = this.spot(this.screen.pixel([0, value]));
        const slant = text.length > 7 ? { transform: `rotate(-60 -8 ${y})` } : {};
        drawn.push(tick(`M0 ${y}h-5`), label(-8, y, text, { "text-anchor": "end", ...slant }));
      }
      const upright = { class: "up", "font-size": 14, transform: `translate(-66 ${height / 2}) rotate(-90)` };
      drawn.push(label(0, 0, withUnit(state.axes[1]), upright));
    }
    return drawn;
  }

  legendRows() {
    let [x, y] = [0, this.screen.height + MARGINS.bottom + LEGEND_ROW / 2];
    const entries = [...this.legend].map(([meaning, sample]) => {
      const length = 42 + LETTER_WIDTH * meaning.length;
      if (x && x + length > this.width - MARGINS.left) [x, y] = [0, y + LEGEND_ROW];
      const transform = `translate(${x + 10} ${y})`;
      x += length;
      return shape("g", { transform }, sample, label(16, 0, meaning, { "text-anchor": "start" }));
    });
    return shape("g", { class: "legend" }, ...entries);
  }
}

const HALO = { stroke: "white", "stroke-width": 3, "stroke-linejoin": "round", "paint-order": "stroke" };
const PIN_SHAPES = {
  "design point": ["circle", { r: 5.5, fill: data.ink, stroke: "white", "stroke-width": 1.5 }],
  "best point": [
    "path",
    { d: "M0 -9L2 -3H9L3.5 1L5.5 7.5L0 3.5L-5.5 7.5L-3.5 1L-9 -3H-2Z", fill: "white", stroke: data.ink },
  ],
  "typed point": ["path", { d: "M-6 -6L6 6M-6 6L6 -6", stroke: data.ink, "stroke-width": 2 }],
};
const heatPaints = data.heat?.colours.map((colour) => ({ colour }));
const tintPaints = data.tints.map((colour, k) => ({ colour, meaning: k ? "" : data.tintMeaning }));
const heatStep = (height) => Math.round((255 * (height - data.heat.low)) / (data.heat.high - data.heat.low));
const swatch = (look) => shape("rect", { x: -10, y: -6, width: 20, height: 12, ...look });

function hatchPattern(id, { colour, hatch }) {
  const strokes = { "/": "M0 8L8 0", "\\": "M0 0L8 8", x: "M0 8L8 0M0 0L8 8", ".": "M3.4 4h1.2" };
  const tile = [
    shape("rect", { width: 8, height: 8, fill: colour }),
    shape("path", { d: strokes[hatch], stroke: data.hatchInk }),
  ];
  return shape("pattern", { id, width: 8, height: 8, patternUnits: "userSpaceOnUse" }, ...tile);
}
