'use strict';
// All that the report holds enters the page through `make`, as text.

const $ = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child != null && child !== false) element.append(child);
  return element;
}

const make = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
const draw = (name, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', name), attributes, children);
const show = (id, ...children) => { $(id).replaceChildren(); fill($(id), {}, children); };

const number = value => value == null ? '–' : value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 2 : value < 100 ? 1 : 0 });
const percent = share => share == null ? '–' : `${(100 * share).toFixed(1)}%`;
const largest = values => values.reduce((most, value) => Math.max(most, value ?? 0), 0);
const words = name => name.replaceAll('_', ' ');
const shortLabel = block => block.label.replace(/^.*[_.]/, 'B');

// How strongly a share is tinted, beside the largest of its like.
const shade = (share, most) => `--shade:${share > 0 ? (0.7 * (share / most) ** 0.75).toFixed(3) : 0}`;

function describeLimit(limit) {
  return limit && { port: `${limit.instruction} on port ${limit.port}`, dispatch: 'dispatch width', dependence: 'a dependence chain' }[limit.kind];
}

function reveal(pane, top, onlyIfHidden) {
  const isVisible = top >= pane.scrollTop + 24 && top <= pane.scrollTop + pane.clientHeight - 48;
  if (!(onlyIfHidden && isVisible)) pane.scrollTop = top - pane.clientHeight / 3;
}

const TOKENS = new RegExp([
  String.raw`(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))`,
  String.raw`(?<literal>"(?:\\.|[^"\\\n])*"|\b\d[\w.]*)`,
  String.raw`(?<keyword>#[ \t]*\w+|\b(?:__)?(?:kernel|global|local|constant|private|const|restrict|volatile|static|inline|if|else|for|while|do|switch|case|default|break|continue|return|goto|struct|union|enum|typedef|sizeof)\b)`,
  String.raw`(?<type>\b(?:void|bool|size_t|unsigned|sampler_t|image\w+_t|(?:u?(?:char|short|int|long)|half|float|double)(?:2|3|4|8|16)?)\b)`,
].join('|'), 'g');

// For each line of the source, its pieces of text with their classes.
function highlight(source) {
  const text = source.replace(/\r\n?/g, '\n').replace(/\n$/, '');
  const lines = [[]];
  const add = (piece, kind) => piece.split('\n').forEach((part, index) => {
    if (index > 0) lines.push([]);
    if (part) lines.at(-1).push([part, kind]);
  });
  let end = 0;
  for (const match of text.matchAll(TOKENS)) {
    add(text.slice(end, match.index));
    add(match[0], Object.keys(match.groups).find(kind => match.groups[kind]));
    end = match.index + match[0].length;
  }
  add(text.slice(end));
  return lines;
}
