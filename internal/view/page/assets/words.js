// Numbers, times and addresses as the page shows them. The files of this folder share one scope.
const html = htm.bind(preact.h);
const { useState, useEffect, useMemo, useRef, useLayoutEffect } = preactHooks;

const digits = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (amount) => digits.format(amount);
const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const moment = (time) => (time ? `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC` : "");
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
const sum = (rows, amountOf) => rows.reduce((total, row) => total + amountOf(row), 0);

function work(coreSeconds) {
  if (coreSeconds >= 7200) return count(coreSeconds / 3600, "core-hour");
  if (coreSeconds >= 120) return count(Math.round(coreSeconds / 60), "core-minute");
  return count(Math.round(coreSeconds), "core-second");
}

const addressOf = (kind, name) => `#${new URLSearchParams({ [kind]: name })}`;

function placeOf(address) {
  const [[kind, name] = ["overview", ""]] = new URLSearchParams(address.slice(1));
  return { kind, name };
}
