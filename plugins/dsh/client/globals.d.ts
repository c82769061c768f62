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
  /** A GET, or a POST if there is a body. Rejects with the route's error. */
  fetchJson(path: string, body?: object): Promise<any>;
  /** Fetches again and again while the page is visible. */
  usePolled(
    path: string,
    intervalAfter: (data: any) => number,
  ): { data?: any; error?: string; refresh(): void };
  addStyle(css: string): void;
  formatBytes(bytes: number): string;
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
