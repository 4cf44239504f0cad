import type { ErrorInfo } from '../../../machines/contract/index.js';
import type { CallKey } from '../../../store/sealing/call-key.js';

// A call and its result are sealed on their way, since they may repeat a credential that only the owner knows to be one.

/** A call as it is stored, with its caller's public key. */
export interface SealedCall {
  from: string;
  sealed: string;
}

/** An owner's answer to a call. */
export type CallResult = { value: unknown } | { error: ErrorInfo };

/** The caller's half: what to store for the owner with the key `to`, and how to read its answer. */
export async function sealCall(
  key: CallKey,
  to: string,
  sessionId: string,
  call: unknown,
): Promise<{ body: SealedCall; openResult(sealed: string): Promise<CallResult> }> {
  const sealer = key.sealerWith(to);
  return {
    body: { from: key.publicKey, sealed: await sealer.seal(`call\n${sessionId}`, call) },
    openResult: (sealed) => sealer.unseal(`result\n${sessionId}`, sealed, sessionId) as Promise<CallResult>,
  };
}

/** The owner's half. It gives nothing for a call that was meant for an earlier owner, which may have done it. */
export async function openCall<Call>(
  key: CallKey,
  sessionId: string,
  { from, sealed }: SealedCall,
): Promise<{ call: Call; sealResult(result: CallResult): Promise<string> } | undefined> {
  const sealer = key.sealerWith(from);
  return sealer.unseal(`call\n${sessionId}`, sealed).then(
    (call) => ({ call: call as Call, sealResult: (result) => sealer.seal(`result\n${sessionId}`, result) }),
    () => undefined,
  );
}
