// Advice cards, each with the source lines that it refers to.

function renderListing(source) {
  const line = (text, offset) => {
    const number = source.first + offset;
    return html(number === source.line ? "div.marked" : "div", {}, html("b", {}, number), text);
  };
  return html("pre.listing", {}, source.lines.map(line));
}

function renderAdviceCard({ code, at, message, cost, source }) {
  const [, evidence, rewrite] = message
    .replaceAll(at.replace(/[^/]*$/, ""), "")
    .match(/^(.*); (.*)$/s);
  const formatSentence = (text) =>
    `${text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))}.`;
  const heading = html(
    "h3",
    {},
    renderBadge("skewed", code),
    renderCallSite(at),
    cost >= 1000 && renderMuted(`cost about ${formatTime(cost)}`),
  );
  const body = html(
    "div",
    {},
    heading,
    html("p", {}, formatSentence(evidence)),
    html("p.rewrite", {}, formatSentence(rewrite)),
  );
  return html("article.advice", {}, body, source && renderListing(source));
}

/** Renders the advice for the call sites that `stages` ran. Returns false if there is none. */
function renderAdviceSection(stages) {
  const lines = new Set(
    stages
      .flatMap((stage) => stage.operators ?? [])
      .filter((each) => !each.cached)
      .map(({ at }) => at),
  );
  const advice = model.advice.filter(({ at }) => lines.has(at));
  return advice.length > 0 && renderSection("Advice", null, advice.map(renderAdviceCard));
}

function renderAdvicePage() {
  return renderSection(
    "Advice",
    model.advice.length > 1 && "The costliest first. Costs are rough estimates.",
    model.advice.length
      ? model.advice.map(renderAdviceCard)
      : renderPlaceholder("There is no advice on this run."),
  );
}
