#pragma once

#include <string_view>

// The HTML report, on either side of its data.
namespace cct {

inline constexpr std::string_view kHtmlBeforeData = R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>cct report</title>
<style>
:root {
  color-scheme: light dark;
  --line: light-dark(#d9dde3, #383d45);
  --faint: light-dark(#5c6570, #9aa4b0);
  --panel: light-dark(#f5f6f8, #1e2126);
}
.good { color: light-dark(#11632b, #7fdb99); background: light-dark(#dff5e4, #17351f); }
.bad { color: light-dark(#a3141c, #ffa3a3); background: light-dark(#ffe1e1, #4a1a1d); }
.known { color: light-dark(#744d00, #f0c869); background: light-dark(#fff1c9, #3d3010); }
.idle { color: var(--faint); background: var(--panel); }
.wrapped { color: light-dark(#0b4aa2, #a5c8ff); background: light-dark(#dbe9ff, #1a3158); }
* { box-sizing: border-box; }
body { margin: 0; height: 100vh; display: flex; flex-direction: column; font: 14px/1.45 system-ui, sans-serif; }
header { padding: 14px 20px; border-bottom: 1px solid var(--line); }
h1 { margin: 0 0 10px; font-size: 19px; }
h2 { margin: 16px 0 8px; font-size: 16px; overflow-wrap: anywhere; }
h3 { margin: 12px 0 4px; font-size: 14px; }
small { margin-left: 8px; color: var(--faint); font-size: 13px; font-weight: normal; }
button, input { font: inherit; }
input { width: min(360px, 100%); margin-right: 10px; padding: 5px 10px; border: 1px solid var(--line); border-radius: 6px; }
button { padding: 0; border: 0; color: inherit; background: none; text-align: left; cursor: pointer; }
button:disabled { opacity: .5; cursor: default; }
.tag { display: inline-block; margin: 1px 4px 1px 0; padding: 1px 7px; border-radius: 5px; white-space: nowrap; }
.tag[aria-pressed=true] { outline: 2px solid; }
#views { margin-top: 8px; }
#matrix .tag { max-width: 30ch; overflow: hidden; text-overflow: ellipsis; vertical-align: middle; }
#warnings { max-height: 20vh; overflow: auto; }
#warnings p { margin: 8px 0 0; padding: 5px 10px; border-radius: 5px; }
main { flex: 1; min-height: 0; display: grid; grid-template-columns: fit-content(55%) minmax(0, 1fr); }
section { padding: 0 20px 20px; overflow: auto; }
#details { border-left: 1px solid var(--line); }
table { border-collapse: collapse; }
th, td { padding: 3px 8px; border-bottom: 1px solid var(--line); text-align: left; }
#matrix thead th { position: sticky; top: 0; padding-top: 12px; background: Canvas; }
#matrix tbody th, pre, summary code, .grid { font: 12.5px/1.5 ui-monospace, monospace; }
#matrix tbody th { min-width: 20ch; overflow-wrap: anywhere; }
#matrix td { white-space: nowrap; }
tr[aria-current] { background: var(--panel); box-shadow: inset 3px 0 var(--faint); }
details { padding: 5px 0; border-bottom: 1px solid var(--line); }
summary { cursor: pointer; overflow-wrap: anywhere; }
pre { margin: 6px 0; padding: 10px; border-radius: 6px; background: var(--panel); white-space: pre-wrap; overflow-wrap: anywhere; }
.grid { display: block; margin: 6px 0; overflow-x: auto; }
.grid caption { color: var(--faint); font-family: system-ui, sans-serif; text-align: left; white-space: nowrap; }
.grid th, .grid td { border: 1px solid var(--line); text-align: center; }
.more { margin-top: 10px; padding: 4px 10px; }
@media (max-width: 800px) {
  body { height: auto; }
  main { display: block; }
  #matrix { max-height: 50vh; }
}
</style>
</head>
<body>
<header>
  <h1>cct report<small id="run"></small></h1>
  <input id="search" type="search" aria-label="Search" placeholder="Search operators, samples, rules, stacks">
  <span id="verdicts"></span>
  <nav id="views"></nav>
  <div id="warnings"></div>
</header>
<noscript>This report needs JavaScript.</noscript>
<main><section id="matrix"></section><section id="details"></section></main>
<script id="data" type="application/json">)html";

inline constexpr std::string_view kHtmlAfterData = R"html(</script>
<script>
"use strict";
// Worst first, each with its colour.
const VERDICTS = new Map([
  ["crash", "bad"], ["timeout", "bad"], ["error", "bad"], ["violation", "bad"],
  ["unexpected_pass", "bad"], ["unchecked", "bad"], ["expected_failure", "known"],
  ["inconclusive", "known"], ["pass", "good"], ["not_applicable", "idle"]]);
const RANKS = [...VERDICTS.keys()];
const PAGE = 200;

const byId = id => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const results = report.results.map(
  ([name, op, check, verdict, permutations, exhaustive, reason, slots = [], findings = []]) => ({
    name, op, check, verdict, permutations, exhaustive, reason, slots, findings,
    rank: RANKS.indexOf(verdict),
    words: [name, op, check, verdict, reason, ...findings.flatMap(f => [f.rule, f.text])]
      .join("\n").toLowerCase()}));
const checks = report.checks;
const causes = report.causes.map(c => ({...c, results: [...new Set(c.results)].map(i => results[i])}));
results.sort((a, b) => a.rank - b.rank);
const chosenVerdicts = new Set();
let prefersCauses = true;

// Strings become text nodes, so nothing in a report is ever read as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
const number = n => n.toLocaleString("en");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const tag = (verdict, text, title = verdict) =>
  element("span", {className: `tag ${VERDICTS.get(verdict)}`, title}, text);

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(item[key])) groups.set(item[key], []);
    groups.get(item[key]).push(item);
  }
  return groups;
}

// Adds one page of `items` to `parent`, and returns the button that adds the next.
function paged(parent, items, render) {
  let shown = 0;
  const more = element("button", {className: "tag idle more", onclick() {
    parent.append(...items.slice(shown, shown + PAGE).map(render));
    shown += PAGE;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown >= items.length) more.style.display = "none";
  }});
  more.onclick();
  return more;
}

function permutationGrid(result, finding) {
  const row = example => element("tr", {}, element("th", {}, example), ...(example === "mode"
    ? [element("td", {className: "wrapped", colSpan: result.slots.length || 1},
               "all wrapped, factory results too")]
    : [...example].map(letter => letter === "w" ? element("td", {className: "wrapped"}, "wrapped")
                                                : element("td", {}, "plain"))));
  const first = finding.examples.length < finding.failing ? `The first ${finding.examples.length} of ` : "";
  return element("table", {className: "grid"},
    element("caption", {}, first + counted(finding.failing, "failing permutation")),
    element("tr", {}, ...["permutation", ...result.slots].map(slot => element("th", {}, slot))),
    ...finding.examples.map(row));
}

function renderResult(result, open) {
  const ran = result.permutations ? ", " + counted(result.permutations, "permutation") : "";
  const node = element("details", {open: open && result.rank < RANKS.indexOf("pass")},
    element("summary", {}, tag(result.verdict, result.verdict), element("code", {}, result.name),
      element("small", {}, result.check + ran + (result.exhaustive ? "" : ", not exhaustive"))));
  if (result.reason) node.append(element("pre", {}, result.reason));
  for (const finding of result.findings) {
    node.append(element("h3", {}, finding.rule + (finding.expected ? " (expected)" : "")),
                element("pre", {}, finding.text));
    if (finding.examples.length) node.append(permutationGrid(result, finding));
  }
  if (node.children.length === 1) node.append(element("pre", {}, "Nothing was found."));
  return node;
}

// With a `summary`, the results under it stay closed.
function showDetails(row, title, chosen, summary) {
  document.querySelector("tr[aria-current]")?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  const list = element("div");
  byId("details").replaceChildren(
    element("h2", {}, title, element("small", {}, counted(chosen.length, "result"))),
    summary ? element("pre", {}, summary) : "",
    list, paged(list, chosen, (result, index) => renderResult(result, !summary && index < 3)));
  byId("details").scrollTop = 0;
}

function renderOperator([op, ofOperator]) {
  const row = element("tr");
  const opener = (title, chosen, ...content) =>
    element("button", {onclick: () => showDetails(row, title, chosen)}, ...content);
  const byCheck = groupBy(ofOperator, "check");
  row.append(element("th", {scope: "row"}, opener(op, ofOperator, op)));
  for (const check of checks) {
    const cell = byCheck.get(check) ?? [];
    const tags = [...groupBy(cell, "verdict")].map(([verdict, some]) =>
      tag(verdict, (VERDICTS.get(verdict) === "bad" ? "\u2717 " : "") + number(some.length)));
    row.append(element("td", {}, cell.length ? opener(`${op}, ${check}`, cell, ...tags) : ""));
  }
  return row;
}

function renderCause(cause) {
  const row = element("tr");
  const opener = content => element("button", {
    onclick: () => showDetails(row, `${cause.rule}, ${cause.place}`, cause.results, cause.text)}, content);
  const distinct = key => element("td", {}, number(groupBy(cause.results, key).size));
  const operators = [...groupBy(cause.results, "op").keys()];
  const others = operators.length > 1 ? ` and ${number(operators.length - 1)} more` : "";
  row.append(element("th", {scope: "row"}, opener(cause.place)),
             element("td", {}, opener(tag(cause.results[0].verdict, `${cause.rule}, ${cause.severity}`))),
             element("th", {}, operators[0] + others), distinct("name"), distinct("check"));
  return row;
}

function showTable(headings, rows, render) {
  const body = element("tbody");
  const head = element("tr", {}, ...headings.map(heading => element("th", {}, heading)));
  byId("matrix").replaceChildren(element("table", {}, element("thead", {}, head), body),
                                 paged(body, rows, render));
  byId("matrix").scrollTop = 0;
  byId("details").replaceChildren(element("h2", {}, "No result matches."));
  body.querySelector("button")?.click();
}

function showMatches() {
  const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = results.filter(r => (!chosenVerdicts.size || chosenVerdicts.has(r.verdict)) &&
                                       terms.every(term => r.words.includes(term)));
  const operators = [...groupBy(matching, "op")];
  const matches = new Set(matching);
  const matchingCauses = causes.map(c => ({...c, results: c.results.filter(r => matches.has(r))}))
                               .filter(c => c.results.length);
  const byCause = prefersCauses && matchingCauses.length > 0;
  const view = (isCauses, rows, noun) => element("button", {
    className: "tag idle", disabled: !rows.length, ariaPressed: isCauses === byCause, onclick() {
      prefersCauses = isCauses;
      showMatches();
    }}, counted(rows.length, noun));
  byId("views").replaceChildren(view(true, matchingCauses, "cause"), view(false, operators, "operator"));
  if (byCause) {
    showTable(["Where", "Rule", "Operators", "Cases", "Checks"], matchingCauses, renderCause);
  } else {
    showTable(["Operator", ...checks], operators, renderOperator);
  }
}

function showHeader() {
  byId("run").textContent = `${counted(results.length, "result")}, LibTorch ${report.torch}, ` +
    `seed ${report.seed}` + (report.shards > 1 ? `, shard ${report.shard}/${report.shards}` : "");
  for (const warning of report.warnings) {
    byId("warnings").append(element("p", {className: "bad"}, warning));
  }
  const byVerdict = groupBy(results, "verdict");
  for (const [verdict, colour] of VERDICTS) {
    const count = byVerdict.get(verdict)?.length ?? 0;
    const button = element("button", {
      className: `tag ${count ? colour : "idle"}`, disabled: !count, onclick() {
        if (!chosenVerdicts.delete(verdict)) chosenVerdicts.add(verdict);
        button.setAttribute("aria-pressed", chosenVerdicts.has(verdict));
        showMatches();
      }}, `${number(count)} ${verdict}`);
    byId("verdicts").append(button);
  }
}

byId("search").oninput = showMatches;
showHeader();
showMatches();
</script>
</body>
</html>
)html";

}  // namespace cct
