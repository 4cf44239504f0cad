// `npm run bench -- [NAME...] [--rounds N]`. Prints a Markdown table, and marks each target that is missed.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { measures } from './measures.js';
import { openRig } from './rig.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '5' } },
});
const names = Object.keys(measures);
const unknown = positionals.find((name) => !names.includes(name));
if (unknown) throw new Error(`There is no measure "${unknown}". Use: ${names.join(', ')}.`);
if (!/^[1-9]\d*$/.test(values.rounds)) throw new Error('--rounds takes a whole number.');

const figure = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 }).replaceAll(',', ' ');

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, medians of ${values.rounds} rounds\n`);
console.log('| Work; baseline | Reins | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |');
const rig = await openRig(Number(values.rounds));
try {
  for (const name of positionals.length > 0 ? positionals : names) {
    for await (const [work, { ours, theirs, ratio }, unit, { most, least }] of measures[name](rig)) {
      const [judged, judgedIn] = theirs === undefined ? [ours, ` ${unit}`] : [ratio, '×'];
      const bound = most ?? least;
      const missed = judged > most || judged < least ? ', **missed**' : '';
      const target =
        bound === undefined ? '' : `${most !== undefined ? '≤' : '≥'} ${figure(bound)}${judgedIn}${missed}`;
      const baseline = theirs === undefined ? ['', ''] : [`${figure(theirs)} ${unit}`, `${ratio.toFixed(2)}×`];
      console.log(`| ${[work, `${figure(ours)} ${unit}`, ...baseline, target].join(' | ')} |`);
    }
  }
} finally {
  await rig.close();
}
