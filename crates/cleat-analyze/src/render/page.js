
const ROW = 19;
const report = JSON.parse($('report').textContent);
const sourceLines = highlight(report.source);
// What is shown: a kernel on each target that has it, one of them in full, and a line of that.
let columns = [], target, kernel, line = 0, blockOf = [], nodes = [];

function hottestLoop({ loops }) {
  const holdsAnother = (loop, index) => {
    const end = loops.findIndex((other, at) => at > index && other.depth <= loop.depth);
    return loops.slice(index + 1, end < 0 ? undefined : end).some(inner => inner.line);
  };
  return loops.filter((loop, index) => loop.line && !holdsAnother(loop, index)).sort((a, b) => b.share - a.share)[0];
}

function change({ figure, before, after }) {
  const isBetter = (after < before) !== ['width', 'occupancy.waves'].includes(figure);
  const text = before && after != null ? `${after > before ? '+' : '−'}${number(Math.abs(100 * (after / before - 1)))}%` : '';
  return make('span', { class: isBetter ? 'better' : 'worse' }, text);
}

const changesOf = column => report.changes?.filter(it => it.target === column.target.target && it.kernel === column.kernel.name);

function card(column) {
  const { registers, spills, occupancy, mix, ...it } = column.kernel, loop = hottestLoop(it);
  const [figure, value, unit] =
    it.cycles_per_item != null ? ['cycles_per_item', it.cycles_per_item, 'cycles per work-item']
    : loop?.cycles_per_iteration != null ? ['cycles_per_iteration', loop.cycles_per_iteration, `cycles per iteration, line ${loop.line}`]
    : ['instructions', it.instructions.length, it.model ? 'instructions' : 'instructions; no model of cycles'];
  const fact = (name, value) => value != null && make('span', {}, `${name} `, make('b', {}, value));
  const bytes = (name, count) => count > 0 && fact(name, `${number(count)} B`);
  const kinds = Object.entries(mix).sort((a, b) => b[1] - a[1]);
  const changed = changesOf(column)?.find(it => it.figure === figure);
  return make('button', { class: 'card', 'aria-pressed': column.target === target, click: () => showTarget(column) },
    make('span', { class: 'title' }, make('b', {}, column.target.target),
      make('small', {}, it.limit && `limited by ${describeLimit(it.limit)}`)),
    make('span', { class: 'figure' }, make('b', {}, number(value)), make('small', {}, unit, ' ', changed && change(changed))),
    make('span', { class: 'facts' }, fact('width', it.width),
      fact('registers', registers && `${registers.vector}${registers.scalar ? ` + ${registers.scalar}` : ''}`),
      fact('spills', spills && `${spills.stores}`),
      fact('occupancy', occupancy && `${occupancy.waves}/${occupancy.max_waves}${occupancy.limit ? ` (${words(occupancy.limit)})` : ''}`),
      bytes('code', it.code_bytes), bytes('private', it.private_bytes), bytes('local', it.local_bytes), bytes('scratch', it.scratch_bytes)),
    make('span', { class: 'mix' }, kinds.map(([kind, count]) => make('i', { title: `${count} ${kind}`, style: `flex:${count};background:var(--${kind})` }))),
    make('span', { class: 'facts key' }, kinds.map(([kind, count]) => make('span', {}, make('i', { style: `background:var(--${kind})` }), `${count} ${kind}`))));
}

const matters = remark => remark.advice || remark.kind === 'not_vectorized';

function showSource() {
  const cell = (column, attributes, ...content) => make('span', { class: `share ${column.target === target ? 'current' : ''}`, ...attributes }, content);
  const facts = columns.map(({ kernel }) => ({
    lines: new Map(kernel.lines.map(it => [it.line, it])), most: largest(kernel.lines.map(it => it.share)),
  }));
  const own = facts[columns.findIndex(column => column.target === target)];
  const row = (at, pieces) => make('div', { class: `line ${own.lines.has(at) ? 'has-code' : ''}`, 'data-line': at },
    columns.map((column, index) => {
      const it = facts[index].lines.get(at);
      if (!it) return cell(column);
      const cycles = it.cycles == null ? '' : `, ${number(it.cycles)} cycles per work-item${it.per_iteration ? ' and iteration' : ''}`;
      return cell(column, { style: shade(it.share, facts[index].most), title: `${column.target.target}: ${it.instructions.length} instructions${cycles}` },
        it.share == null ? `${it.instructions.length}` : percent(it.share));
    }),
    make('span', { class: 'number' }, at || ''),
    make('span', { class: 'text', style: shade(own.lines.get(at)?.share, own.most) },
      make('span', { class: 'code' }, pieces.map(([text, kind]) => kind ? make('span', { class: kind }, text) : text)),
      kernel.remarks.filter(it => at && it.line === at && matters(it)).map(it => make('span', { class: 'tags' },
        /^\s*/.exec(pieces[0]?.[0] ?? '')[0], make('span', { class: 'tag', title: it.advice }, it.text)))));
  show('source', make('div', {},
    make('div', { class: 'line heading' }, columns.map(column => cell(column, { title: column.target.target }, column.target.target, make('br'), column.kernel.model ? 'of cycles' : 'instr'))),
    sourceLines.map((pieces, index) => row(index + 1, pieces)),
    row(0, [['(added by the compiler)', 'comment']])));
}

function showFindings() {
  const link = (text, go) => make('button', { class: 'link', click: go }, text);
  const section = (title, ...content) => content.flat().some(Boolean) && [make('h3', {}, title), content.flat()];
  const table = (titles, rows) => rows.length > 0 && make('table', {},
    make('tr', {}, titles.map(title => make('th', {}, title))), rows.map(row => make('tr', {}, row.map(cell => make('td', {}, cell)))));
  const alike = new Map();
  const shareOf = ({ line }) => kernel.lines.find(it => it.line === line)?.share ?? 0;
  for (const remark of kernel.remarks.filter(matters).sort((a, b) => shareOf(b) - shareOf(a))) {
    const key = remark.text + remark.advice;
    alike.set(key, [...alike.get(key) ?? [], remark]);
  }
  const changes = changesOf({ target, kernel });
  show('findings',
    section('What to change', [...alike.values()].map(all => make('div', { class: 'remark' },
      all.map(it => it.line > 0 && link(`line ${it.line}`, () => chooseLine(it.line))), make('b', {}, all[0].text), make('p', {}, all[0].advice)))),
    section('Since the baseline', changes && (table(['figure', 'before', 'after', ''],
      changes.map(it => [words(it.figure).replace('.', ': '), number(it.before), number(it.after), change(it)])) || 'Nothing has changed.')),
    section('Loops', table(['', 'iterations', 'cycles each', 'share', 'limited by'], kernel.loops.filter(it => it.line).map(it => [
      link(`line ${it.line}`, () => { chooseLine(it.line); goToBlock(it.block); }), it.iterations == null ? 'unknown' : number(it.iterations),
      number(it.cycles_per_iteration), percent(it.share), describeLimit(it.limit) ?? '–']))),
    section('Warnings', target.log && make('pre', {}, target.log)),
    section('Notes', [kernel.model && target.family === 'cpu' && `Cycles come from LLVM's model of ${kernel.model}, with all data in the nearest cache.`, ...kernel.notes]
      .map(note => note && make('p', { class: 'faint' }, note))));
}

function showAssembly() {
  const { blocks, instructions } = kernel;
  const byLabel = new Map(blocks.map((block, index) => [block.label, index]));
  const most = largest(instructions.map(it => it.share)), mostLive = largest(instructions.map(it => it.live?.vector));
  const operand = word => byLabel.has(word) ? make('button', { class: 'link', 'data-target': byLabel.get(word) }, word) : word;
  const row = index => {
    const { text, line, kind, latency, live, share } = instructions[index], [mnemonic, ...rest] = text.split(' ');
    return make('div', { class: 'instruction', 'data-index': index, 'data-line': line },
      make('span', {}, line || ''),
      make('span', { title: text }, make('b', { style: `color:var(--${kind})` }, mnemonic), kind === 'branch' ? rest.flatMap(word => [operand(word), ' ']) : rest.join(' ')),
      make('span', {}, latency),
      make('span', { class: 'live', style: live && `--fill:${100 * live.vector / (mostLive || 1)}%`, title: live && `${live.vector} vector and ${live.scalar} scalar registers` }, live?.vector),
      make('span', { class: 'share', style: shade(share, Math.max(most, 0.02)) }, share >= 0.0005 && percent(share)));
  };
  blockOf = blocks.flatMap((block, index) => Array(block.end - block.start).fill(index));
  show('assembly', blocks.map((block, index) => {
    const loop = kernel.loops.find(it => it.block === index), count = block.end - block.start;
    const about = [
      block.function !== blocks[index - 1]?.function && block.function,
      loop && (loop.line ? `loop of line ${loop.line}` : 'loop made by the compiler'),
      loop?.cycles_per_iteration != null && `${number(loop.cycles_per_iteration)} cycles an iteration`,
      block.share >= 0.0005 && `${percent(block.share)} in this block`,
    ];
    return make('div', { class: `block ${block.share === 0 ? 'cold' : ''}`, style: `height:${ROW * (count + 1)}px` },
      make('div', { class: 'label' }, `${block.label}:`, make('small', {}, about.filter(Boolean).join(' · '))),
      Array.from({ length: count }, (_, offset) => row(block.start + offset)));
  }));
}

// Every block has a row for its label.
const topOf = index => ROW * (index + blockOf[index] + 1);

function instructionAt(top) {
  const index = blockOf.findIndex((_, index) => topOf(index) >= top);
  return index < 0 ? blockOf.length : index;
}

function showWindow() {
  const { scrollTop, clientHeight } = $('assembly');
  const [first, end] = [scrollTop, scrollTop + clientHeight].map(instructionAt);
  if ($('window')) fill($('window'), { x: first, width: end - first }, []);
}

function revealNode(block) {
  const [node, pane] = [nodes[block], $('graph')].map(it => it?.getBoundingClientRect());
  if (!node) return;
  reveal($('graph'), node.top - pane.top + $('graph').scrollTop, true);
  $('graph').scrollLeft += node.left + node.width / 2 - pane.left - pane.width / 2;
}

function showGraph() {
  nodes = drawGraph(kernel, $('all-blocks').checked, goToBlock);
}

function goToInstruction(index) {
  reveal($('assembly'), topOf(index));
  revealNode(blockOf[index]);
}

function goToBlock(index) {
  $('assembly').scrollTop = ROW * (kernel.blocks[index].start + index);
  revealNode(index);
}

const instructionsOfLine = () => kernel.lines.find(it => it.line === line)?.instructions ?? [];

function markLine(chosen) {
  line = chosen;
  for (const element of document.querySelectorAll('.chosen')) element.classList.remove('chosen');
  for (const element of document.querySelectorAll(`[data-line="${line}"]`)) element.classList.add('chosen');
  const own = instructionsOfLine();
  for (const index of own) nodes[blockOf[index]]?.classList.add('chosen');
  $('marks')?.setAttribute('d', own.map(index => `M${index} 57h1v5h-1z`).join(''));
  const said = kernel.remarks.filter(it => line && it.line === line).map(it => it.text);
  $('selection').textContent = $('selection').title = [`${line ? `line ${line}` : 'no line'}: ${own.length} instructions`, ...said].join(' · ');
  $('previous').disabled = $('next').disabled = own.length < 2;
  const row = $('source').querySelector('.chosen');
  if (row) reveal($('source'), row.offsetTop, true);
}

// Shows the line's code in the block where it costs most.
function chooseLine(chosen) {
  markLine(chosen);
  const own = instructionsOfLine(), cost = new Map();
  for (const index of own) cost.set(blockOf[index], (cost.get(blockOf[index]) ?? 0) + (kernel.instructions[index].share ?? 1));
  const most = largest([...cost.values()]);
  if (own.length) goToInstruction(own.find(index => cost.get(blockOf[index]) === most));
}

function stepAssembly(direction) {
  const { scrollTop, clientHeight } = $('assembly'), own = instructionsOfLine();
  goToInstruction(direction > 0
    ? own.find(index => topOf(index) >= scrollTop + clientHeight) ?? own[0]
    : own.findLast(index => topOf(index) < scrollTop) ?? own.at(-1));
}

function showTarget(column) {
  ({ target, kernel } = column);
  show('targets', columns.map(card));
  showSource();
  showFindings();
  showAssembly();
  showGraph();
  drawRegisters(kernel, goToInstruction);
  $('hottest').disabled = !kernel.model;
  const own = kernel.lines.filter(it => it.line), cost = it => it.share ?? it.instructions.length;
  chooseLine(own.some(it => it.line === line) ? line : own.sort((a, b) => cost(b) - cost(a))[0]?.line ?? 0);
  showWindow();
}

function showKernel(name) {
  columns = report.targets.flatMap(target => target.kernels.filter(it => it.name === name).map(kernel => ({ target, kernel })));
  line = 0;
  showTarget(columns.find(column => column.target === target) ?? columns[0]);
}

const dataOf = (event, name) => {
  const value = event.target.closest(`[data-${name}]`)?.dataset[name];
  return value === undefined ? undefined : Number(value);
};

fill($('source'), {
  click: event => { if (event.target.closest('.has-code')) chooseLine(dataOf(event, 'line')); },
  keydown: event => {
    const lines = kernel.lines.map(it => it.line);
    if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return;
    event.preventDefault();
    chooseLine((event.key === 'ArrowDown' ? lines.find(it => it > line) : lines.findLast(it => it && it < line)) ?? line);
  },
}, []);
fill($('assembly'), {
  scroll: showWindow,
  click: event => {
    if (dataOf(event, 'target') !== undefined) goToBlock(dataOf(event, 'target'));
    else if (dataOf(event, 'line') !== undefined) markLine(dataOf(event, 'line'));
  },
  mouseover: event => {
    $('source').querySelector('.hovered')?.classList.remove('hovered');
    $('source').querySelector(`[data-line="${dataOf(event, 'line')}"]`)?.classList.add('hovered');
  },
}, []);
$('previous').onclick = () => stepAssembly(-1);
$('next').onclick = () => stepAssembly(1);
$('hottest').onclick = () => {
  const most = largest(kernel.blocks.map(block => block.share));
  goToBlock(kernel.blocks.findIndex(block => block.share === most));
};
$('all-blocks').onchange = () => { showGraph(); chooseLine(line); };
$('kernels').onchange = event => showKernel(event.target.value);

const names = [...new Set(report.targets.flatMap(target => target.kernels.map(it => it.name)))];
document.title = `${report.file} · Cleat`;
show('file', report.file);
show('options', report.options);
show('kernels', names.map(name => make('option', {}, name)));
if (names.length) showKernel(names[0]);
else show('source', 'The program has no kernel.');
