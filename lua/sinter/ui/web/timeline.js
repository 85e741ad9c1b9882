// The task timeline: a lane per worker and a bar per task. Dragging zooms in.

const GUTTER = 68;
const AXIS_HEIGHT = 22;
const MIN_DRAG_PIXELS = 4;

function groupTasksByWorker(stages) {
  const lanes = Array.from({ length: model.run.workers }, () => []);
  for (const stage of stages) for (const task of stage.tasks) lanes[task.worker - 1]?.push(task);
  return lanes;
}

/** Returns a step of 1, 2 or 5 times a power of ten, with at most `maxTicks` steps in `span`. */
function chooseTickStep(span, maxTicks) {
  const power = 10 ** Math.floor(Math.log10(span / maxTicks));
  return power * [1, 2, 5, 10].find((factor) => span / (power * factor) <= maxTicks);
}

function paintAxis(context, scale, origin, height) {
  const step = chooseTickStep(scale.to - scale.from, Math.max(2, scale.width / 110));
  const [unit, size] = scale.to - origin >= 2e6 ? ["s", 1e6] : ["ms", 1e3];
  const digits = Math.max(0, -Math.floor(Math.log10(step / size)));
  const first = Math.ceil((scale.from - origin) / step) * step;
  for (let time = first; origin + time <= scale.to; time += step) {
    const x = Math.round(scale.x(origin + time));
    context.fillStyle = getThemeColor("line");
    context.fillRect(x, 0, 1, height - 6);
    context.fillStyle = getThemeColor("muted");
    if (x < scale.width - 44)
      context.fillText(`${(time / size).toFixed(digits)} ${unit}`, x + 4, height - 10);
  }
}

/** Skips tasks that cover no new pixel. Failures are drawn last, with a minimum width. */
function paintLane(context, scale, tasks, y, height) {
  const bar = (task, color, minWidth) => {
    const left = Math.max(GUTTER, Math.floor(scale.x(task.started)));
    const width = Math.ceil(scale.x(task.ended)) - left;
    context.fillStyle = color;
    context.fillRect(left, y, Math.max(minWidth, width > 6 ? width - 2 : width), height);
  };
  const isShown = (task) => task.started <= scale.to && task.ended >= scale.from;
  const [cancelled, failed] = [getThemeColor("faint"), getThemeColor("bad")];
  const shown = tasks.filter(isShown);
  let lastPixel = -1;
  for (const task of shown) {
    const pixel = Math.floor(scale.x(task.ended));
    if (pixel !== lastPixel)
      bar(task, hasSucceeded(task) ? getStageColor(task.stage) : cancelled, 1);
    lastPixel = pixel;
  }
  for (const task of shown.filter(hasFailed)) bar(task, failed, 3);
  context.fillStyle = getThemeColor("text");
  for (const task of shown.filter(({ attempt }) => attempt > 1)) {
    const left = Math.max(GUTTER, scale.x(task.started));
    context.fillRect(left, y + height - 3, Math.max(3, scale.x(task.ended) - left - 1), 3);
  }
}

function paintLosses(context, scale, pitch) {
  context.fillStyle = getThemeColor("bad");
  for (const { worker, time } of model.losses) {
    if (time < scale.from || time > scale.to) continue;
    const [x, y] = [scale.x(time), (worker - 1) * pitch];
    context.fill(new Path2D(`M${x - 5} ${y}h10l-4 7v${Math.max(0, pitch - 7)}h-2V${y + 7}z`));
  }
}

/** Calls `zoom(left, right)` with the x range of each drag across `element`. */
function enableZoom(element, zoom) {
  const band = html("div.band", { hidden: true });
  let start = null;
  const isDrag = (event) => start !== null && Math.abs(event.offsetX - start) >= MIN_DRAG_PIXELS;
  const listeners = {
    pointerdown(event) {
      start = event.offsetX;
      element.setPointerCapture(event.pointerId);
    },
    pointermove(event) {
      band.hidden = !event.buttons || !isDrag(event);
      band.style.left = `${Math.min(start, event.offsetX)}px`;
      band.style.width = `${Math.abs(event.offsetX - start)}px`;
    },
  };
  const endDrag = (event) => {
    if (isDrag(event)) {
      event.preventDefault();
      zoom(Math.min(start, event.offsetX), Math.max(start, event.offsetX));
    }
    [start, band.hidden] = [null, true];
  };
  element.addEventListener("click", endDrag, { capture: true });
  return html("div.zoomable", {}, populateElement(element, listeners, []), band);
}

function renderLegend(stages, hasLosses) {
  const key = (className, text, style = {}) =>
    html("span", {}, html(`i.${className}`, { style }), text);
  const ran = stages.filter((stage) => stage.launched);
  const stageKey = (stage) =>
    key("swatch", `Stage ${stage.id}`, { background: getStageColor(stage) });
  return [
    ran.length <= STAGE_COLORS.length
      ? ran.map(stageKey)
      : html("span", {}, "Colours tell stages apart"),
    ran.some((stage) => stage.failed) && key("failure", "failed"),
    ran.some((stage) => stage.tasks.some((task) => task.attempt > 1)) && key("retry", "retry"),
    hasLosses && key("loss", "worker lost"),
  ];
}

/** Renders the tasks of `stages` from `span.started` to `span.ended`. */
function renderTimeline(stages, span) {
  const lanes = groupTasksByWorker(stages);
  const pitch = Math.max(3, Math.min(30, Math.floor(600 / lanes.length)));
  const height = lanes.length * pitch + AXIS_HEIGHT;
  const view = getViewState("timeline", { from: null, to: null });
  const scale = {
    x: (time) => GUTTER + ((time - scale.from) / (scale.to - scale.from)) * (scale.width - GUTTER),
    time: (x) => scale.from + ((x - GUTTER) / (scale.width - GUTTER)) * (scale.to - scale.from),
  };

  function paint(context, width) {
    Object.assign(scale, { width, from: view.from ?? span.started, to: view.to ?? span.ended + 1 });
    paintAxis(context, scale, span.started, height);
    const margin = Math.floor(pitch / 6);
    lanes.forEach((tasks, lane) => {
      paintLane(context, scale, tasks, lane * pitch + margin, pitch - 2 * margin);
      context.fillStyle = getThemeColor("muted");
      if (lane % Math.ceil(14 / pitch) === 0)
        context.fillText(`Worker ${lane + 1}`, 0, (lane + 0.5) * pitch);
    });
    paintLosses(context, scale, pitch);
  }

  function findTaskAt(x, y) {
    const [from, to] = [scale.time(x - 1), scale.time(x + 1)];
    const isNear = (task) => task.started <= to && task.ended >= from;
    const near = (x >= GUTTER && lanes[Math.floor(y / pitch)]?.filter(isNear)) || [];
    return near.find(hasFailed) ?? near[0];
  }

  function setView(from, to) {
    Object.assign(view, { from, to });
    reset.hidden = from === null;
    repaint(element);
  }

  const element = createCanvas("Tasks of each worker over time", height, paint, findTaskAt);
  const reset = html(
    "button",
    { click: () => setView(null, null), hidden: view.from === null },
    "Zoom out",
  );
  const zoom = (left, right) => {
    const from = scale.time(Math.max(left, GUTTER));
    setView(from, Math.max(scale.time(right), from + 10));
  };
  const hasLosses = model.losses.some(({ time }) => time >= span.started && time <= span.ended);
  return renderSection(
    "Timeline",
    "Drag to zoom. Click a task to open it.",
    html(
      "div.panel",
      {},
      enableZoom(element, zoom),
      html("div.legend", {}, renderLegend(stages, hasLosses), reset),
    ),
  );
}
