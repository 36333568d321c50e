import type * as wire from './wire.ts'

/** A token, or a function that gives a fresh one whenever the server refuses the last. */
export type Token = string | (() => string | Promise<string>)

/** Where the server is, and who is calling. */
export interface Connection {
  /** The server's base address, such as `https://yfork.example.com`. `ws:` and `wss:` work too. */
  url: string
  token: Token
}

export type { Fork, ItemId, Run, Suggestion } from './wire.ts'

export type Preset = 'spelling' | 'improve' | 'shorten' | 'lengthen' | 'translate' | 'summarise' | 'continue'

/** What to ask for. A string is a prompt. */
export type Request = string | { prompt: string } | { preset: Preset; language?: string } | { builtin: 'spelling' }

/** What the server's assistant offers this user. */
export type Capabilities = Omit<Required<wire.Capabilities>, 'presets'> & { presets: Preset[] }

export const isRunning = (fork: wire.Fork): boolean => fork.status === 'thinking' || fork.status === 'writing'

/** The suggestions that nobody has accepted or rejected yet. */
export const unsettled = (fork: wire.Fork): wire.Suggestion[] =>
  fork.suggestions.filter(({ status }) => status !== 'accepted' && status !== 'rejected')
