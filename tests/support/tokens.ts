// Tokens, signed as any backend would sign them.

import { createHmac } from 'node:crypto'

export const SECRET = 'a-secret-that-only-these-tests-use'

/** Signs a token that lasts an hour and may write everywhere, unless `claims` say otherwise. */
export function signToken(claims: Record<string, unknown>, secret = SECRET): string {
  const now = Math.floor(Date.now() / 1000)
  const payload = { iat: now, exp: now + 3600, docs: { '*': 'write' }, ...claims }
  const signed = [{ alg: 'HS256', typ: 'JWT' }, payload].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')
  return `${signed}.${createHmac('sha256', secret).update(signed).digest('base64url')}`
}

export const claimsOf = (token: string) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString())
