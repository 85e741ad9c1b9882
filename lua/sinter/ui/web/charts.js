// Charts, drawn on canvases so that they scale to large task counts.

const STAGE_COLORS = ["#4f8fdd", "#3fae8f", "#9a7fdb", "#d9a03c", "#4bb3cc", "#8fae4a", "#c583b8"];

const getStageColor = (stage) => STAGE_COLORS[stage.id % STAGE_COLORS.length];

function describeTask(task) {
  const attempt = task.attempt > 1 ? `, attempt ${task.attempt}` : "";
  return [
    `Stage ${task.stage.id}, partition ${formatCount(task.partition)}${attempt}`,
    `${task.outcome} after ${formatTime(task.time)} on worker ${task.worker}`,
    task.readRecords && `fetched ${formatVolume(task.readBytes, task.readRecords)}`,
    task.spill && `spilled ${formatBytes(task.spill)}`,
  ].filter(Boolean);
}

/**
 * Creates a canvas as wide as its parent. `paint(context, width)` draws it on each "repaint"
 * event, and `findTaskAt(x, y)` returns the task for the tooltip and link at a point.
 */
function createCanvas(description, height, paint, findTaskAt) {
  const style = { height: `${height}px` };
  const element = html("canvas", { role: "img", "aria-label": description, style });
  const findHoveredTask = (event) => findTaskAt(event.offsetX, event.offsetY);
  return populateElement(
    element,
    {
      repaint() {
        element.width = element.clientWidth * devicePixelRatio;
        element.height = height * devicePixelRatio;
        const context = element.getContext("2d");
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = `11px ${getComputedStyle(element).fontFamily}`;
        context.textBaseline = "middle";
        paint(context, element.clientWidth);
      },
      mousemove(event) {
        const task = event.buttons ? null : findHoveredTask(event);
        element.style.cursor = task ? "pointer" : "";
        showTooltip(event, task && describeTask(task));
      },
      mouseleave: (event) => showTooltip(event, null),
      click(event) {
        const task = !event.defaultPrevented && findHoveredTask(event);
        if (task) location.hash = getTaskPath(task);
      },
    },
    [],
  );
}

const repaint = (element) => element.dispatchEvent(new Event("repaint"));

/** Renders a bar per partition. Partitions that share a bar show their maximum. */
function renderPartitionChart(stage, tasks, metric) {
  const [height, top] = [96, 18];
  const maxValue = maxBy(tasks, metric.value) || 1;
  let bars = [];
  let pitch = 1;

  function paint(context, width) {
    const count = Math.min(stage.partitions, Math.floor(width / 2));
    pitch = Math.min(width / count, 48);
    bars = [];
    for (const task of tasks) {
      const index = Math.floor(((task.partition - 1) * count) / stage.partitions);
      if (!bars[index] || metric.value(task) > metric.value(bars[index])) bars[index] = task;
    }
    context.fillStyle = getThemeColor("muted");
    context.fillText(`${metric.title} by partition, up to ${metric.format(maxValue)}`, 0, 7);
    context.fillStyle = getStageColor(stage);
    bars.forEach((task, index) => {
      const size = Math.max(1, ((height - top) * metric.value(task)) / maxValue);
      context.fillRect(index * pitch, height - size, pitch > 4 ? pitch * 0.8 : pitch, size);
    });
  }

  return createCanvas(
    `${metric.title} by partition`,
    height,
    paint,
    (x) => bars[Math.floor(x / pitch)],
  );
}
