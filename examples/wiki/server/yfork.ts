// All that passes between the wiki's backend and yfork.
import { type Access, createClient, signToken, YforkError } from '@yfork/client/server'
import { accessTo, pages, save } from './store.ts'

export const YFORK_URL = process.env.YFORK_URL ?? 'http://127.0.0.1:1234'
const SECRET = process.env.YFORK_SECRET ?? ''

/** The backend's own calls. The client asks for a new token when the last has expired. */
export const yfork = createClient({
  url: YFORK_URL,
  token: () => signToken({ sub: 'the wiki', admin: true, docs: { '*': 'write' } }, SECRET),
})

/** It names no documents, so yfork calls `authorize` for each. */
export const tokenFor = (user: string): Promise<string> => signToken({ sub: user, name: user }, SECRET)

export function authorize({ user, doc }: { user: string; doc: string }): { access: Access } {
  return { access: accessTo(pages.get(doc), user) }
}

interface YforkEvent {
  type: string
  data: { doc: string; users?: string[] }
}

let indexing: Promise<unknown> = Promise.resolve()

/** One event at a time, so that a slow read never overwrites a later one. If this fails, yfork sends the event again. */
export function onEvent(event: YforkEvent): Promise<void> {
  const done = indexing.then(() => index(event))
  indexing = done.catch(() => {})
  return done
}

/** Events may come twice or out of order, so each is only a reason to read the document as it is now. */
async function index({ type, data: { doc, users = [] } }: YforkEvent): Promise<void> {
  const page = pages.get(doc)
  if (!page || !type.startsWith('doc.')) return
  try {
    page.text = await (await yfork.readDocument({ doc, format: 'text' })).text()
    const { docs } = await yfork.listDocuments({ prefix: doc, limit: 1 })
    page.editedBy = docs[0]?.updatedBy ?? null
    page.contributors = [...new Set([...page.contributors, ...users])]
  } catch (error) {
    if (!(error instanceof YforkError && error.code === 'deleted')) throw error
    pages.delete(doc)
  }
  save()
}
