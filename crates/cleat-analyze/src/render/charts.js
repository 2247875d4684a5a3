
// The control-flow graph, in layers. Every edge leads down, except those that close a loop.

const NODE = { width: 74, height: 32, gapX: 10, gapY: 20, lane: 7 };

function layersOf(blocks, isShown) {
  const [order, seen] = [[], new Set()];
  blocks.forEach((_, root) => {
    if (seen.has(root) || !isShown(root)) return;
    const [finished, stack] = [[], [[root, 0]]];
    seen.add(root);
    while (stack.length) {
      const top = stack.at(-1), next = blocks[top[0]].successors[top[1]++];
      if (next === undefined) finished.push(stack.pop()[0]);
      else if (!seen.has(next)) { seen.add(next); stack.push([next, 0]); }
    }
    order.push(finished.reverse());
  });
  const [layers, layerOf] = [[], []];
  for (const part of order) {
    const position = new Map(part.map((block, index) => [block, index]));
    layerOf[part[0]] = layers.length;
    for (const block of part) {
      (layers[layerOf[block]] ??= []).push(block);
      for (const next of blocks[block].successors.filter(next => position.get(next) > position.get(block))) {
        layerOf[next] = Math.max(layerOf[next] ?? 0, layerOf[block] + 1);
      }
    }
  }
  return { layers, layerOf };
}

// An edge that passes other layers takes a lane beside them. Short edges get the inner lanes.
function assignLanes(edges) {
  const lanes = [];
  for (const edge of edges.sort((a, b) => (a.high - a.low) - (b.high - b.low))) {
    const isFree = lane => lane.every(other => other.to === edge.to || other.high < edge.low || other.low > edge.high);
    edge.lane = lanes.findIndex(isFree);
    if (edge.lane < 0) edge.lane = lanes.push([]) - 1;
    lanes[edge.lane].push(edge);
  }
  return lanes.length;
}

// A path through points that share an x or a y with the next, with rounded corners.
function rounded(points) {
  const toward = (from, to) => from.map((value, axis) => value + Math.max(-4, Math.min(4, (to[axis] - value) / 2)));
  const corner = (point, index) => `L${toward(point, points[index])}Q${point} ${toward(point, points[index + 2])}`;
  return `M${points[0]}${points.slice(1, -1).map(corner).join('')}L${points.at(-1)}`;
}

// The blocks that cost something, and those on the way to them that have nothing to cost.
function blocksThatRun(blocks) {
  const runs = blocks.map(block => block.share !== 0);
  const leadsOn = block => block.end - block.start < 2 && block.successors.some(next => runs[next]);
  for (const [index, block] of blocks.entries()) {
    if (runs[index]) block.successors.forEach(next => runs[next] ||= leadsOn(blocks[next]));
  }
  return runs;
}

// Gives each block's node, if it is shown.
function drawGraph(kernel, showsAll, choose) {
  const runs = blocksThatRun(kernel.blocks), isShown = block => showsAll || runs[block];
  const blocks = kernel.blocks.map((block, index) => ({ ...block, successors: block.successors.filter(next => isShown(index) && isShown(next)) }));
  const { layers, layerOf } = layersOf(blocks, isShown);
  const edges = blocks.flatMap((block, from) => block.successors.map(to => {
    const [a, b] = [layerOf[from], layerOf[to]];
    return { from, to, isBack: b <= a, low: b <= a ? b : a + 1, high: b <= a ? a : b - 1 };
  }));
  const left = NODE.lane * (assignLanes(edges.filter(edge => edge.isBack)) + 2);
  const right = NODE.lane * (assignLanes(edges.filter(edge => !edge.isBack && edge.high >= edge.low)) + 2);
  const pitch = NODE.width + NODE.gapX, body = largest(layers.map(layer => layer.length)) * pitch;
  const places = [];
  layers.forEach((layer, row) => {
    const parent = block => places[edges.find(edge => edge.to === block && !edge.isBack)?.from]?.x ?? 0;
    if (layer.length > 1) layer.sort((a, b) => parent(a) - parent(b));
    layer.forEach((block, column) => places[block] = {
      x: left + body / 2 + (column - (layer.length - 1) / 2) * pitch,
      y: NODE.gapY + row * (NODE.height + NODE.gapY),
    });
  });

  const isCold = block => !runs[block];
  const paths = edges.map(({ from, to, isBack, lane }) => {
    const offset = lane === undefined ? 0 : isBack ? -18 : 18;
    const start = [places[from].x + offset, places[from].y + NODE.height], end = [places[to].x + offset, places[to].y];
    const [below, above] = [start[1] + 6, end[1] - 10];
    const side = isBack ? left - NODE.lane * (lane + 0.5) : left + body + NODE.lane * (lane + 0.5);
    const d = lane === undefined
      ? `M${start}C${start[0]},${above} ${end[0]},${below} ${end}`
      : rounded([start, [start[0], below], [side, below], [side, above], [end[0], above], end]);
    return draw('path', { d, class: `edge ${isBack ? 'back' : ''} ${isCold(from) || isCold(to) ? 'cold' : ''}` });
  });
  const most = largest(blocks.map(block => block.share));
  const nodes = blocks.map((block, index) => !isShown(index) ? null : draw('g', {
    class: `node ${isCold(index) ? 'cold' : ''}`, style: shade(block.share, most), 'data-block': index,
    transform: `translate(${places[index].x} ${places[index].y})`, click: () => choose(index),
  },
    draw('title', {}, `${block.label} in ${block.function}`),
    draw('rect', { x: -NODE.width / 2, width: NODE.width, height: NODE.height, rx: 5 }),
    draw('text', { y: 13 }, shortLabel(block), block.share >= 0.005 && ` · ${Math.round(100 * block.share)}%`),
    draw('text', { y: 26 }, `${block.end - block.start} instr`)));
  const arrow = draw('marker', { id: 'arrow', viewBox: '0 0 6 6', refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, markerUnits: 'userSpaceOnUse', orient: 'auto' },
    draw('path', { d: 'M0 0L6 3L0 6z' }));
  const [width, height] = [left + body + right, NODE.gapY + layers.length * (NODE.height + NODE.gapY)];
  show('graph', draw('svg', { viewBox: `0 0 ${width} ${height}`, style: `width:clamp(${0.7 * width}px, 96%, ${width}px)` }, arrow, paths, nodes));
  return nodes;
}

// Live registers along the code, over the blocks' shares. It is a map of the assembly too.
function drawRegisters(kernel, go) {
  const { instructions, blocks } = kernel, count = instructions.length;
  if (!instructions[0]?.live) return show('registers');
  const peak = kind => largest(instructions.map(instruction => instruction.live[kind]));
  const scale = 50 / Math.max(peak('vector'), peak('scalar'), 1);
  const steps = kind => instructions.map(({ live }, index) => `V${(54 - scale * live[kind]).toFixed(1)}H${index + 1}`).join('');
  const most = largest(blocks.map(block => block.share));
  const heat = blocks.filter(block => block.share > 0).map(block => draw('rect', {
    x: block.start, width: block.end - block.start, height: 54, style: `${shade(block.share, most)};fill:rgb(var(--heat) / calc(var(--shade) * .45))`,
  }));
  const point = event => {
    const box = event.currentTarget.getBoundingClientRect();
    if (event.buttons) go(Math.max(0, Math.min(count - 1, Math.floor(count * (event.clientX - box.left) / box.width))));
  };
  const key = kind => make('span', {}, make('i', { style: `background:var(--${kind})` }), `${kind}, at most ${peak(kind)}`);
  show('registers',
    make('div', { class: 'facts key' }, make('b', {}, 'Live registers'), key('vector'), key('scalar')),
    draw('svg', { viewBox: `0 0 ${count} 62`, preserveAspectRatio: 'none', pointerdown: point, pointermove: point }, heat,
      draw('path', { class: 'vector', d: `M0 54${steps('vector')}V54` }),
      draw('path', { class: 'scalar', d: `M0 54${steps('scalar')}` }),
      draw('path', { class: 'marks', id: 'marks' }),
      draw('rect', { class: 'window', id: 'window', height: 54 })));
}
