// The model of the run, built from the feed entries that ../entries.lua writes.

const OUTCOMES = ["succeeded", "failed", "crashed", "input lost", "worker lost", "cancelled"];

const model = {
  run: null,
  jobs: new Map(),
  losses: [],
  storage: [],
  advice: [],
  /** Maps the id of a persisted RDD to the ids of the shuffles that it was computed from. */
  upstreamShuffles: new Map(),
};

/** The counter names, in column order. */
const COUNTERS = [
  "busy",
  "inputRecords",
  "inputBytes",
  "readRecords",
  "readBytes",
  "writeRecords",
  "writeBytes",
  "spill",
];

function readCounters(target, row, first) {
  COUNTERS.forEach((name, offset) => (target[name] = row[first + offset]));
  return target;
}

/** `started` and `ended` are driver times. `time` is the worker's measurement, if available. */
function readTask(stage, index, row, origin) {
  const [partition, attempt, worker, outcome, delay, span] = row;
  const [started, ended, time] = [origin + delay, origin + delay + span, row[6] || span];
  const task = {
    stage,
    index,
    partition,
    attempt,
    worker,
    started,
    ended,
    time,
    outcome: OUTCOMES[outcome],
  };
  return readCounters(task, row, 6);
}

// Entries arrive in any order, so the first entry that names a job or stage creates it.

function getOrCreateJob(entry) {
  if (!model.jobs.has(entry.job)) model.jobs.set(entry.job, { id: entry.job, stages: new Map() });
  return model.jobs.get(entry.job);
}

function getOrCreateStage(entry) {
  const job = getOrCreateJob(entry);
  if (!job.stages.has(entry.stage)) {
    job.stages.set(entry.stage, { id: entry.stage, owner: job, tasks: [], failed: 0 });
  }
  return job.stages.get(entry.stage);
}

function recordUpstreamShuffles(operators) {
  const upstream = new Map();
  for (const { id, parents, shuffles, persisted, cached } of operators) {
    const inherited = parents.flatMap((parent) => upstream.get(parent));
    upstream.set(
      id,
      cached ? (model.upstreamShuffles.get(id) ?? []) : [...new Set([...shuffles, ...inherited])],
    );
    if (persisted) model.upstreamShuffles.set(id, upstream.get(id));
  }
}

const READERS = {
  run(entry) {
    model.run = entry;
    for (const id of model.jobs.keys()) if (id < entry.oldestJob) model.jobs.delete(id);
  },
  job: (entry) => Object.assign(getOrCreateJob(entry), entry),
  stage: (entry) => readCounters(Object.assign(getOrCreateStage(entry), entry), entry.counters, 0),
  operators(entry) {
    getOrCreateStage(entry).operators = entry.list;
    recordUpstreamShuffles(entry.list);
  },
  tasks(entry) {
    const stage = getOrCreateStage(entry);
    entry.rows.forEach((row, offset) => {
      const task = readTask(stage, entry.first + offset, row, entry.origin);
      stage.tasks[task.index] = task;
      if (hasFailed(task)) stage.failed++;
    });
    for (const [index, failure] of entry.failures) stage.tasks[index].failure = failure;
  },
  losses: (entry) => (model.losses = entry.list),
  storage: (entry) => (model.storage = entry.list),
  advice: (entry) => (model.advice = entry.list.sort((a, b) => b.cost - a.cost)),
};

function readFeed(feed) {
  for (const entry of feed.entries) READERS[entry.kind](entry);
}

const hasSucceeded = (task) => task.outcome === "succeeded";
const hasFailed = (task) => !hasSucceeded(task) && task.outcome !== "cancelled";
const sumBy = (items, getValue) => items.reduce((total, item) => total + getValue(item), 0);
const maxBy = (items, getValue) =>
  items.reduce((maximum, item) => Math.max(maximum, getValue(item)), 0);
const getDuration = (span) => span.ended - span.started;

const listJobs = () => [...model.jobs.values()].filter((job) => job.action);

function listStages(job) {
  const stages = [...job.stages.values()].filter((stage) => stage.position);
  return stages.sort((a, b) => a.position - b.position);
}

const getJobState = (job) => (job.running ? "running" : job.failure ? "failed" : "succeeded");

function getStageState(stage) {
  const job = stage.owner;
  if (!stage.launched) {
    if (!stage.operators && !stage.isResult) return "skipped";
    return job.running ? "waiting" : job.failure ? "unstarted" : "skipped";
  }
  if (stage.succeeded >= stage.partitions || (!job.running && !job.failure)) return "succeeded";
  // A stage that runs only some partitions is done once its output is being read.
  const follows = (other) => other.started >= stage.ended && readsShuffle(other, stage);
  if (listStages(job).some(follows)) return "succeeded";
  return job.running ? "running" : stage.failed ? "failed" : "stopped";
}

function readsShuffle(reader, writer) {
  return reader.operators?.some((operator) => operator.shuffles.includes(writer.id));
}

/** Returns `stage`, or if it was skipped, the same stage in the job that first ran it. */
function findExecutedStage(stage) {
  if (stage.operators) return stage;
  for (const job of model.jobs.values()) {
    const earlier = job.stages.get(stage.id);
    if (earlier?.operators && earlier.position) return earlier;
  }
  return stage;
}

/** Returns true if an earlier stage of the job cached RDD `id` after `stage` was planned. */
function wasCachedMeanwhile(stage, id) {
  return listStages(stage.owner).some(
    (other) =>
      other.succeeded >= other.partitions &&
      other.ended <= stage.started &&
      other.operators?.some((operator) => operator.id === id),
  );
}

/** Returns the operators of `stage`, parents first, omitting the ancestors of cached RDDs. */
function listOperators(stage) {
  const ran = findExecutedStage(stage);
  const planned = ran.operators ?? [{ ...stage.last, parents: [], shuffles: [] }];
  const needed = new Set([planned.at(-1).id]);
  const operators = [];
  for (const operator of [...planned].reverse()) {
    if (!needed.has(operator.id)) continue;
    const cached = operator.cached || (operator.persisted && wasCachedMeanwhile(ran, operator.id));
    if (!cached) operator.parents.forEach((id) => needed.add(id));
    operators.push({ ...operator, cached });
  }
  return operators.reverse();
}

const getJobPath = (job) => `#/jobs/${job.id}`;
const getStagePath = (stage) => `${getJobPath(stage.owner)}/stages/${stage.id}`;
const getTaskPath = (task) => `${getStagePath(task.stage)}/tasks/${task.index + 1}`;
