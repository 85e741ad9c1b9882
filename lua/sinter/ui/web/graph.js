// A job's graph. Each stage is a box, with its operators from top to bottom. Shuffles run from left
// to right, and a stage is in the column just before the earliest one that reads it.

const BOX = { width: 196, header: 48, padding: 14, horizontalGap: 104, verticalGap: 20 };
const CHIP = { width: BOX.width - 2 * BOX.padding, height: 36, pitch: 48 };
const MAX_STAGES = 60;
const MAX_CHIPS = 7;

/** Creates a chip (a labelled rectangle) per operator. A long pipeline's middle is collapsed. */
function createChips(stage) {
  const chips = listOperators(stage).map((operator) => ({
    ...operator,
    ids: [operator.id],
    shuffles: operator.cached ? (model.upstreamShuffles.get(operator.id) ?? []) : operator.shuffles,
  }));
  if (chips.length <= MAX_CHIPS) return chips;
  const kept = (MAX_CHIPS - 1) / 2;
  const hidden = chips.slice(kept, -kept);
  const summary = {
    operator: `${formatCount(hidden.length)} more`,
    at: "",
    ids: hidden.map((chip) => chip.id),
    parents: hidden.flatMap((chip) => chip.parents),
    shuffles: hidden.flatMap((chip) => chip.shuffles),
  };
  return [...chips.slice(0, kept), summary, ...chips.slice(-kept)];
}

/** Sets each box's `depth`: its distance in columns from the result stages. */
function assignColumns(boxes, byStage) {
  for (const box of [...boxes].reverse()) {
    box.depth ??= box.stage.isResult ? 0 : 1;
    for (const id of box.chips.flatMap((chip) => chip.shuffles)) {
      const writer = byStage.get(id);
      if (writer) writer.depth = Math.max(writer.depth ?? 0, box.depth + 1);
    }
  }
}

/** Positions the boxes so that a shuffle edge that spans several columns crosses no box. */
function layOutBoxes(boxes, byStage) {
  const maxDepth = maxBy(boxes, (box) => box.depth);
  const bottoms = new Array(maxDepth + 1).fill(1);
  const reach = new Map();
  for (const box of boxes) {
    for (const id of box.chips.flatMap((chip) => chip.shuffles)) {
      reach.set(byStage.get(id), Math.min(reach.get(byStage.get(id)) ?? Infinity, box.depth + 1));
    }
  }
  const isUnread = (box) => !reach.has(box) && !box.stage.isResult;
  for (const box of [...boxes].sort((a, b) => isUnread(a) - isUnread(b))) {
    const from = reach.get(box) ?? box.depth;
    box.x = 1 + (maxDepth - box.depth) * (BOX.width + BOX.horizontalGap);
    box.y = Math.max(...bottoms.slice(from, box.depth + 1));
    box.height = BOX.header + box.chips.length * CHIP.pitch + 2;
    bottoms.fill(box.y + box.height + BOX.verticalGap, from, box.depth + 1);
    box.chips.forEach((chip, row) => {
      Object.assign(chip, {
        x: box.x + BOX.padding,
        y: box.y + BOX.header + row * CHIP.pitch,
        row,
      });
    });
  }
}

const getCenterY = (chip) => chip.y + CHIP.height / 2;

function drawLabel(className, x, y, text) {
  return svg("text", { class: className, x, y }, text);
}

function drawChip(chip) {
  const storage = chip.cached ? "cached" : chip.persisted ? "caching" : "";
  const title = chip.name ? `“${chip.name}” ${chip.operator}` : chip.operator;
  return svg(
    "g",
    { class: `chip ${storage}` },
    svg("title", {}, `${title} ${chip.at}`),
    svg("rect", { x: chip.x, y: chip.y, width: CHIP.width, height: CHIP.height, rx: 6 }),
    drawLabel("operator", chip.x + 9, chip.y + 15, truncateText(title, 22)),
    drawLabel(
      "at",
      chip.x + 9,
      chip.y + 29,
      truncateText(chip.at.replace(/^.*\//, ""), storage ? 16 : 24),
    ),
    storage && drawLabel("storage", chip.x + CHIP.width - 8, chip.y + 29, storage),
  );
}

/** Draws a vertical edge if `parent` is directly above `chip`, or else an edge along the side. */
function drawNarrowEdge(parent, chip) {
  const right = chip.x + CHIP.width;
  const d =
    parent.row === chip.row - 1
      ? `M${chip.x + CHIP.width / 2} ${parent.y + CHIP.height}V${chip.y}`
      : `M${right} ${getCenterY(parent)}q7 0 7 7V${getCenterY(chip) - 7}q0 7 -7 7`;
  return svg("path", { class: "narrow", d });
}

function drawBox({ stage, chips, x, y, height }) {
  const state = getStageState(stage);
  const outcome = state === "succeeded" ? formatTime(getDuration(stage)) : state;
  const edges = chips.map((chip) =>
    chips
      .filter(
        (parent) => parent.row < chip.row && parent.ids.some((id) => chip.parents.includes(id)),
      )
      .map((parent) => drawNarrowEdge(parent, chip)),
  );
  return svg(
    "a",
    { class: `box ${state}`, href: getStagePath(stage) },
    svg("rect", { x, y, width: BOX.width, height, rx: 10 }),
    svg("circle", {
      cx: x + BOX.padding + 4,
      cy: y + 17,
      r: 4,
      style: { fill: getStageColor(stage) },
    }),
    drawLabel("name", x + BOX.padding + 14, y + 21, `Stage ${stage.id}`),
    drawLabel("outcome", x + BOX.width - BOX.padding, y + 21, outcome),
    drawLabel(
      "at",
      x + BOX.padding,
      y + 37,
      formatPlural(stage.partitions, "partition") + (stage.adaptations ? ", adapted" : ""),
    ),
    edges,
    chips.map(drawChip),
  );
}

function drawShuffle(writer, reader, chip, maxBytes) {
  const bytes = Math.max(writer.stage.writeBytes, findExecutedStage(writer.stage).writeBytes);
  const [x1, y1] = [writer.x + BOX.width - BOX.padding, getCenterY(writer.chips.at(-1))];
  const [x2, y2] = [chip.x - 7, getCenterY(chip)];
  const [curveStart, bend] = [reader.x - BOX.horizontalGap + 48, reader.x - 26];
  const d = `M${x1} ${y1}H${curveStart}C${bend + 12} ${y1} ${bend - 16} ${y2} ${x2} ${y2}`;
  return svg(
    "g",
    { class: `shuffle ${chip.cached ? "unread" : getStageState(writer.stage)}` },
    svg("path", { d, "stroke-width": 1.5 + 3.5 * Math.sqrt(bytes / maxBytes) }),
    svg("path", { class: "arrow", d: `M${x2 - 2} ${y2 - 6}l9 6l-9 6z` }),
    bytes > 0 && drawLabel("bytes", writer.x + BOX.width + 5, y1 - 9, formatBytes(bytes)),
  );
}

function renderGraph(allStages) {
  const boxes = allStages.slice(-MAX_STAGES).map((stage) => ({ stage, chips: createChips(stage) }));
  const byStage = new Map(boxes.map((box) => [box.stage.id, box]));
  assignColumns(boxes, byStage);
  layOutBoxes(boxes, byStage);
  const maxBytes = maxBy(boxes, (box) => findExecutedStage(box.stage).writeBytes) || 1;
  const shuffles = boxes.map((reader) =>
    reader.chips.map((chip) =>
      chip.shuffles
        .filter((id) => byStage.has(id))
        .map((id) => drawShuffle(byStage.get(id), reader, chip, maxBytes)),
    ),
  );
  const width = maxBy(boxes, (box) => box.x + BOX.width + 1);
  const height = maxBy(boxes, (box) => box.y + box.height + 1);
  const style = { maxWidth: `${width}px`, minWidth: `${width * 0.7}px` };
  return html(
    "div.panel.scrolls",
    {},
    allStages.length > MAX_STAGES &&
      renderPlaceholder(`The last ${MAX_STAGES} stages. The table has them all.`),
    svg(
      "svg",
      { class: "graph", viewBox: `0 0 ${width} ${height}`, style },
      boxes.map(drawBox),
      shuffles,
    ),
  );
}
