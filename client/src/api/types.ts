import type * as wire from './wire.ts'

export type { Change, Fork, ItemId, Person, Reviewers, Run, Suggestion } from './wire.ts'

export type Comment = wire.Fork['comments'][number]

/** A token, or a function that gives a fresh one whenever the server refuses the last. */
export type Token = string | (() => string | Promise<string>)

/** Where the server is, and who is calling. */
export interface Connection {
  /** The server's base address, such as `https://yfork.example.com`. `ws:` and `wss:` work too. */
  url: string
  token: Token
}

export type Preset = 'spelling' | 'improve' | 'shorten' | 'lengthen' | 'translate' | 'summarise' | 'continue' | 'review'

/** What the server's assistant offers this user. */
export type Capabilities = Omit<Required<wire.Capabilities>, 'presets'> & { presets: Preset[] }

export const isRunning = (fork: wire.Fork): boolean => fork.status === 'thinking' || fork.status === 'writing'

export const isShared = ({ reviewers }: wire.Fork): boolean => reviewers.writers || reviewers.users.length > 0

/** Whether nobody has accepted or rejected a suggestion or a change yet. */
export const isUnsettled = ({ status }: wire.Suggestion | wire.Change): boolean =>
  status !== 'accepted' && status !== 'rejected'

export const unsettled = (fork: wire.Fork): wire.Suggestion[] => fork.suggestions.filter(isUnsettled)
