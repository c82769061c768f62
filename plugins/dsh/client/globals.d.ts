// What the scripts in the host's page can use.

type Translate = (key: string, values?: Record<string, string | number>) => string;

interface PageContext {
  effect(start: () => () => void): void;
  locale: {
    register(namespace: string, texts: Record<'en' | 'zh', Record<string, string>>): () => void;
    bind(namespace: string): Translate;
  };
  slots: {
    inject(slot: string, register: () => unknown): void;
    register(
      options: { name: string; id: string; order: number; locale?: string; label?: () => string },
      component: import('react').FunctionComponent<any>,
    ): unknown;
  };
}

/** What client.js gives to each part. */
interface Kit {
  ctx: PageContext;
  React: typeof import('react');
  /** The host's own components, such as Button and Modal. */
  ui: Record<string, import('react').FunctionComponent<any>>;
  /** A GET, or a POST if there is a body. Rejects with the route's error and its `code`. */
  fetchJson(path: string, body?: object): Promise<any>;
  /** Fetches again and again while the page is visible. */
  usePolled(path: string, intervalAfter: (data: any) => number): Polled & { refresh(): void };
  addStyle(css: string): void;
  formatBytes(bytes: number): string;
  panel: PanelParts;
}

interface Polled {
  /** The last good answer. */
  data?: any;
  error?: string;
  /** A later request has failed, or is overdue. */
  isStale: boolean;
}

type Lease = import('../types.js').Lease;
type Action = 'start' | 'freeze' | 'thaw' | 'pin' | 'unpin' | 'close';

/** What became of the last action on a lease. */
interface Note {
  kind: 'pending' | 'warning' | 'refused' | 'unanswered';
  action: Action;
  /** In ostler's own words. */
  why?: string;
  /** The lease's standing that it is about. */
  standing: string;
  /** It only waits for the list that shows the change. */
  isDone?: boolean;
}

/** The leases of each table, in the order of their rows. */
interface Layout {
  current: Lease[];
  closed: Lease[];
}

/** Where the pointer or the keyboard's focus is. */
type Attention = 'away' | 'current' | 'closed';

interface RowProps {
  lease: Lease;
  conversation: string;
  /** Its project is not in a heading above it. */
  namesProject: boolean;
  isStale: boolean;
  isCovered: boolean;
  note: Note | undefined;
  onAction(action: Action, button: HTMLElement): void;
}

/** What the panel's scripts give each other. None may use another's before the first render. */
interface PanelParts {
  API: string;
  words: {
    t: Translate;
    printable(text: string): string;
    nameIn(group: string, value: string): string;
    duration(ms: number): string;
    since(time: string): string;
    project(lease: Lease): string;
    outcome(lease: Lease): string;
    timeLeft(lease: Lease): string;
  };
  arrange(leases: Lease[], shown: Layout, attention: Attention): Layout;
  standingOf(lease: Lease): string;
  useSettling(look: () => string): boolean;
  useActions(sessionId: string, leases: Lease[] | undefined, refresh: () => void): {
    noteOn(lease: Lease): Note | undefined;
    begin(action: Action, lease: Lease, button: HTMLElement): void;
    /** The question that is open, if one is. */
    question: { action: Action; lease: Lease; button: HTMLElement; answer(isYes: boolean): void } | undefined;
    isRecent(): boolean;
  };
  Confirmation: import('react').FunctionComponent<{
    question: NonNullable<ReturnType<PanelParts['useActions']>['question']>;
    conversation: string;
  }>;
  Row: import('react').FunctionComponent<RowProps>;
  Details: import('react').FunctionComponent<Pick<RowProps, 'lease' | 'conversation' | 'note' | 'isStale'>>;
}

declare const parts: ((kit: Kit) => void)[];

interface Window {
  __ModuleLoader__: {
    load(module: {
      id: string;
      factory(hostModule: (name: string) => any): { inject: string[]; apply(ctx: PageContext): void };
    }): void;
  };
}
