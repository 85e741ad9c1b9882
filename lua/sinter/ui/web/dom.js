// DOM helpers. Strings always become text nodes, so job data cannot be interpreted as markup.

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** `html("td.number", {title}, ...children)`. A function among the attributes is a listener. */
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return populateElement(element, attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return populateElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

const renderLink = (href, ...children) => html("a", { href }, children);
const renderMuted = (...children) => html("span.muted", {}, children);
const renderBadge = (state, text = state) => html(`span.badge.${state}`, {}, text);
const renderCallSite = (at) => html("code.site", { title: at }, at.replace(/^.*\//, ""));
const renderPlaceholder = (text) => html("p.empty", {}, text);

function renderSection(title, hint, ...children) {
  return html("section", {}, html("h2", {}, title, hint && renderMuted(hint)), children);
}

/** Renders a row of `[label, value]` metrics, omitting those with no value. */
function renderTiles(...metrics) {
  const tile = ([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value));
  return html("dl.tiles", {}, metrics.filter(([, value]) => value).map(tile));
}

function renderMeter(fraction, text) {
  const width = `${Math.min(100, 100 * fraction || 0)}%`;
  return html("span.meter", {}, html("span.track", {}, html("i", { style: { width } })), text);
}

/** View state that must survive redraws, such as a table's sort order. */
const viewStates = new Map();

function getViewState(name, initial) {
  const key = `${location.hash} ${name}`;
  if (!viewStates.has(key)) viewStates.set(key, initial);
  return viewStates.get(key);
}

const getThemeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Shows `lines` beside the pointer, or hides the tooltip if `lines` is null. */
function showTooltip(event, lines) {
  const tooltip = document.getElementById("tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.map((line) => html("div", {}, line)));
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 24);
  const top = Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 8);
  Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
}

/** Calls `redraw`, then restores the focus and the horizontal scroll offsets. */
function preserveFocusAndScroll(redraw) {
  const identify = (element) => element?.dataset.focus ?? element?.getAttribute("href");
  const scrollers = () => [...document.querySelectorAll(".scrolls")];
  const focused = document.activeElement;
  const offsets = scrollers().map((element) => element.scrollLeft);
  redraw();
  scrollers().forEach((element, index) => (element.scrollLeft = offsets[index] ?? 0));
  if (identify(focused) && !focused.isConnected) {
    const controls = [...document.querySelectorAll("a, button")];
    controls.find((other) => identify(other) === identify(focused))?.focus({ preventScroll: true });
  }
}
