// Each tab keeps its own user. A new tab, such as an agent's review link, takes the last who signed in.
import type { Claims } from '@yfork/client/server'
import { fromBase64UrlEncoded } from 'lib0/buffer'
import { browserStorage, tabStorage } from './storage.ts'

const TOKEN_KEY = 'yfork-token'
/** In place of a tab's token, this keeps the tab from taking another user's. */
const SIGNED_OUT = ''

const signedOutKey = (user: string): string => `yfork-signed-out:${user}`

export function readClaims(token: string): Claims | null {
  try {
    const claims = JSON.parse(new TextDecoder().decode(fromBase64UrlEncoded(token.split('.')[1])))
    return typeof claims.sub === 'string' ? claims : null
  } catch {
    return null
  }
}

/** Whether this user has signed out in any tab, and not in again. */
export const hasSignedOut = (user: string): boolean => browserStorage.get(signedOutKey(user)) !== null

/** The token that this tab starts with, if any. The tab then stays with it. */
export function resumeToken(): string | null {
  const token = tabStorage.get(TOKEN_KEY) ?? browserStorage.get(TOKEN_KEY)
  if (!token) return null
  if (hasSignedOut(readClaims(token)?.sub ?? '')) {
    forgetToken(token)
    return null
  }
  tabStorage.set(TOKEN_KEY, token)
  return token
}

export function rememberToken(token: string, user: string): void {
  browserStorage.set(signedOutKey(user), null)
  for (const storage of [tabStorage, browserStorage]) storage.set(TOKEN_KEY, token)
}

export function forgetToken(token: string): void {
  if (tabStorage.get(TOKEN_KEY) === token) tabStorage.set(TOKEN_KEY, SIGNED_OUT)
  if (browserStorage.get(TOKEN_KEY) === token) browserStorage.set(TOKEN_KEY, null)
}

/** Signs a user out of every tab, whichever of their tokens it holds. */
export function forgetUser(user: string): void {
  if (readClaims(browserStorage.get(TOKEN_KEY) ?? '')?.sub === user) browserStorage.set(TOKEN_KEY, null)
  browserStorage.set(signedOutKey(user), 'true')
}
