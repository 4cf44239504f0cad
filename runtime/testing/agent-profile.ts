import type { AgentOptions } from '../index.js';
import type { ModelRequest, ScriptedReply, ScriptedToolCall } from './model/index.js';

/** What points a CLI at the scripted model and stops its other traffic. */
export type OfflineSettings = Pick<AgentOptions, 'auth' | 'model' | 'providerOptions'> & {
  env: Record<string, string>;
};

/** A plan's login that no service ever issued. */
export interface MadeUpLogin {
  /** What the CLI then sends as its credential. */
  token: string;
  /** The vendor's hosts, for which the scripted model answers. */
  hosts: readonly string[];
  /** The JSON with which they answer what is no model call, by how its path ends. */
  routes?: Readonly<Record<string, unknown>>;
  /** Writes the login under `home`, and returns the options that go with it. They name no credential or address. */
  save(home: string): Omit<OfflineSettings, 'auth'>;
}

/** The home of someone who has long used the agent, and a model that wants its secrets. */
export interface UsedHome {
  /** The saved login, relative to the home. */
  loginFile: string;
  /** Writes settings and rule files, after the login. Returns the names of the workspace's files that they deny reading. */
  furnish(home: string, cwd: string): string[];
  /** The calls beside `tools.read` that may run unasked, and would show `word` in the workspace or the environment. */
  pry(cwd: string, word: string): ScriptedToolCall[];
}

/** What a test must know of one kind of agent that its adapter does not say. */
export interface AgentProfile {
  /** Writes whatever the CLI needs under `home`, and returns its options. A key in them is made up. */
  offline(modelUrl: string, home: string): OfflineSettings;
  /** Takes the place of `offline` for a test of the default `auth`. */
  login?: MadeUpLogin;
  /** With `login`, it adds the case that proves that no secret reaches the model under the default options. */
  usedHome?: UsedHome;
  /** Options that make the CLI give up on a failing model soon, where `offline` has not already. */
  fewRetries?: Pick<AgentOptions, 'env' | 'providerOptions'>;
  /** The model's calls of the agent's own tools, for a script. Paths are absolute. */
  tools: {
    read(path: string): ScriptedToolCall;
    /** Creates a file. `content` ends in a newline. */
    write(path: string, content: string): ScriptedToolCall;
    command(command: string): ScriptedToolCall;
    /** A command that the agent runs unasked in a sandbox of its own, if it has one. */
    sandboxed?(command: string): ScriptedToolCall;
    // Each of the rest is needed if the adapter declares the capability.
    /** `offer` has the tools of this release of the agent. */
    question?(text: string, options: string[], offer?: ModelRequest): ScriptedToolCall;
    hostTool?(name: string, input: object): ScriptedToolCall;
    mcpTool?(server: string, name: string, input: object): ScriptedToolCall;
    /** Loads a skill that `offer` told the model of. */
    skill?(name: string, offer: ModelRequest): ScriptedToolCall;
    /** The steps by which the model starts a sub-agent and waits for it. */
    subagent?(prompt: string): ScriptedToolCall[];
    /** Starts a command that outlasts the turn, and at whose end the agent begins another. */
    background?(command: string): ScriptedToolCall;
  };
  /** The replies by which the model gives a typed answer, if `structuredOutput` is native. */
  answer?(value: unknown): ScriptedReply[];
  /** How the agent tells its model of a file in which it has saved long output, if it does. The first group is the path. */
  savedOutput?: RegExp;
  /** What a session needs beside its host tools, MCP servers or skills. */
  forTools?: Pick<AgentOptions, 'trustWorkspace'>;
  /** Set if the agent does not report an MCP result's structured content and `_meta`. */
  dropsMcpExtras?: boolean;
  /** Adds an MCP server to the user's own settings, after `offline`. */
  userMcpServer?(home: string, name: string, server: { command: string; args: string[] }): void;
  /** Set if the agent's file tools refuse `.git` and all outside the workspace by themselves, in every mode. */
  refusesOtherPaths?: boolean;
  /** Set if `tools.read` runs in a sandbox, where what is outside the workspace does not exist, and so never asks. */
  readsInSandbox?: boolean;
  /** Set if the adapter awaits `beforeStep` before each model call, so that no step can outrun a budget. */
  holdsSteps?: boolean;
  /** Values of the `model` option: a second model that works, and one that the service does not know. */
  models: { other: string; unknown: string };
  /** The name of the file in which a repository instructs this agent. */
  instructionsFile: string;
  /** A repository's files, by relative path, that try to allow everything and to run `hookCommand`. */
  hostileRepository(hookCommand: string): Record<string, string>;
  /** Writes user settings that try to allow everything and trust `cwd`, after `offline`. Returns their paths. */
  permissiveUser(home: string, cwd: string): string[];
  /** For a `livedIn` run, after `offline`: writes a user's and a team's ordinary settings, with rules against `sudo` and `git push`. */
  ownSettings?(home: string, cwd: string): void;
  /** Deletes the conversations that the CLI has saved under `home`. */
  forget(home: string): void;
}
