// The pages of a stage and of a task.

/** Skew is highlighted only if the maximum is at least `minSkewValue`. */
const defineMetric = (title, value, format, minSkewValue) => ({
  title,
  value,
  format,
  minSkewValue,
});

const TIME = defineMetric("Time", (task) => task.time, formatTime, 100e3);
const RECORDS = defineMetric("Records read", (task) => task.inputRecords, formatCount, 1000);

const TASK_METRICS = [
  TIME,
  RECORDS,
  defineMetric("Input size", (task) => task.inputBytes, formatBytes, 100e3),
  defineMetric("Shuffle read", (task) => task.readBytes, formatBytes, 100e3),
  defineMetric("Shuffle write", (task) => task.writeBytes, formatBytes, 100e3),
  defineMetric("Spill", (task) => task.spill, formatBytes, 100e3),
];

const QUANTILES = { Min: 0, "25%": 0.25, Median: 0.5, "75%": 0.75, "95%": 0.95, Max: 1 };

/** The ratio of maximum to median from which skew is highlighted. */
const MIN_SKEW_RATIO = 4;

function computeQuantiles(tasks, getValue) {
  const sorted = new Float64Array(tasks.map(getValue)).sort();
  const at = (probability) => sorted[Math.max(0, Math.ceil(probability * sorted.length) - 1)];
  return Object.fromEntries(
    Object.entries(QUANTILES).map(([name, probability]) => [name, at(probability)]),
  );
}

/** Renders the ratio of the maximum to the median. */
function renderSkew({ Median: median, Max: maximum }, minSkewValue) {
  if (!median) return maximum ? renderMuted("in a few tasks") : "";
  const text = `${(maximum / median).toFixed(maximum < 10 * median ? 1 : 0)}× median`;
  return maximum >= Math.max(minSkewValue, MIN_SKEW_RATIO * median)
    ? renderBadge("skewed", text)
    : renderMuted(text);
}

function renderQuantileTable(tasks) {
  const row = ({ title, value, format, minSkewValue }) => {
    const quantiles = computeQuantiles(tasks, value);
    const cells = Object.values(quantiles).map((quantile) =>
      html("td.number", {}, format(quantile)),
    );
    return html(
      "tr",
      {},
      html("td", {}, title),
      cells,
      html("td.number", {}, renderSkew(quantiles, minSkewValue)),
    );
  };
  const titles = [...Object.keys(QUANTILES), "Skew"].map((title) => html("th.number", {}, title));
  const head = html("thead", {}, html("tr", {}, html("th", {}, "For one task"), titles));
  const rows = TASK_METRICS.filter(({ value }) => tasks.some(value)).map(row);
  return html(
    "div.table.scrolls",
    { id: "quantiles" },
    html("table", {}, head, html("tbody", {}, rows)),
  );
}

function renderDistribution(stage) {
  const tasks = stage.tasks.filter(hasSucceeded);
  if (tasks.length === 0) return null;
  const charts = [TIME, RECORDS].map((each) =>
    html("div.panel", {}, renderPartitionChart(stage, tasks, each)),
  );
  return renderSection(
    "Distribution",
    null,
    renderQuantileTable(tasks),
    html("div.pair", {}, charts),
  );
}

function renderOutcomeBadge(task) {
  return renderBadge(
    hasSucceeded(task) ? "succeeded" : hasFailed(task) ? "failed" : "stopped",
    task.outcome,
  );
}

function renderTaskTable(stage, tasks, order) {
  const columns = [
    {
      title: "Partition",
      value: (task) => task.partition,
      show: (partition, task) =>
        renderLink(getTaskPath(task), `Partition ${formatCount(partition)}`),
      text: true,
    },
    {
      title: "Outcome",
      value: (task) => task.outcome,
      show: (_, task) => renderOutcomeBadge(task),
      text: true,
    },
    { title: "Attempt", value: (task) => task.attempt },
    { title: "Worker", value: (task) => task.worker },
    { title: "Start", value: (task) => task.started - stage.started, show: formatTime },
    { title: "Time", value: (task) => task.time, show: formatTime },
    ...createSizeColumns((task, name) => task[name]),
  ];
  return renderTable("tasks", tasks, columns, {
    order,
    descending: order === "Time",
    path: getTaskPath,
  });
}

function createSizeTiles(metrics) {
  return [
    ["Read", formatVolume(metrics.inputBytes, metrics.inputRecords)],
    ["Shuffle read", formatVolume(metrics.readBytes)],
    ["Shuffle write", formatVolume(metrics.writeBytes, metrics.writeRecords)],
    ["Spill", formatVolume(metrics.spill)],
  ];
}

/** Returns text such as "csvFile → map → reduceByKey". */
function formatPipeline(stage) {
  const names = listOperators(stage).map(({ operator }) => operator);
  return (names.length > 5 ? [...names.slice(0, 2), "…", ...names.slice(-2)] : names).join(" → ");
}

function renderTitleBar(breadcrumbs, title, state, ...details) {
  const crumbs = [["Jobs", "#/"], ...breadcrumbs].map(([text, path]) => [
    renderLink(path, text),
    " / ",
  ]);
  return html(
    "div.title",
    {},
    html("nav", {}, crumbs),
    html("h1", {}, title, state),
    html("p", {}, details),
  );
}

function renderSkipNotice(stage) {
  const earlier = findExecutedStage(stage);
  const origin = earlier !== stage && [
    " It ran in ",
    renderLink(getStagePath(earlier), `job ${earlier.owner.id}`),
    ".",
  ];
  return html(
    "p.notice",
    {},
    "This job did not need to run it: its output, or what follows it, was stored.",
    origin,
  );
}

function renderFailedTasks(stage) {
  const failed = stage.tasks.filter(hasFailed);
  const line = (task) => [
    renderLink(getTaskPath(task), `Partition ${task.partition}, attempt ${task.attempt}`),
    `: ${truncateText(task.failure?.split("\n")[0] ?? task.outcome, 160)}`,
  ];
  const more =
    failed.length > 4 && html("div", {}, renderMuted(`and ${formatCount(failed.length - 4)} more`));
  return (
    failed.length > 0 &&
    html(
      "div.notice.bad",
      {},
      failed.slice(0, 4).map((task) => html("div", {}, line(task))),
      more,
    )
  );
}

function renderStagePage(stage) {
  const [job, state] = [stage.owner, getStageState(stage)];
  return [
    renderTitleBar(
      [[`Job ${job.id}`, getJobPath(job)]],
      `Stage ${stage.id}`,
      renderBadge(state),
      formatPipeline(stage),
      " at ",
      renderCallSite(stage.last.at),
    ),
    renderTiles(
      ["Time", stage.launched && formatTime(getDuration(stage))],
      ["Partitions run", `${formatCount(stage.succeeded)} of ${formatCount(stage.partitions)}`],
      ["Time in tasks", blankIfZero(formatTime)(stage.busy)],
      ...createSizeTiles(stage),
    ),
    state === "skipped" && renderSkipNotice(stage),
    stage.adaptations && html("p.notice", {}, `Adapted: ${stage.adaptations}.`),
    renderFailedTasks(stage),
    renderDistribution(stage),
    stage.tasks.length > 0 && renderTimeline([stage], stage),
    renderAdviceSection([stage]),
    stage.tasks.length > 0 &&
      renderSection("Tasks", null, renderTaskTable(stage, stage.tasks, "Time")),
  ];
}

function renderTaskPage(task) {
  const { stage } = task;
  const breadcrumbs = [
    [`Job ${stage.owner.id}`, getJobPath(stage.owner)],
    [`Stage ${stage.id}`, getStagePath(stage)],
  ];
  const attempts = stage.tasks.filter(({ partition }) => partition === task.partition);
  const median = computeQuantiles(stage.tasks.filter(hasSucceeded), TIME.value).Median;
  return [
    renderTitleBar(
      breadcrumbs,
      `Partition ${formatCount(task.partition)}`,
      renderOutcomeBadge(task),
      `Attempt ${task.attempt} on worker ${task.worker}: ${formatPipeline(stage)}`,
    ),
    renderTiles(
      ["Time", formatTime(task.time)],
      ["Median of the stage", blankIfZero(formatTime)(median)],
      ...createSizeTiles(task),
    ),
    task.failure && html("pre.notice.bad", {}, task.failure),
    renderSection("Attempts at this partition", null, renderTaskTable(stage, attempts, "Start")),
  ];
}
