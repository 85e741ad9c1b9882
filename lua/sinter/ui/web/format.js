// Formats counts, sizes and durations. Tables leave zero blank, so that other values stand out.

const formatCount = (count) => Math.round(count).toLocaleString("en-US");
const formatPlural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const blankIfZero = (format) => (value) => (value ? format(value) : "");
const truncateText = (text, maxLength) =>
  text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;

function formatBytes(bytes) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  let step = 0;
  for (; bytes >= 1000 && step < units.length - 1; step++) bytes /= 1024;
  return `${bytes.toFixed(step === 0 || bytes >= 100 ? 0 : 1)} ${units[step]}`;
}

function formatTime(microseconds) {
  const seconds = microseconds / 1e6;
  if (seconds < 0.001) return `${Math.round(microseconds)} µs`;
  if (seconds < 1) return `${(seconds * 1000).toFixed(seconds < 0.1 ? 1 : 0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(2)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** Returns text such as "1.2 MB · 40,000 records". */
function formatVolume(bytes, records) {
  return [bytes && formatBytes(bytes), records && formatPlural(records, "record")]
    .filter(Boolean)
    .join(" · ");
}
