/** A token, or a function that gives a fresh one whenever the server refuses the last. */
export type Token = string | (() => string | Promise<string>)

/** Where the server is, and who is calling. */
export interface Connection {
  /** The server's base address, such as `https://yfork.example.com`. `ws:` and `wss:` work too. */
  url: string
  token: Token
}

export interface YjsId {
  client: number
  clock: number
}

export interface Suggestion {
  id: string
  kind: 'update' | 'add' | 'delete' | 'move'
  status: 'writing' | 'pending' | 'stale' | 'accepted' | 'rejected'
  /** The block that it targets or is anchored to. */
  block: string
  /** That block's element in the shared document. */
  item?: YjsId | null
  /** The block's HTML as the model read it. */
  before?: string | null
  /** The proposed HTML. */
  after?: string | null
  /** Why it is stale. */
  reason?: string | null
  /** When stale, the block's HTML today: empty if the block is gone. */
  current?: string | null
}

export interface Run {
  /** Counts the fork's runs. */
  number: number
  outcome?: 'done' | 'stopped' | 'refused' | 'truncated' | 'step_limit' | 'failed' | null
  prompt?: string | null
  reply?: string | null
  error?: { code: string; message: string } | null
}

/** One private draft. */
export interface Fork {
  id: string
  doc: string
  owner: string
  title?: string | null
  /** The agent that wrote it for its owner. */
  agent?: string | null
  status: 'open' | 'thinking' | 'writing' | 'reviewing' | 'error' | 'closed'
  run?: Run | null
  suggestions: Suggestion[]
}

export type Preset = 'spelling' | 'improve' | 'shorten' | 'lengthen' | 'translate' | 'summarise' | 'continue'

/** What to ask for. A string is a prompt. */
export type Request = string | { prompt: string } | { preset: Preset; language?: string } | { builtin: 'spelling' }

/** What the server's assistant offers this user. */
export interface Capabilities {
  model: string | null
  presets: Preset[]
}

export const isRunning = (fork: Fork): boolean => fork.status === 'thinking' || fork.status === 'writing'

/** The suggestions that nobody has accepted or rejected yet. */
export const unsettled = (fork: Fork): Suggestion[] =>
  fork.suggestions.filter(({ status }) => status !== 'accepted' && status !== 'rejected')
