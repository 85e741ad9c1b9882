// Routing and redrawing. A report embeds its feed, and the live page polls the server.

const POLL_MILLISECONDS = 500;

const savedFeed = document.getElementById("feed").textContent;
let connection = savedFeed ? "report" : "live";

function renderCurrentPage() {
  const [name, jobId, , stageId, , taskNumber] = location.hash.slice(2).split("/");
  if (name === "storage") return renderStoragePage();
  if (name === "advice") return renderAdvicePage();
  if (!jobId) return renderJobsPage();
  const job = model.jobs.get(Number(jobId));
  const stage = job?.stages.get(Number(stageId));
  const task = stage?.tasks[taskNumber - 1];
  if (task && stage.position) return renderTaskPage(task);
  if (stage?.position && !taskNumber) return renderStagePage(stage);
  if (job?.action && !stageId) return renderJobPage(job);
  return renderPlaceholder("There is nothing at this address. Only the latest jobs are kept.");
}

function renderHeader() {
  const open = location.hash.match(/^#\/(storage|advice)/)?.[0] ?? "#/";
  const tab = (path, title, count) =>
    html(
      "a",
      { href: path, "aria-current": path === open && "page" },
      title,
      count > 0 && html("b", {}, count),
    );
  const date = new Date(model.run.date * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return [
    html("a.brand", { href: "#/", title: `Sinter ${model.run.version}` }, "Sinter"),
    html("code.script", {}, model.run.title),
    html(
      "nav",
      {},
      tab("#/", "Jobs"),
      tab("#/storage", "Storage", model.storage.length),
      tab("#/advice", "Advice", model.advice.length),
    ),
    html(
      `span.connection.${connection}`,
      {},
      connection === "report" ? `Report, ${date}` : connection,
    ),
  ];
}

function render() {
  if (!model.run) return;
  document.title = `${model.run.title} · Sinter`;
  const content = html("div", {}, renderCurrentPage());
  preserveFocusAndScroll(() => {
    document.querySelector("header").replaceChildren(html("div", {}, renderHeader()));
    document.querySelector("main").replaceChildren(content);
  });
  document.querySelectorAll("canvas").forEach(repaint);
}

/** A redraw would interrupt a click, drag or text selection in progress. */
const isUserInteracting = () => document.querySelector(":active") || !getSelection().isCollapsed;

async function fetchFeed(after) {
  const response = await fetch(`/feed${location.search}&after=${after}`).catch(() => null);
  return response?.ok ? response.json().catch(() => null) : null;
}

/** Polls the feed and redraws. The delay limits redrawing to a fifth of the elapsed time. */
async function pollFeed() {
  for (let after = 0, isStale = false; connection === "live";) {
    const feed = await fetchFeed(after);
    if (feed) readFeed(feed);
    connection = !feed ? "disconnected" : model.run.ended ? "ended" : "live";
    isStale ||= !feed || feed.last > after;
    after = feed?.last;
    const started = performance.now();
    if (isStale && (connection !== "live" || !isUserInteracting())) {
      render();
      isStale = false;
    }
    const pause = Math.max(POLL_MILLISECONDS, 4 * (performance.now() - started));
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

addEventListener("hashchange", (event) => {
  showTooltip(event, null);
  document.querySelector("main").replaceChildren();
  render();
  scrollTo(0, 0);
});
addEventListener("resize", render);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);

if (savedFeed) {
  readFeed(JSON.parse(savedFeed));
  render();
} else {
  pollFeed();
}
