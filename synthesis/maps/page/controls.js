// What the user can do. Each action changes `state`, and `update` then brings the whole page in line with it.

const MOST_SLIDER_STEPS = 1000000n;
const [DRAG_PIXELS, PAN_SHARE, ZOOM_FACTOR] = [5, 0.15, 1.6];
const LINK_MILLISECONDS = 350; // browsers refuse to change the address more often

const map = byId("map");
const sliders = new Map();
let picture = null;
let isDue = false;

/** However many changes one frame brings, the page is drawn once. */
function update(changes = {}) {
  Object.assign(state, changes);
  if (!isDue) requestAnimationFrame(render);
  isDue = true;
}

function render() {
  isDue = false;
  showControls();
  showDetails(hovered ?? state.chosen);
  picture = new Picture(map.clientWidth, map.clientHeight);
  map.replaceChildren(...picture.elements());
  writeLink();
}

let linkTimer = null;

function writeLink() {
  const link = linkOf(state);
  if (linkTimer || link === location.hash.slice(1)) return;
  history.replaceState(null, "", link ? `#${link}` : location.href.split("#")[0]);
  linkTimer = setTimeout(() => {
    linkTimer = null;
    writeLink();
  }, LINK_MILLISECONDS);
}

function readLink() {
  followLink(location.hash.slice(1));
  byId("point").value = state.sought;
  hovered = null;
  render();
}

function titleText() {
  const [shown, total] = [currentSlice().tiles.length, data.tiles.length];
  const count = `${shown < total ? `${shown.toLocaleString("en")} of ` : ""}${total.toLocaleString("en")}`;
  return total ? `${data.title}: ${count} tile${total === 1 ? "" : "s"}` : data.title;
}

function showControls() {
  byId("title").textContent = titleText();
  byId("across").value = state.axes[0] ?? "";
  byId("up").value = state.axes[1] ?? "";
  byId("colour").value = state.colour;
  byId("tiles").checked = state.tiles;
  for (const [axis, { row, show }] of sliders) {
    row.hidden = state.axes.includes(axis);
    show();
  }
  const { lines, isError } = soughtPoint();
  if (byId("found").textContent !== lines.join("")) {
    byId("found").replaceChildren(...lines.map((line) => element("p", { className: isError ? "error" : "" }, line)));
  }
}

/** It stops at whole numbers where it can. The field beside it takes any exact value. */
function slider(axis) {
  const [low, high] = ranges[axis];
  const [span, unit] = minus(high, low);
  const steps =
    unit > 1n || !span ? 100n : span < 10n ? span * 10n : span < MOST_SLIDER_STEPS ? span : MOST_SLIDER_STEPS;
  const name = data.names[axis];
  const handle = element("input", { type: "range", min: 0, max: `${steps}`, ariaLabel: name, autocomplete: "off" });
  const field = element("input", { type: "text", ariaLabel: `value of ${name}`, autocomplete: "off" });
  let isBeingTyped = false;
  const show = () => {
    if (!isBeingTyped) field.value = fractionText(state.at[axis]);
    handle.value = (toFloat(minus(state.at[axis], low)) / toFloat([span, unit])) * Number(steps) || 0;
  };
  const move = (value) => update({ at: state.at.with(axis, value) });
  handle.oninput = () => move(plus(low, fraction(span * BigInt(handle.value), unit * steps)));
  field.oninput = () => {
    isBeingTyped = true;
    field.setCustomValidity("");
  };
  field.onchange = () => {
    const value = parseFraction(field.value);
    isBeingTyped = false;
    if (value && inRange(value, axis)) return move(value);
    show(); // the field goes back to the slice that is drawn
    field.setCustomValidity(`Write a number from ${fractionText(low)} to ${fractionText(high)}.`);
    field.reportValidity();
  };
  field.onblur = () => (isBeingTyped = false);
  return { row: element("div", {}, withUnit(axis), handle, field), show };
}

function chooseAxis(position, value) {
  const axes = [...state.axes];
  const axis = value === "" ? undefined : Number(value);
  if (axes[1 - position] === axis) axes[1 - position] = axes[position]; // choosing the other axis swaps the two
  axes[position] = axis;
  update({ axes: axes.filter((axis) => axis !== undefined), window: null });
}

function find(text) {
  lastSought = { text: "", lines: [] }; // the same words mean another point once a slider has moved
  Object.assign(state, { sought: text, chosen: null });
  const { values, shown } = soughtPoint();
  if (values) {
    const isSeen = (axis, k) =>
      currentWindow()[k][0] <= toFloat(values[axis]) && toFloat(values[axis]) <= currentWindow()[k][1];
    const window = state.axes.every(isSeen) ? state.window : null;
    Object.assign(state, { at: values, chosen: shown, window, sought: pointText(values) });
  }
  hovered = null;
  render();
}

/** The `centre` stays where it is on the screen. */
function zoom(factor, centre = currentWindow().map(([low, high]) => (low + high) / 2)) {
  update({
    window: fitted(currentWindow().map((ends, k) => ends.map((end) => centre[k] + (end - centre[k]) / factor))),
  });
}

/** By shares of the window's width and height. */
function pan(shares, from = currentWindow()) {
  update({ window: fitted(from.map(([low, high], k) => [low, high].map((end) => end + (high - low) * shares[k]))) });
}

const KEYS = {
  ArrowLeft: () => pan([-PAN_SHARE, 0]),
  ArrowRight: () => pan([PAN_SHARE, 0]),
  ArrowDown: () => pan([0, -PAN_SHARE]),
  ArrowUp: () => pan([0, PAN_SHARE]),
  "+": () => zoom(ZOOM_FACTOR),
  "=": () => zoom(ZOOM_FACTOR),
  "-": () => zoom(1 / ZOOM_FACTOR),
  0: () => update({ window: null }),
  Enter: () => update({ chosen: picture.screen.pick([picture.screen.width / 2, picture.screen.height / 2]) }),
  Escape: () => update({ chosen: null }),
};

let hovered = null;

function watchPointer() {
  const pixelOf = ({ clientX, clientY }) => {
    const frame = map.getBoundingClientRect();
    return picture.inWindow(clientX - frame.left, clientY - frame.top);
  };
  let drag = null;
  let chosenBeforeClick = null;
  map.onpointerdown = (event) => {
    const pans = event.shiftKey || event.button === 1 || event.pointerType === "touch";
    drag = { start: pixelOf(event), window: currentWindow(), pans, hasMoved: false };
    if (event.button > 1 || !picture.screen.shows(drag.start, NEAR_PIXELS)) drag = null;
    else map.setPointerCapture(event.pointerId);
  };
  map.onpointermove = (event) => {
    const [[x, y], { screen }] = [pixelOf(event), picture];
    if (!drag || !event.buttons) return showDetails((hovered = screen.pick([x, y])) ?? state.chosen);
    const [s, t] = drag.start;
    drag.hasMoved ||= Math.hypot(x - s, y - t) > DRAG_PIXELS;
    if (!drag.hasMoved) return;
    if (drag.pans) return pan([(s - x) / screen.width, (t - y) / screen.height], drag.window);
    const frame = picture.path(
      [
        [
          [s, t],
          [x, t],
          [x, y],
          [s, y],
        ],
      ],
      { id: "lasso", fill: "#fff6", stroke: data.ink },
      "Z",
    );
    byId("lasso")?.remove();
    map.querySelector(".frame").parentNode.append(frame);
  };
  map.onpointerup = (event) => {
    if (!drag?.hasMoved || drag.pans) return;
    const corners = [drag.start, pixelOf(event)];
    const window = drag.window.map((ends, k) => {
      const values = corners.map((corner) => picture.screen.position(corner)[k]).sort((a, b) => a - b);
      const isFlat = Math.abs(corners[0][k] - corners[1][k]) <= DRAG_PIXELS;
      return isFlat ? ends : [Math.max(values[0], ends[0]), Math.min(values[1], ends[1])];
    });
    update({ window: fitted(window) });
  };
  map.onpointerleave = () => showDetails((hovered = null) ?? state.chosen);
  map.onclick = (event) => {
    if (!drag || drag.hasMoved || event.detail > 1) return;
    const [picked, { chosen }] = [picture.screen.pick(pixelOf(event)), state];
    chosenBeforeClick = chosen;
    update({ chosen: picked?.tile === chosen?.tile && picked?.piece === chosen?.piece ? null : picked });
  };
  map.ondblclick = () => update({ window: null, chosen: drag ? chosenBeforeClick : state.chosen });
  const onWheel = (event) => {
    if (!picture.screen.shows(pixelOf(event))) return;
    event.preventDefault();
    const steps = Math.max(-1, Math.min(1, -event.deltaY / (event.deltaMode ? 3 : 100)));
    const { width, height } = picture.screen;
    zoom(ZOOM_FACTOR ** (steps / 2), new Screen(width, height).position(pixelOf(event)));
  };
  map.addEventListener("wheel", onWheel, { passive: false });
}

/** The view as a picture that stands alone: it states the model, the properties and the slice. */
function standalonePicture() {
  const width = Math.max(map.clientWidth, 900);
  const slice = slicedAxes().length ? [`Slice at ${valuesText(state.at, slicedAxes())}`] : [];
  const line = new RegExp(
    `\\S(.{0,${Math.floor((width - MARGINS.left) / LETTER_WIDTH) - 8}}(?=\\s|$)|\\S{0,100})`,
    "g",
  );
  const heading = [titleText(), ...slice, ...data.notes].flatMap((text) => text.match(line) ?? []);
  const height = (state.axes.length < 2 ? 260 : Math.max(map.clientHeight, 600)) + heading.length * HEADING_LINE;
  const paper = shape("rect", { width, height, fill: "white" });
  return shape("svg", { width, height }, paper, ...new Picture(width, height, heading).elements());
}

async function savePicture() {
  const text = new XMLSerializer().serializeToString(standalonePicture());
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const canvas = element("canvas", { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  element("a", { href: canvas.toDataURL(), download: `${data.title}.png` }).click();
}

function start() {
  const option = (axis) => element("option", { value: axis }, data.names[axis]);
  byId("across").append(...data.order.map(option));
  byId("up").append(...data.order.map(option), element("option", { value: "" }, "(none)"));
  ["across", "up"].forEach((id, position) => {
    byId(id).parentElement.hidden = data.names.length < 2;
    byId(id).onchange = () => chooseAxis(position, byId(id).value);
  });
  const colouringName = (value) => (value === "verdict" ? value : data.heat.quantity);
  byId("colour").append(...data.colourings.map((value) => element("option", { value }, colouringName(value))));
  byId("colour").parentElement.hidden = data.colourings.length < 2;
  byId("colour").onchange = () => update({ colour: byId("colour").value });
  byId("tiles").parentElement.hidden = !data.judged || !data.tiles.length;
  byId("tiles").onchange = () => update({ tiles: byId("tiles").checked });
  for (const axis of data.order) sliders.set(axis, slider(axis));
  byId("sliders").append(...[...sliders.values()].map(({ row }) => row));
  for (const [id, key] of Object.entries({ closer: "+", farther: "-", whole: "0" })) byId(id).onclick = KEYS[key];
  byId("save").onclick = savePicture;

  byId("notes").append(...data.notes.map((note) => element("div", {}, note)));
  byId("good").hidden = !data.summary;
  byId("summary").textContent = data.summary;
  const seek = (values) => () => find((byId("point").value = pointText(values)));
  byId("robust").hidden = !data.robust?.length;
  byId("robust").onclick = data.robust && seek(data.robust.map(parseFraction));
  byId("marks").append(...marks.map(({ label, values }) => element("button", { onclick: seek(values) }, label)));
  byId("finder").hidden = !data.names.length;
  byId("point").placeholder = pointText(state.at);
  byId("find").onsubmit = (event) => {
    event.preventDefault();
    find(byId("point").value);
  };

  watchPointer();
  map.onkeydown = (event) => {
    if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hovered = null;
    KEYS[event.key]();
  };
  addEventListener("hashchange", readLink);
  addEventListener("pageshow", () => update()); // after Back, a browser may have put old values into the controls
  readLink();
  new ResizeObserver(() => update()).observe(map.parentElement);
}

start();
