import { type RefObject, useCallback, useEffect, useRef, useState, useSyncExternalStore } from 'react'
import { Doc } from 'yjs'
import { watchDrafts } from './api/drafts.ts'
import type { Connection, Fork, Token } from './api/types.ts'
import { type Assistant, type AssistantOptions, createAssistant } from './review/assistant.ts'
import { type AssistantState, CLOSED } from './review/state.ts'
import { mountPanel, type Panel, type PanelOptions } from './ui/index.ts'

interface Events {
  on(event: never, listener: () => void): unknown
  off(event: never, listener: () => void): unknown
}

/** A y-websocket or Hocuspocus provider. */
export interface SyncProvider extends Events {
  synced: boolean
  awareness: (Events & { clientID: number; getStates(): Map<number, unknown> }) | null
  destroy(): void
}

const NO_FORKS: readonly Fork[] = []
const subscribeToNothing = () => (): void => {}

/**
 * Makes something in an effect, and destroys it when `keys` change. It is null until then, and never one that was made
 * for other keys, so no render pairs a new document's name with the last one's content.
 */
function useOwned<T extends { destroy(): void }>(make: () => T | null, keys: readonly unknown[]): T | null {
  const [owned, setOwned] = useState<{ value: T | null; keys: readonly unknown[] }>()
  useEffect(() => {
    let [value, isWanted]: [T | null, boolean] = [null, true]
    // StrictMode ends each effect at once and runs it again. A Hocuspocus provider that was made for the first run
    // would leave a goodbye in its socket's queue, which then closes the second's document.
    queueMicrotask(() => isWanted && setOwned({ value: (value = make()), keys }))
    return () => {
      isWanted = false
      setOwned(undefined)
      value?.destroy()
    }
  }, keys)
  return owned?.keys.every((key, index) => Object.is(key, keys[index])) ? owned.value : null
}

/** Lets a callback that is written inline change with each render, with no new connection. */
function useLatest<T>(value: T): RefObject<T> {
  const latest = useRef(value)
  useEffect(() => void (latest.current = value))
  return latest
}

/** The token to use, and a key that changes with it. A new string may be another user's, so it starts afresh. */
function useToken(token: Token): [token: Token, key: unknown] {
  const latest = useLatest(token)
  if (typeof token === 'string') return [token, token]
  return [() => (typeof latest.current === 'string' ? latest.current : latest.current()), null]
}

function listen(source: Events | null | undefined, events: string[], listener: () => void): () => void {
  for (const event of events) source?.on(event as never, listener)
  return () => events.forEach((event) => source?.off(event as never, listener))
}

/** A Y.Doc and its provider, which last until `name` changes. */
export function useDocument<P extends SyncProvider>(
  name: string,
  connect: (ydoc: Doc, name: string) => P,
): { ydoc: Doc; provider: P } | null {
  return useOwned(() => {
    const ydoc = new Doc()
    const provider = connect(ydoc, name)
    return { ydoc, provider, destroy: () => [provider, ydoc].forEach((part) => part.destroy()) }
  }, [name])
}

/** Whether the provider is connected and has the server's state. */
export function useSynced(provider: SyncProvider | null | undefined): boolean {
  const subscribe = useCallback(
    // Providers change `synced` before some of these events, and after others.
    (notify: () => void) => listen(provider, ['synced', 'status', 'close'], () => queueMicrotask(notify)),
    [provider],
  )
  return useSyncExternalStore(subscribe, () => provider?.synced ?? false, () => false)
}

/** The presence states of the document's other clients, by their ids. */
export function usePresence<State>(provider: SyncProvider | null | undefined): [client: number, state: State][] {
  const [others, setOthers] = useState<[number, unknown][]>([])
  const awareness = provider?.awareness
  useEffect(() => {
    const read = (): void => setOthers([...(awareness?.getStates() ?? [])].filter(([id]) => id !== awareness?.clientID))
    read()
    return listen(awareness, ['change'], read)
  }, [awareness])
  return others as [number, State][]
}

/** An assistant for as long as `url`, `doc`, `ydoc` and a string `token` stay the same. It is null while `ydoc` is. */
export function useAssistant(options: Omit<AssistantOptions, 'ydoc'> & { ydoc: Doc | null | undefined }): Assistant | null {
  const [latest, [token, tokenKey]] = [useLatest(options), useToken(options.token)]
  const { url, doc, ydoc, drafts, context, backend } = options
  const make = (ydoc: Doc): Assistant =>
    createAssistant({
      ...options,
      ydoc,
      token,
      context: context && ((request) => (latest.current.context ?? context)(request)),
      backend: backend && ((request) => (latest.current.backend ?? backend)(request)),
    })
  return useOwned(() => (ydoc ? make(ydoc) : null), [url, doc, ydoc, tokenKey, drafts, !context, !backend])
}

/** The assistant's state, for an interface of your own. With no assistant it is `closed`. */
export function useAssistantState(assistant: Assistant | null): AssistantState {
  return useSyncExternalStore(assistant?.subscribe ?? subscribeToNothing, () => assistant?.state ?? CLOSED, () => CLOSED)
}

/** Shows the SDK's prompt and review bar. */
export function usePanel(assistant: Assistant | null, options: PanelOptions = {}): Panel | null {
  const latest = useLatest(options)
  const { container, canAccept, canSuggest, canAsk, sharing } = options
  const callbacks: PanelOptions = {
    people: () => latest.current.people?.() ?? [],
    presets: (offered) => latest.current.presets?.(offered) ?? offered,
  }
  const keys = [assistant, container, canAccept, canSuggest, canAsk, sharing]
  return useOwned(() => assistant && mountPanel(assistant, { ...options, ...callbacks }), keys)
}

/** The user's open drafts in all documents, oldest first, kept current. */
export function useDrafts({ url, token }: Connection): readonly Fork[] {
  const [latestToken, tokenKey] = useToken(token)
  const drafts = useOwned(() => watchDrafts({ url, token: latestToken }), [url, tokenKey])
  return useSyncExternalStore(drafts?.subscribe ?? subscribeToNothing, () => drafts?.forks ?? NO_FORKS, () => NO_FORKS)
}
