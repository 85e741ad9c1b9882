// The pages of the whole run, and of a job.

const sumStageMetric = (job, name) => sumBy(listStages(job), (stage) => stage[name]);
const countTasks = (job) => sumBy(listStages(job), (stage) => stage.tasks.length);
const countSkippedStages = (job) =>
  listStages(job).filter((stage) => getStageState(stage) === "skipped").length;
const renderCountNote = (kind, count, text) =>
  count > 0 && html(`span.${kind}`, {}, ` (${formatCount(count)} ${text})`);
const renderFailureNote = (count) => renderCountNote("error", count, "failed");
const renderStageCount = (job) => [
  formatCount(job.stages.size),
  renderCountNote("muted", countSkippedStages(job), "skipped"),
];

function createStateColumn(state, renderRowProgress) {
  const show = (value, row) => (value === "running" ? renderRowProgress(row) : renderBadge(value));
  return { title: "State", value: state, show, text: true };
}

function createTimeColumn(rows) {
  const maxDuration = maxBy(rows, getDuration);
  return {
    title: "Time",
    value: getDuration,
    show: blankIfZero((time) => renderMeter(time / maxDuration, formatTime(time))),
  };
}

const renderProgress = (done, total) =>
  renderMeter(done / total, `${Math.floor((100 * done) / total) || 0}%`);
const renderJobProgress = (job) => renderProgress(job.tasksDone, job.tasksDone + job.tasksLeft);

function renderJobTable(jobs) {
  const columns = [
    {
      title: "Job",
      value: (job) => job.id,
      show: (id, job) => renderLink(getJobPath(job), `Job ${id}`),
      text: true,
    },
    {
      title: "Action",
      value: (job) => job.action,
      show: (action, job) => [action, " ", renderCallSite(job.at)],
      text: true,
    },
    createStateColumn(getJobState, renderJobProgress),
    createTimeColumn(jobs),
    { title: "Stages", value: (job) => job.stages.size, show: (_, job) => renderStageCount(job) },
    {
      title: "Tasks",
      value: countTasks,
      show: (count, job) => [formatCount(count), renderFailureNote(sumStageMetric(job, "failed"))],
    },
    ...createSizeColumns(sumStageMetric),
  ];
  return renderTable("jobs", jobs, columns, { order: "Job", descending: true, path: getJobPath });
}

function renderRunTimeline(jobs) {
  return renderTimeline(jobs.flatMap(listStages), {
    started: jobs[0].started,
    ended: jobs.at(-1).ended,
  });
}

function renderJobsPage() {
  const jobs = listJobs().sort((a, b) => a.id - b.id);
  if (jobs.length === 0)
    return renderPlaceholder(
      "No job has run yet. Each action, such as count or collect, runs one.",
    );
  const total = (name) => sumBy(jobs, (job) => sumStageMetric(job, name));
  const evictionNote =
    model.run.oldestJob > 1 && `Jobs before job ${model.run.oldestJob} are not retained.`;
  return [
    renderTiles(
      [
        "Jobs",
        [formatCount(jobs.length), renderFailureNote(jobs.filter((job) => job.failure).length)],
      ],
      ["Time in jobs", formatTime(sumBy(jobs, getDuration))],
      ["Tasks", [formatCount(sumBy(jobs, countTasks)), renderFailureNote(total("failed"))]],
      ["Workers", [model.run.workers, renderCountNote("error", model.losses.length, "lost")]],
      ["Shuffled", formatVolume(total("writeBytes"))],
      ["Spilled", formatVolume(total("spill"))],
      ["Cached", formatVolume(sumBy(model.storage, ({ bytes }) => bytes))],
    ),
    renderSection("Jobs", evictionNote, renderJobTable(jobs)),
    renderRunTimeline(jobs),
  ];
}

function renderStageTable(stages) {
  const times = new Map(
    stages.map((stage) => [stage, computeQuantiles(stage.tasks.filter(hasSucceeded), TIME.value)]),
  );
  const columns = [
    {
      title: "Stage",
      value: (stage) => stage.position,
      show: (_, stage) => renderLink(getStagePath(stage), `Stage ${stage.id}`),
      text: true,
    },
    {
      title: "Operators",
      value: formatPipeline,
      show: (text) => html("span.wraps", {}, text),
      text: true,
    },
    createStateColumn(getStageState, (stage) => renderProgress(stage.succeeded, stage.partitions)),
    createTimeColumn(stages),
    {
      title: "Tasks",
      value: (stage) => stage.tasks.length,
      show: (count, stage) => [blankIfZero(formatCount)(count), renderFailureNote(stage.failed)],
    },
    {
      title: "Slowest task",
      value: (stage) => times.get(stage).Max / times.get(stage).Median || 0,
      show: (_, stage) => stage.succeeded > 1 && renderSkew(times.get(stage), TIME.minSkewValue),
    },
    ...createSizeColumns((stage, name) => stage[name]),
  ];
  return renderTable("stages", stages, columns, { order: "Stage", path: getStagePath });
}

function renderJobPage(job) {
  const stages = listStages(job);
  const total = (name) => sumStageMetric(job, name);
  return [
    renderTitleBar(
      [],
      `Job ${job.id}`,
      renderBadge(getJobState(job)),
      job.action,
      " at ",
      renderCallSite(job.at),
    ),
    job.failure &&
      html(
        "div.notice.bad",
        {},
        html("pre", {}, job.failure),
        job.source && renderListing(job.source),
      ),
    renderTiles(
      ["Time", formatTime(getDuration(job))],
      ["Progress", job.running && renderJobProgress(job)],
      ["Stages", renderStageCount(job)],
      ["Tasks", [formatCount(countTasks(job)), renderFailureNote(total("failed"))]],
      ["Read", formatVolume(total("inputBytes"), total("inputRecords"))],
      ["Shuffled", formatVolume(total("writeBytes"), total("writeRecords"))],
      ["Spilled", formatVolume(total("spill"))],
    ),
    stages.length > 0 && [
      renderSection(
        "Graph",
        "A box for each stage. Thick edges are shuffles.",
        renderGraph(stages),
      ),
      renderSection("Stages", null, renderStageTable(stages)),
      renderTimeline(stages, job),
    ],
    renderAdviceSection(stages),
  ];
}

function renderStoragePage() {
  const stored = (probability, rdd) =>
    renderMeter(probability, `${formatCount(rdd.cached)} of ${formatCount(rdd.partitions)}`);
  const columns = [
    { title: "RDD", value: (rdd) => rdd.label, text: true },
    {
      title: "Level",
      value: (rdd) => rdd.level,
      show: (level) => html("code", {}, level),
      text: true,
    },
    { title: "Partitions stored", value: (rdd) => rdd.cached / rdd.partitions, show: stored },
    { title: "Size", value: (rdd) => rdd.bytes, show: formatBytes },
  ];
  return renderSection(
    "Storage",
    "Persisted RDDs, as of the latest job.",
    model.storage.length
      ? renderTable("storage", model.storage, columns, { order: "Size", descending: true })
      : renderPlaceholder("Nothing is persisted. rdd:cache() keeps an RDD for later actions."),
  );
}
