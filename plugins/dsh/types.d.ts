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
  explanation: string | null;
  pacing: Pacing | null;
}

/** What `ostler wait` and `ostler notices` both say of a command. */
export interface Summary {
  id: string;
  label: string;
  status: 'running' | 'finished' | 'lost';
  exit_code: number | null;
  signal: number | null;
  stopped_by: string | null;
  explanation: string | null;
  duration_ms: number;
  peak_memory_bytes: number;
  pacing: Pacing | null;
}

export interface Result extends Summary {
  output: string;
  next_offset: number;
  ports: number[];
  notes: string[];
}

export interface Notice extends Summary {
  tail: string;
}

export interface Stats {
  grade: string;
  raw_grade: string;
  summary: string;
  total_bytes: number;
  available_bytes: number;
  commit_available_bytes: number | null;
  denied_calls: number;
  delayed_calls: number;
  samples: number;
  frozen_pids: number[];
  cpu_percent: number | null;
  tree: { memory_bytes: number; cpu_percent: number | null; process_count: number };
}
