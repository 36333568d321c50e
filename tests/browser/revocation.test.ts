// After a revocation for one document, the SDK asks for a new token and carries on.
import { createAssistant, watchDrafts } from '@yfork/client'
import { expect, onTestFinished, test } from 'vitest'
import * as Y from 'yjs'
import { newDoc, TestFork, update } from '../forks/support.ts'
import { useServer } from '../support/server.ts'

const server = useServer()

test.each(['its own feed', 'a shared feed'])('with %s', async (feed) => {
  const user = feed.replaceAll(' ', '-')
  const doc = await newDoc(server, '<p>Teh end</p>')
  const now = Math.floor(Date.now() / 1000)
  // A token is dated in whole seconds, so the new one is dated clear of the revocation.
  let iat = now - 1
  const token = () => server.token(user, { iat })
  const drafts = feed === 'a shared feed' ? watchDrafts({ url: server.url, token }) : undefined
  const assistant = createAssistant({ url: server.url, doc, ydoc: new Y.Doc(), token, drafts })
  onTestFinished(() => [assistant, drafts].forEach((part) => part?.destroy()))
  await assistant.ask({ builtin: 'spelling' })
  await expect.poll(() => assistant.state.status).toBe('user-reviewing')
  await assistant.reject()

  iat = now + 30
  await server.request('POST', '/v1/revocations', { token: server.token('ops', { admin: true }), json: { user, doc } })
  const fork = await TestFork.open(server, doc, {}, { token: token() })
  await fork.suggest([update((await fork.ids())[0], '<p>The end</p>')])
  await expect.poll(() => assistant.state.suggestions).toHaveLength(1)
  expect((await assistant.accept()).accepted).toHaveLength(1)
  expect(assistant.state.error).toBeNull()
})
