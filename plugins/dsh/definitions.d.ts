// `ostler setup dsh` writes `definitions.js` from `hosts/dsh.rs` in ostler's core, where the tools and the
// sentences for a model are defined.

export interface Definition {
  name: string;
  description: string;
  parameters: { name: string; schema: object; is_required: boolean }[];
}

export type Phrase =
  | 'REMARK'
  | 'UNKNOWN_ARGUMENT'
  | 'NO_OUTPUT'
  | 'EXIT_CODE'
  | 'KILLED'
  | 'MOVED'
  | 'IS_JOB'
  | 'WILL_WAKE'
  | 'WILL_NOT_WAKE'
  | 'NOT_A_JOB'
  | 'NOT_KEPT'
  | 'OUTPUT_ENDS'
  | 'LEFT_OUT'
  | 'LEFT_OUT_IN'
  | 'UNREADABLE'
  | 'EMPTY_COMMAND'
  | 'NO_FOLDER'
  | 'DID_NOT_START'
  | 'SHELL_ADVICE'
  | 'WIDER_SANDBOX'
  | 'JUSTIFICATION'
  | 'NO_SANDBOX'
  | 'SANDBOX_FAILED';

export const LEASE_TOOLS: Definition[];
export const RESOURCE_GUARD: Definition;
export const RUN_COMMAND: Definition;
export const PHRASES: Record<Phrase, string>;
export const LEASE_ID: { alphabet: string; length: number };
export const DEFAULTS: Record<'jobTtlMinutes' | 'tabTtlMinutes' | 'keepClosedHours' | 'waitMsBeforeAsync', number>;
