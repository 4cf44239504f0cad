// Compiled, never run. An option that is `undefined` counts as left out, so `exactOptionalPropertyTypes` must allow it.
import type * as reins from 'agent-reins';
import type { AskActorInput, TurnActorOptions, WorkflowOptions } from 'agent-reins/actors';
import type { Caller, HandlerOptions, ListenOptions } from 'agent-reins/http';
import type { InspectorOptions } from 'agent-reins/inspect';
import type { PostgresOptions } from 'agent-reins/postgres';
import type { WorkerOptions } from 'agent-reins/temporal';
import type { OfflineSetup } from 'agent-reins/testing';

/** The names of the optional fields that refuse `undefined`. */
type Refusing<Options> = Options extends object
  ? {
      [Name in keyof Options]-?: object extends Pick<Options, Name>
        ? Record<Name, undefined> extends Pick<Options, Name>
          ? never
          : Name
        : never;
    }[keyof Options]
  : never;

declare const refusing: Refusing<
  | reins.AgentChanges
  | reins.ExecutorOptions
  | reins.HarnessOptions
  | reins.Limits
  | reins.McpServerOptions
  | reins.PromptPart
  | reins.RequestFilter
  | reins.Response
  | reins.Retention
  | reins.RunOptions
  | reins.RuntimeOptions
  | reins.SessionFilter
  | reins.SessionOptions
  | reins.SessionOptions['timeouts']
  | reins.SkillOption
  | reins.StreamOptions
  | reins.Tool
  | reins.TurnOptions
  | reins.WorkspaceOptions
  | reins.AskOptions
  | reins.WorkflowFilter
  | AskActorInput
  | TurnActorOptions
  | WorkflowOptions
  | Caller
  | HandlerOptions
  | InspectorOptions
  | ListenOptions
  | OfflineSetup
  | PostgresOptions
  | WorkerOptions
>;
export const none: never = refusing;
