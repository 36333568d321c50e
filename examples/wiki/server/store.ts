// The wiki's own data. A JSON file stands in for a database.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import type { Access } from '@yfork/client/server'

export interface StoredPage {
  /** Also its document's name in yfork. */
  id: string
  title: string
  owner: string
  members: [user: string, access: Access][]
  /** These follow yfork's webhooks. */
  text: string
  editedBy: string | null
  contributors: string[]
}

const FILE = process.env.WIKI_DATA ?? 'wiki.json'
const saved = existsSync(FILE) ? JSON.parse(readFileSync(FILE, 'utf8')) : {}

export const passwords = new Map<string, { salt: string; hash: string }>(saved.passwords)
/** Users by their session's id. */
export const sessions = new Map<string, string>(saved.sessions)
export const pages = new Map<string, StoredPage>(saved.pages)

export function save(): void {
  const data = { passwords: [...passwords], sessions: [...sessions], pages: [...pages] }
  writeFileSync(`${FILE}.new`, JSON.stringify(data), { mode: 0o600 })
  renameSync(`${FILE}.new`, FILE)
}

export const accessTo = (page: StoredPage | undefined, user: string): Access =>
  page?.owner === user ? 'write' : (new Map(page?.members).get(user) ?? 'none')
