// Runs when YFORK_PYTHON names a Python that has pycrdt and websockets.

import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { ownServer } from '../support/server.ts'
import { textOf, type } from '../support/socket.ts'

const python = process.env.YFORK_PYTHON
const script = fileURLToPath(new URL('pycrdt_client.py', import.meta.url))

test.runIf(python).each([5, 5_000_000])('pycrdt edits a text of %i characters with a Yjs client', async (length) => {
  const server = await ownServer()
  const alice = await server.connect('notes')
  type(alice, 'x'.repeat(length))
  await alice.saved()
  const run = promisify(execFile)(python!, [script, `${server.wsUrl}/sync/notes?token=${server.token('bob')}`], { timeout: 60_000 })
  await expect.poll(() => textOf(alice).slice(-8)).toBe('x python')
  type(alice, ' answer')
  expect(Number((await run).stdout)).toBe(textOf(alice).length)
})
