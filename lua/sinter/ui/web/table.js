// Sortable, paginated tables. The document holds at most `PAGE_ROWS` rows of each.

const PAGE_ROWS = 25;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: any) => any} value Returns the sort key.
 * @property {(value: any, row: any) => any} [show] Default: the value.
 * @property {boolean} [text] Aligned to the left.
 * @property {boolean} [optional] Omitted if no row has a value.
 */

function sortRows(rows, column, descending) {
  const sign = descending ? -1 : 1;
  const keys = rows.map(column.value);
  const compare = (a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0);
  return keys
    .map((_, index) => index)
    .sort(compare)
    .map((index) => rows[index]);
}

function renderPager(view, total, redraw) {
  const last = Math.ceil(total / PAGE_ROWS) - 1;
  const button = (label, page) => {
    const click = () => redraw({ page });
    const disabled = page < 0 || page > last || page === view.page;
    return html("button", { click, disabled, "data-focus": label }, label);
  };
  const first = view.page * PAGE_ROWS;
  const range = `${formatCount(first + 1)}–${formatCount(Math.min(total, first + PAGE_ROWS))}`;
  return html(
    "div.pager",
    {},
    renderMuted(`${range} of ${formatCount(total)}`),
    button("First", 0),
    button("Previous", view.page - 1),
    button("Next", view.page + 1),
    button("Last", last),
  );
}

function renderColumnHeader(column, view, redraw) {
  const isSorted = column.title === view.order;
  const descending = isSorted ? !view.descending : !column.text;
  const click = () => redraw({ order: column.title, descending, page: 0 });
  const attributes = { "aria-sort": isSorted && (view.descending ? "descending" : "ascending") };
  const button = html("button", { click, "data-focus": column.title }, column.title);
  return html(column.text ? "th" : "th.number", attributes, button);
}

function renderTableRow(columns, row, path) {
  const cell = ({ value, show = (shown) => shown, text }) =>
    html(text ? "td" : "td.number", {}, show(value(row), row));
  const click = (event) => {
    if (!event.target.closest("a") && getSelection().isCollapsed) location.hash = path(row);
  };
  return html(path ? "tr.linked" : "tr", path ? { click } : {}, columns.map(cell));
}

/** `order` is the title of the column of the initial sort, and `path` returns each row's link. */
function renderTable(name, rows, allColumns, { order, descending = false, path } = {}) {
  const view = getViewState(name, { order, descending, page: 0 });
  const columns = allColumns.filter((column) => !column.optional || rows.some(column.value));
  const element = html("div.table", { id: name });
  let sorted;

  function redraw(change) {
    Object.assign(view, change);
    if (!sorted || "order" in change) {
      const column = columns.find(({ title }) => title === view.order);
      sorted = column ? sortRows(rows, column, view.descending) : rows;
    }
    const shown = sorted.slice(view.page * PAGE_ROWS, (view.page + 1) * PAGE_ROWS);
    const head = html(
      "thead",
      {},
      html(
        "tr",
        {},
        columns.map((each) => renderColumnHeader(each, view, redraw)),
      ),
    );
    const body = html(
      "tbody",
      {},
      shown.map((row) => renderTableRow(columns, row, path)),
    );
    preserveFocusAndScroll(() => {
      element.replaceChildren(html("div.scrolls", {}, html("table", {}, head, body)));
      if (rows.length > PAGE_ROWS) element.append(renderPager(view, rows.length, redraw));
    });
  }

  redraw({ page: Math.max(0, Math.min(view.page, Math.ceil(rows.length / PAGE_ROWS) - 1)) });
  return element;
}

/** Creates the input, shuffle and spill columns of a job, stage or task table. */
function createSizeColumns(getValue) {
  const column = (title, name, format) => ({
    title,
    value: (row) => getValue(row, name),
    show: blankIfZero(format),
    optional: true,
  });
  return [
    column("Records read", "inputRecords", formatCount),
    column("Shuffle read", "readBytes", formatBytes),
    column("Shuffle write", "writeBytes", formatBytes),
    column("Spill", "spill", (bytes) => html("span.warning", {}, formatBytes(bytes))),
  ];
}
