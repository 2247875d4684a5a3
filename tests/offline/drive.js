// Uses the report as a reader would, and writes down what held.
{
  const all = selector => [...document.querySelectorAll(selector)];
  const one = selector => document.querySelector(selector);
  const click = element => element.dispatchEvent(new MouseEvent('click', { bubbles: true }));
  const isInView = (element, pane) => {
    const [own, around] = [element, one(pane)].map(it => it.getBoundingClientRect());
    return own.top >= around.top - 1 && own.top < around.bottom;
  };
  const data = JSON.parse(one('#report').textContent), [first, second] = data.targets[0].kernels;
  const seen = {};
  seen.sourceIsText = all('#source .code').slice(0, -1).map(it => it.textContent).join('\n') === data.source;
  seen.nothingRan = document.title === '<b>k.cl · Cleat' && one('h1').textContent === '<b>k.cl';
  seen.needsNoFile = all('img, link, iframe, [src], [href]').length === 0;
  seen.hasAllCode = all('#assembly .instruction').length === first.instructions.length;

  const hottest = first.lines.reduce((a, b) => a.share > b.share ? a : b);
  const tint = at => getComputedStyle(one(`#source [data-line="${at}"] .share`)).backgroundColor;
  seen.isShaded = tint(hottest.line) !== tint(1);

  const last = first.lines.at(-1);
  click(one(`#source [data-line="${last.line}"] .code`));
  const chosen = all('#assembly .chosen');
  seen.lineMarksItsCode = `${chosen.map(it => it.dataset.index)}` === `${last.instructions}`;
  seen.lineShowsItsCode = chosen.some(it => isInView(it, '#assembly'));
  click(one(`#assembly [data-index="${hottest.instructions[0]}"]`));
  seen.codeMarksItsLine = one('#source .chosen').dataset.line === `${hottest.line}`;

  const running = all('.node').length;
  click(one('#all-blocks'));
  const edges = first.blocks.flatMap(block => block.successors).length;
  seen.hasGraph = running > 3 && all('.node').length === first.blocks.length && all('.edge').length === edges && all('.edge.back').length > 0;
  click(one('.node[data-block="0"]'));
  seen.nodeShowsItsBlock = isInView(one('#assembly .block'), '#assembly');
  seen.hasLiveRegisters = one('#registers path.vector').getBBox().height > 0;

  click(all('.card')[1]);
  seen.changesTarget = one('#assembly').textContent.includes('bar.sync') && !one('#registers svg');
  one('#kernels').value = second.name;
  one('#kernels').dispatchEvent(new Event('change'));
  seen.changesKernel = one('#assembly').textContent.includes('sqrt');
  document.body.append(Object.assign(document.createElement('pre'), { id: 'seen', textContent: JSON.stringify(seen) }));
}
