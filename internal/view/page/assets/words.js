// Numbers, times and addresses as the page shows them. The files of this folder share one scope.
const html = htm.bind(preact.h);
const { useState, useEffect, useMemo, useRef, useLayoutEffect } = preactHooks;

const digits = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (amount) => digits.format(amount);
const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const moment = (time) => (time ? `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC` : "");
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
const sum = (rows, amountOf) => rows.reduce((total, row) => total + amountOf(row), 0);

// This must agree with words.Work, which the commands use.
function work(coreSeconds) {
  if (coreSeconds < 120) return `${coreSeconds.toFixed(0)} core-seconds`;
  if (coreSeconds < 3600) return `${(coreSeconds / 60).toFixed(0)} core-minutes`;
  return `${(coreSeconds / 3600).toFixed(1)} core-hours`;
}

const percent = (part, whole) => `${Math.round((100 * part) / whole)}%`;

const addressOf = (kind, name) => `#${new URLSearchParams({ [kind]: name })}`;

function placeOf(address) {
  const [[kind, name] = ["overview", ""]] = new URLSearchParams(address.slice(1));
  return { kind, name };
}
