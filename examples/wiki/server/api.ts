// What the wiki's own page asks of it.
import { randomUUID, scryptSync, timingSafeEqual } from 'node:crypto'
import { type Access, createClient } from '@yfork/client/server'
import { accessTo, pages, passwords, save, sessions, type StoredPage } from './store.ts'
import { tokenFor, yfork, YFORK_URL } from './yfork.ts'

export type PageEntry = Omit<StoredPage, 'text'> & { access: Access }

export class Refusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

/** The first sign-in under a name takes that name. Gives the new session's id. */
export function signIn({ user, password }: Record<string, string>): string {
  if (!/^\w{1,30}$/.test(user ?? '') || !password) throw new Refusal(400, 'Give a name of one word, and a password.')
  const known = passwords.get(user)
  const salt = known?.salt ?? randomUUID()
  const hash = scryptSync(password, salt, 32)
  if (known && !timingSafeEqual(hash, Buffer.from(known.hash, 'hex'))) throw new Refusal(401, 'Wrong password.')
  const session = randomUUID()
  passwords.set(user, { salt, hash: hash.toString('hex') })
  sessions.set(session, user)
  save()
  return session
}

function listPages(user: string, { search = '' }: Record<string, string>): PageEntry[] {
  const words = search.toLowerCase().split(/\s+/)
  return [...pages.values()].flatMap((page) => {
    const [{ text, ...entry }, access] = [page, accessTo(page, user)]
    const isFound = words.every((word) => `${page.title} ${text}`.toLowerCase().includes(word))
    return access !== 'none' && isFound ? [{ ...entry, access }] : []
  })
}

async function createPage(user: string, { title }: Record<string, string>): Promise<{ id: string }> {
  if (!title?.trim()) throw new Refusal(400, 'Give the page a title.')
  const id = randomUUID()
  pages.set(id, { id, title, owner: user, members: [], text: '', editedBy: user, contributors: [] })
  try {
    // With the user's own token, so that the page counts as their work.
    const asUser = createClient({ url: YFORK_URL, token: await tokenFor(user) })
    await asUser.createDocument({ doc: id, editor: 'tiptap', contentType: 'text/html', body: '<p></p>' })
  } catch (error) {
    pages.delete(id)
    throw error
  }
  save()
  return { id }
}

async function setAccess(user: string, { id, member, access }: Record<string, string>): Promise<void> {
  const page = pages.get(id)
  if (page?.owner !== user) throw new Refusal(403, "Only a page's owner decides who sees it.")
  if (!passwords.has(member)) throw new Refusal(400, `Nobody is called ${member}.`)
  if (!['none', 'read', 'suggest', 'write'].includes(access)) throw new Refusal(400, 'There is no such access.')
  page.members = page.members.filter(([name]) => name !== member)
  if (access !== 'none') page.members.push([member, access as Access])
  save()
  // Without this, yfork would go by our last answer for up to a minute.
  await yfork.recheckAccess({ body: { user: member, doc: id } })
}

/** The calls for a user who is signed in, by path. */
export const CALLS: Record<string, (user: string, body: Record<string, string>) => unknown> = {
  '/api/me': async (user) => ({ user, url: YFORK_URL, token: await tokenFor(user) }),
  '/api/list-pages': listPages,
  '/api/create-page': createPage,
  '/api/set-access': setAccess,
}
