import { claudeSdk } from '../peers/index.js';
import { cpu } from './support.js';

async function cost(load) {
  const before = cpu();
  await load();
  return { ms: (cpu() - before) / 1000 };
}

export const reins = () => cost(() => import('agent-reins'));
export const sdk = () => cost(claudeSdk);
