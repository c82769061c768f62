// The host's types, and the daemon's JSON.

import type {} from '@deepseek-ai/dsh-agent-presets';
import type {} from '@deepseek-ai/dsh-agent-presets/types';
import type {} from '@deepseek-ai/dsh-host-webserver';
import type {} from '@deepseek-ai/dsh-jobs';
import type {} from '@deepseek-ai/dsh-sandbox-policy';
import type {} from '@deepseek-ai/dsh-shell-env';
import type {} from '@deepseek-ai/dsh-storage-domain';
import type {} from '@deepseek-ai/dsh-subprocess';
import type {} from '@deepseek-ai/dsh-system-prompt';

export type { Context } from '@deepseek-ai/cordis';
export type { Agent } from '@deepseek-ai/dsh-agent';
export type { UserMessage } from '@deepseek-ai/dsh-session';
export type { ToolExecution, ToolExecutionResult } from '@deepseek-ai/dsh-tools';

/** The values of a feature's `settings`, once they are checked. */
export type SettingsOf<T extends Record<string, (value: never) => unknown>> = {
  [Name in keyof T]: ReturnType<T[Name]>;
};

/** Why a command is held back for memory. */
export interface Pacing {
  state: 'waiting' | 'suspended';
  reason: string;
  place: number;
}

export interface Lease {
  id: string;
  session: string;
  kind: string;
  label: string;
  policy: 'session' | 'pinned' | 'system';
  state: 'active' | 'closed' | 'failed';
  processes: { pid: number; name: string }[];
  ports: number[];
  memory_bytes: number;
  created_at: string;
  expires_at: string | null;
  closed_at: string | null;
  close_reason: string | null;
  closed_by: string | null;
  failure: string | null;
  reference: string | null;
  frozen: boolean;
  delay: string | null;
  explanation: string | null;
  pacing: Pacing | null;
  expires_if_idle: boolean;
  directory: string | null;
  project: string | null;
  branch: string | null;
  command: string | null;
  host: string | null;
  urls: string[];
  former_ports: number[];
  exit_code: number | null;
  signal_name: string | null;
  cpu_percent: number | null;
  quiet_ms: number | null;
  activity: string | null;
  waiting_for: string | null;
  stalled: boolean;
  lost_ports: { port: number; at: string }[];
}

/** A command's output since the last reading. */
export interface Reading {
  output: string;
  /** The output and ostler's notes on it, as the model gets them. */
  lines: string[];
  label?: string;
  /** Its command line, without credentials, and fit for a terminal. */
  command?: string | null;
  listening?: string | null;
}

/** What there is to say once the host's process for a command has ended. */
export interface Ending {
  /** Unless it simply exited. */
  why?: string | null;
  /** For the host's notice. */
  details: string[];
  /** A pinned command outlives its job. */
  is_running?: boolean;
  was_stopped?: boolean;
  /** False if somebody ended it on purpose. */
  is_news?: boolean;
}

export interface Stats {
  grade: string;
  /** What `resource_guard` answers, of which the pill reads these. */
  guard: Record<'totalMb' | 'availPhysMb' | 'delayedCalls' | 'deniedCalls', number>;
  cpu_percent: number | null;
  tree: { memory_bytes: number; cpu_percent: number | null; process_count: number };
}
