// Dates, times and counts, in the browser's locale and time zone.

const TIME_FORMAT = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY_FORMAT = new Intl.DateTimeFormat(undefined, {
  weekday: "long",
  day: "numeric",
  month: "long",
});
const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function formatCount(count, singular, plural = `${singular}s`) {
  return `${count.toLocaleString()} ${count === 1 ? singular : plural}`;
}

/** The local day of `time`, as YYYY-MM-DD. */
export function formatIsoDay(time) {
  const date = new Date(time);
  return new Date(Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()))
    .toISOString()
    .slice(0, 10);
}

/** The local midnight that starts the day `dayOffset` days after `isoDay`. */
export function getDayStart(isoDay, dayOffset = 0) {
  const date = new Date(`${isoDay}T00:00`);
  date.setDate(date.getDate() + dayOffset);
  return date;
}

export const isIsoDay = (text) =>
  /^(19[7-9]|[2-8]\d\d)\d-\d\d-\d\d$/.test(text) && !isNaN(getDayStart(text));
export const formatTime = (time) => TIME_FORMAT.format(new Date(time));
export const formatDate = (time) => DATE_FORMAT.format(new Date(time));

function formatRecentDay(time) {
  const today = formatIsoDay(Date.now());
  return { [today]: "Today", [formatIsoDay(getDayStart(today, -1))]: "Yesterday" }[
    formatIsoDay(time)
  ];
}

export function formatDay(time) {
  const date = new Date(time);
  const isThisYear = date.getFullYear() === new Date().getFullYear();
  return formatRecentDay(time) ?? (isThisYear ? DAY_FORMAT : DATE_FORMAT).format(date);
}

export const formatDateTime = (time) =>
  `${formatRecentDay(time) ?? formatDate(time)}, ${formatTime(time)}`;

/** For use after "since". */
export function formatSince(time) {
  return formatRecentDay(time) === "Today"
    ? formatTime(time)
    : `${formatDate(time)}, ${formatTime(time)}`;
}
