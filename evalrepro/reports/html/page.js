"use strict";
// The item browser. Text reaches the page only as text nodes, never as markup.

const PAGE_SIZE = 25;
const PARSER_COLOURS = 4;
const FLAG_LOOKS = { unparsed: "warning", truncated: "warning", flipped: "parser-2", disagree: "parser-3" };

const shelves = JSON.parse(document.getElementById("data").textContent);
const items = shelves.flatMap((shelf) => shelf.items.map((item) => Object.assign(item, { shelf })));
const [search, runChoice, list, more, matches] = ["search", "run", "list", "more", "matches"].map((id) =>
  document.getElementById(id),
);
const filters = [...document.querySelectorAll(".filters input")];
let found = [];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.flat().filter((child) => child));
  return made;
}

const count = (number) => number.toLocaleString("en");
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const parserLook = (index) => `parser-${index % PARSER_COLOURS}`;
const replyText = (reply) => (reply.text ?? []).map(([text]) => text).join("");
const runName = (shelf) => shelf.runs.join(", ");

function block(title, ...content) {
  const text = element("pre", "", ...content);
  text.tabIndex = 0; // so that the keyboard can scroll it
  return [element("h4", "", title), text];
}

function highlighted([text, parsers], shelf) {
  return parsers.reduce((inner, index) => {
    const mark = element("mark", parserLook(index), inner);
    mark.title = shelf.parsers[index];
    return mark;
  }, text);
}

function answerLine([index, parsed, text], shelf) {
  const answer = parsed ? element("code", "", JSON.stringify(text.slice(0, 200))) : `no answer: ${text}`;
  return element("p", "small", element("span", `tag ${parserLook(index)}`, shelf.parsers[index]), answer);
}

function choiceTable(item, reply) {
  const rows = reply.logprobs.map((logprob, index) => {
    const right = item.gold?.includes(index) && element("span", "tag good", "right answer");
    const choice = element("td", "", item.choices?.[index] ?? "", " ", right);
    return element("tr", "", choice, element("td", "value", logprob));
  });
  return [element("h4", "", "Log-likelihoods"), element("table", "small", rows)];
}

function replyView(reply, index, item) {
  const number = item.replies.length > 1 ? ` ${index + 1}` : "";
  const title = `Raw output${number}${reply.finish ? ` (finish: ${reply.finish})` : ""}`;
  const pieces = (reply.text ?? []).map((piece) => highlighted(piece, item.shelf));
  return [
    reply.text && block(title, pieces, reply.cut && element("span", "cut", reply.cut)),
    reply.cut && element("p", "muted small", "The text in italics follows a stop string, and is not scored."),
    (reply.answers ?? []).map((answer) => answerLine(answer, item.shelf)),
    reply.logprobs && choiceTable(item, reply),
    reply.error && block("Error", reply.error),
    reply.baseline && block("Baseline's answer", reply.baseline),
    (reply.judgments ?? []).flatMap((text) => block("Judge", text)),
  ].flat();
}

function counterpartView(item) {
  const other = item.pair !== null && items.find((each) => each.pair === item.pair && each.shelf !== item.shelf);
  if (!other) return [];
  const heading = element("b", "", `In ${runName(other.shelf)} `);
  const replies = other.replies.flatMap((reply, index) => replyView(reply, index, other));
  return [element("div", "counterpart", heading, scoreTags(other), replies)];
}

function itemBody(item) {
  const asked = element(
    "div",
    "",
    block("Prompt", item.prompt ?? item.question ?? "(not stored)"),
    (item.targets ?? []).flatMap((target) => block("Reference", target)),
  );
  const answered = element(
    "div",
    "",
    item.replies.flatMap((reply, index) => replyView(reply, index, item)),
    item.moreReplies && element("p", "muted small", `${count(item.moreReplies)} more repeats are left out.`),
    element("h4", "", "Scores"),
    scoreTags(item),
    element("p", "muted small", runName(item.shelf)),
    counterpartView(item),
  );
  return element("div", "body", asked, answered);
}

function scoreTags(item, limit = Infinity) {
  return item.scores.slice(0, limit).map(([metric, parser, value, right]) => {
    const name = parser !== null && item.shelf.parsers.length > 1 ? `${item.shelf.parsers[parser]} ` : "";
    const look = right === null ? "" : right ? "good" : "bad";
    const oneMetric = item.scores.every(([other]) => other === metric);
    return element("span", `tag ${look}`, `${name}${name && oneMetric ? "" : `${metric} `}${value}`);
  });
}

function itemRow(item) {
  const gist = replyText(item.replies[0] ?? {}) || item.question || (item.prompt ?? "").slice(-200);
  const flags = item.flags.filter((flag) => flag in FLAG_LOOKS);
  const summary = element(
    "summary",
    "",
    element("code", "", `${item.task} #${item.id}`),
    element("span", "gist", gist.slice(0, 200)),
    flags.map((flag) => element("span", `tag ${FLAG_LOOKS[flag]}`, flag)),
    scoreTags(item, 2),
  );
  const row = element("details", "item", summary);
  row.addEventListener("toggle", () => fill(row, item), { once: true });
  return row;
}

function fill(row, item) {
  row.append(itemBody(item));
  const prompt = row.querySelector("pre");
  prompt.scrollTop = prompt.scrollHeight; // the item's own question comes after the demonstrations
}

function searchText(item) {
  const parts = [`${item.task} #${item.id}`, item.prompt, item.question, item.targets, item.choices];
  item.searchText ??= [...parts, item.replies.map(replyText)].flat().join("\n").toLowerCase();
  return item.searchText;
}

function showMore() {
  const rows = found.slice(list.children.length, list.children.length + PAGE_SIZE).map(itemRow);
  list.append(...rows);
  more.hidden = list.children.length >= found.length;
  return rows;
}

function update() {
  const chosen = runChoice.value ? [shelves[runChoice.value]] : shelves;
  const flags = filters.filter((filter) => filter.checked).map((filter) => filter.value);
  const wanted = search.value.trim().toLowerCase();
  const held = chosen.flatMap((shelf) => shelf.items);
  found = held.filter(
    (item) => flags.every((flag) => item.flags.includes(flag)) && (!wanted || searchText(item).includes(wanted)),
  );
  for (const filter of filters) {
    const here = held.filter((item) => item.flags.includes(filter.value)).length;
    const total = sum(chosen.map((shelf) => shelf.counts[filter.value] ?? 0));
    filter.nextElementSibling.textContent = here < total ? `${count(here)} of ${count(total)}` : count(here);
  }
  matches.textContent = `${count(found.length)} of ${count(held.length)} items match`;
  list.replaceChildren();
  showMore();
}

shelves.forEach((shelf, index) => runChoice.add(new Option(runName(shelf), index)));
runChoice.hidden = shelves.length < 2;
document.querySelector(".controls").addEventListener("input", update);
more.addEventListener("click", () => showMore()[0].firstChild.focus());
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
list.addEventListener("keydown", (event) => {
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (step && event.target.matches("summary")) {
    event.preventDefault();
    event.target.parentElement[step]?.firstChild.focus();
  }
});
update();
