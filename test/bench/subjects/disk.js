import { bytesInUse, readTurn, runtimeIn } from './support.js';

/** For each prompt, how much the store and the transcript grow. */
export async function reins({ folder, options, prompts }) {
  const runtime = await runtimeIn(folder);
  const onRequest = () => ({ type: 'approve' });
  const session = await runtime.startSession({ ...options, storeConversation: false, onRequest });
  const sizes = async () => [await bytesInUse(folder), Buffer.byteLength(JSON.stringify(await session.transcript()))];
  const figures = [];
  for (const prompt of prompts) {
    const before = await sizes();
    await readTurn(session, prompt);
    const [bytes, transcript] = (await sizes()).map((size, index) => size - before[index]);
    figures.push({ bytes, transcript });
  }
  await runtime.close();
  return figures;
}
