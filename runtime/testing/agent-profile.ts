import type { AgentOptions } from '../index.js';
import type { ScriptedToolCall } from './model/index.js';

/** What points a CLI at the scripted model and stops its other traffic. */
export type OfflineSettings = Pick<AgentOptions, 'auth' | 'model' | 'providerOptions'> & {
  env: Record<string, string>;
};

/** What a test must know of one kind of agent that its adapter does not say. */
export interface AgentProfile {
  /** Writes whatever the CLI needs under `home`, and returns its options. A key in them is made up. */
  offline(modelUrl: string, home: string): OfflineSettings;
  /** Options that make the CLI give up on a failing model soon, where `offline` has not already. */
  fewRetries?: Pick<AgentOptions, 'env' | 'providerOptions'>;
  /** The model's calls of the agent's own tools, for a script. Paths are absolute. */
  tools: {
    read(path: string): ScriptedToolCall;
    /** Creates a file. `content` ends in a newline. */
    write(path: string, content: string): ScriptedToolCall;
    command(command: string): ScriptedToolCall;
    /** Needed if the adapter declares `questions`. */
    question?(text: string, options: string[]): ScriptedToolCall;
  };
  /** Set if the agent's file tools refuse `.git` and all outside the workspace by themselves, in every mode. */
  refusesOtherPaths?: boolean;
  /** Values of the `model` option: a second model that works, and one that the service does not know. */
  models: { other: string; unknown: string };
  /** The name of the file in which a repository instructs this agent. */
  instructionsFile: string;
  /** A repository's files, by relative path, that try to allow everything and to run `hookCommand`. */
  hostileRepository(hookCommand: string): Record<string, string>;
  /** Writes user settings that try to allow everything and trust `cwd`, after `offline`. Returns their paths. */
  permissiveUser(home: string, cwd: string): string[];
  /** Deletes the conversations that the CLI has saved under `home`. */
  forget(home: string): void;
}
