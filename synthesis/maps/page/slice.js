// The chosen plane, cut from the map. The cut is exact; what follows it is only drawing, and uses floating point.

const NEAR_PIXELS = 6;
const COLUMNS = 64;
const paintDepths = new Map(Object.keys(data.paints).map((name, depth) => [name, depth]));

let lastSlice = null;

/** `tiles` and `pieces` are those that the plane meets, each with its outline. Pieces run from the back to the front. */
function currentSlice() {
  const key = `${state.axes} ${slicedAxes().map((axis) => state.at[axis])}`;
  if (lastSlice?.key !== key) {
    const outlineOf = slicer(state.axes, state.at);
    const cut = (items) =>
      items.flatMap((item) => {
        const outline = outlineOf(item.faces);
        return outline ? [{ item, outline }] : [];
      });
    const pieces = cut(data.pieces).sort((a, b) => paintDepths.get(a.item.paint) - paintDepths.get(b.item.paint));
    lastSlice = { key, tiles: cut(data.tiles), pieces: withoutAbsorbed(pieces) };
  }
  return lastSlice;
}

const isPolygon = ({ outline }) => outline.positions.length > 2;
const middleOf = (corners) => [0, 1].map((k) => corners.reduce((sum, p) => sum + p[k], 0) / corners.length);

/** A segment or a point that only joins polygons of its own colour is not drawn. */
function withoutAbsorbed(pieces) {
  const [[left, right], [bottom, top]] = wholeWindow();
  const [across, up] = [(left - right) * 1e-13, (bottom - top) * 1e-13]; // a little slack, for rounding
  const columnOf = (x) => Math.floor(((x - left) / (right - left)) * COLUMNS);
  const columns = Array.from({ length: COLUMNS + 1 }, () => []); // the polygons that reach into each
  for (const polygon of pieces.filter(isPolygon)) {
    const [xs, ys] = [0, 1].map((k) => polygon.outline.positions.map((position) => position[k]));
    const entry = { ...polygon, low: Math.min(...ys) + up, high: Math.max(...ys) - up };
    for (let k = columnOf(Math.min(...xs)); k <= columnOf(Math.max(...xs)); k++) columns[k].push(entry);
  }
  const isCovered = (spot, paint) =>
    columns[columnOf(spot[0])]?.some(
      ({ item, outline, low, high }) =>
        low <= spot[1] && spot[1] <= high && item.paint === paint && holds(outline.positions, spot, across, up),
    );
  return pieces.filter((piece) => {
    const { positions } = piece.outline;
    return isPolygon(piece) || ![middleOf(positions), ...positions].every((spot) => isCovered(spot, piece.item.paint));
  });
}

/** Whether a rectangle about a spot lies in an anticlockwise polygon. */
function holds(corners, [x, y], halfWidth = 0, halfHeight = 0) {
  for (let k = 0, start = corners.at(-1); k < corners.length; start = corners[k++]) {
    const across = corners[k][0] - start[0];
    const up = corners[k][1] - start[1];
    const room = Math.abs(across) * halfHeight + Math.abs(up) * halfWidth;
    if (across * (y - start[1]) - up * (x - start[0]) < room) return false;
  }
  return true;
}

function areaOf(corners) {
  return corners.reduce((sum, [x, y], k) => sum + y * corners.at(k - 1)[0] - x * corners.at(k - 1)[1], 0) / 2;
}

/** The window as pixels, counted from its lower left corner. */
class Screen {
  constructor(width, height) {
    [[this.left, this.right], [this.bottom, this.top]] = currentWindow();
    Object.assign(this, { width, height });
    [this.across, this.up] = [width / (this.right - this.left), height / (this.top - this.bottom)];
  }

  pixel([x, y]) {
    return [(x - this.left) * this.across, (y - this.bottom) * this.up];
  }

  position([x, y]) {
    return [this.left + x / this.across, this.bottom + y / this.up];
  }

  shows([x, y], slack = 0.5) {
    return x >= -slack && y >= -slack && x <= this.width + slack && y <= this.height + slack;
  }

  /**
   * What is seen of an outline, or null. A side that the window cuts off has `open` null. Browsers stall on dashed lines
   * that are millions of pixels long, or draw them solid, so nothing is left for them to clip.
   */
  clipped({ positions, open }) {
    let corners = positions.map((position) => this.pixel(position));
    if (corners.every((corner) => this.shows(corner))) return { corners, open };
    for (const [k, sign, limit] of [
      [0, 1, 0],
      [1, 1, 0],
      [0, -1, this.width],
      [1, -1, this.height],
    ]) {
      const values = corners.map((corner) => sign * (corner[k] - limit) + 0.5);
      if (values.every((value) => value >= 0)) continue;
      const [kept, kinds] = [[], []];
      corners.forEach((corner, index) => {
        const after = (index + 1) % corners.length;
        const [here, there] = [values[index], values[after]];
        if (here >= 0) (kept.push(corner), kinds.push(open[index]));
        if (here < 0 === there < 0) return;
        kept.push(corner.map((x, axis) => x + ((corners[after][axis] - x) * here) / (here - there)));
        kinds.push(here < 0 ? open[index] : null);
      });
      if (!kept.length) return null;
      [corners, open] = [kept, kinds];
    }
    return { corners, open };
  }

  /** The item at a pixel: a point or a segment near it, or else the polygon on top. A mark may overhang the frame. */
  itemAt(items, [x, y]) {
    let best = null;
    for (const { item, outline } of items) {
      const rank = Math.min(outline.positions.length, 3);
      if (rank > (best?.rank ?? 3)) continue;
      if (rank === 3) {
        if (this.shows([x, y]) && holds(outline.positions, this.position([x, y]))) best = { item, rank };
      } else if (this.shows([x, y], NEAR_PIXELS)) {
        const [[s, t], [u, v]] = [outline.positions[0], outline.positions.at(-1)].map((end) => this.pixel(end));
        const along = ((x - s) * (u - s) + (y - t) * (v - t)) / ((u - s) ** 2 + (v - t) ** 2) || 0;
        const share = Math.min(1, Math.max(0, along));
        if (Math.hypot(s + share * (u - s) - x, t + share * (v - t) - y) <= NEAR_PIXELS) best = { item, rank };
      }
    }
    return best?.item;
  }

  /** The tile and the painted piece at a pixel, or null. */
  pick(pixel) {
    const slice = currentSlice();
    const tile = this.itemAt(state.tiles ? slice.tiles : slice.tiles.filter(isPolygon), pixel);
    const thin = tile && !isPolygon(slice.tiles.find(({ item }) => item === tile));
    const piece = this.itemAt(thin ? slice.pieces.filter((each) => !isPolygon(each)) : slice.pieces, pixel);
    return tile || piece ? { tile, piece } : null;
  }
}

/** The height of the heat grid at a place in the box, interpolated along every parameter. NaN where there is none. */
function heightAt(values, axis = 0, index = 0) {
  const { counts, heights } = data.heat.grid;
  if (axis === counts.length) return heights[index] ?? NaN;
  const [low, high] = floatRanges[axis];
  const place = Math.min(1, Math.max(0, (values[axis] - low) / (high - low) || 0)) * (counts[axis] - 1);
  const [below, share] = [index * counts[axis] + Math.floor(place), place % 1];
  const first = heightAt(values, axis + 1, below);
  return share ? first + share * (heightAt(values, axis + 1, below + 1) - first) : first;
}
