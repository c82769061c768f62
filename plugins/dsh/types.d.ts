// The host's types, and the daemon's JSON.

import type {} from '@deepseek-ai/dsh-host-webserver';
import type {} from '@deepseek-ai/dsh-jobs';
import type {} from '@deepseek-ai/dsh-storage-domain';

export type { Context } from '@deepseek-ai/cordis';
export type { Agent } from '@deepseek-ai/dsh-agent';
export type { ToolExecution, ToolExecutionResult } from '@deepseek-ai/dsh-tools';

/** The values of a feature's `settings`, once the host has checked them. */
export type SettingsOf<T extends Record<string, (value: any) => unknown>> = {
  [Name in keyof T]: ReturnType<T[Name]>;
};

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
}
