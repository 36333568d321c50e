import { expect, test } from 'vitest'
import * as Y from 'yjs'
import { fixture } from '../support/files.ts'
import { useServer } from '../support/server.ts'
import { RawSocket, rawPresence, step1, step2, textOf, type, typed, update } from '../support/socket.ts'

const server = useServer({ args: ['--unload-after', '50ms'] })
const reader = (user = 'bob') => server.token(user, { docs: { '*': 'read' } })

test('clients see each other type, under a name with slashes and accents', async () => {
  const [alice, bob] = await Promise.all([server.connect('team/é/notes'), server.connect('team/é/notes', { user: 'bob' })])
  type(alice, 'hello')
  await expect.poll(() => textOf(bob)).toBe('hello')
  type(bob, ' there')
  await expect.poll(() => textOf(alice)).toBe('hello there')
  expect(textOf(await server.connect(encodeURIComponent('team/é/notes')))).toBe('hello there')
})

test('offline edits are uploaded, and missed ones arrive', async () => {
  const [alice, bob] = await Promise.all([server.connect('offline'), server.connect('offline')])
  alice.provider.disconnect()
  type(alice, 'A')
  type(bob, 'B')
  await bob.saved()
  alice.provider.connect()
  await expect.poll(() => [alice, bob].map((client) => [...textOf(client)].sort().join(''))).toEqual(['AB', 'AB'])
})

test('a writer is not sent its own update', async () => {
  const alice = await server.connect('own')
  type(alice, 'just typed')
  await alice.saved()
  expect(alice.hasReceived('just typed')).toBe(false)
})

test('a reader follows, and its edits go nowhere', async () => {
  const [alice, bob] = await Promise.all([server.connect('read-only'), server.connect('read-only', { token: reader() })])
  bob.ydoc.getMap('m').set('sneaked', 'in')
  await bob.saved()
  type(alice, 'public')
  await expect.poll(() => textOf(bob)).toBe('public')
  expect((await server.connect('read-only')).ydoc.getMap('m').size).toBe(0)
  expect(bob.closes).toEqual([])
})

test('only a writer creates a document, and a reader who came first follows it', async () => {
  const names = async () => (await server.request('GET', '/v1/docs')).body.docs.map((doc) => doc.name)
  const bob = await server.connect('later', { token: reader() })
  expect(await names()).not.toContain('later')
  type(await server.connect('later'), 'now')
  await expect.poll(() => textOf(bob)).toBe('now')
  expect(await names()).toContain('later')
})

test('subdocument references sync, and each subdocument is a document of its own', async () => {
  const [alice, bob] = await Promise.all([server.connect('folder'), server.connect('folder')])
  const page = new Y.Doc({ meta: { title: 'Page' }, autoLoad: true })
  alice.ydoc.getMap('pages').set('first', page)
  type(await server.connect(page.guid, { ydoc: page }), 'inside')
  await expect.poll(() => bob.ydoc.getMap<Y.Doc>('pages').get('first')?.guid).toBe(page.guid)
  const copy = (await server.connect('folder')).ydoc.getMap<Y.Doc>('pages').get('first')!
  expect([copy.guid, copy.meta, copy.autoLoad]).toEqual([page.guid, { title: 'Page' }, true])
  await server.connect(copy.guid, { ydoc: copy })
  await expect.poll(() => textOf({ ydoc: copy })).toBe('inside')
})

test('an update that comes early is held, asked about, and acknowledged only once complete', async () => {
  const [socket, bob] = await Promise.all([RawSocket.open(server, '/sync/gap'), server.connect('gap')])
  const ydoc = new Y.Doc()
  const [first, second] = [typed('one ', ydoc), typed('two', ydoc)]
  socket.send(update(second))
  const acknowledged = socket.saved()
  await expect.poll(() => socket.received.filter(([kind, step]) => kind === 0 && step === 0).length).toBe(2)
  await bob.saved()
  expect([textOf(bob), socket.received.some(([kind]) => kind === 102)]).toEqual(['', false])
  socket.send(step2(first))
  expect(await acknowledged).toBe(true)
  await expect.poll(() => textOf(bob)).toBe('one two')
})

test('joiners of a large document get every edit, while it is typed in, compacted and unloaded', async () => {
  const alice = await server.connect('large')
  for (let round = 0; round < 12; round++) {
    type(alice, `${round}`.repeat(round % 4 === 0 ? 300_000 : 3))
    alice.ydoc.getText('t').delete(round, 2)
    await alice.saved()
    const joiner = await server.connect('large')
    expect(textOf(joiner) === textOf(alice)).toBe(true)
    joiner.close()
  }
  alice.close()
  await server.restart()
  expect(textOf(await server.connect('large')) === textOf(alice)).toBe(true)
})

test('a very large state comes in pieces, and is applied as one change', async () => {
  const alice = await server.connect('pieces')
  type(alice, 'é😀x'.repeat(1_000_000))
  await alice.saved()
  const bob = server.open('/sync/pieces')
  const lengths: number[] = []
  bob.ydoc.getText('t').observe(() => lengths.push(bob.ydoc.getText('t').length))
  await bob.synced()
  expect(lengths).toEqual([4_000_000])
  expect(textOf(bob) === textOf(alice)).toBe(true)
  expect(Math.max(...bob.received.map((message) => message.length))).toBeLessThan(3 << 20)
})

test('a client that asks for the document over and over keeps nobody waiting', async () => {
  const [alice, greedy] = await Promise.all([server.connect('asked'), RawSocket.open(server, '/sync/asked')])
  type(alice, 'x'.repeat(500_000))
  await alice.saved()
  let answers = 0
  greedy.ws.removeAllListeners('message').on('message', () => answers++)
  greedy.send(...Array(3000).fill(step1(Uint8Array.of(1, 1, 1))))
  type(alice, 'y')
  await alice.saved()
  expect(answers).toBeLessThan(1500)
  expect(alice.closes).toEqual([])
})

test('a subprotocol is accepted, and a missing name is refused for good', async () => {
  const socket = await RawSocket.open(server, '/sync/', server.token())
  expect((await socket.closed).code).toBe(4400)
  const alice = await server.connect('subprotocol')
  alice.provider.protocols = ['my-app', 'other']
  alice.provider.disconnect()
  alice.provider.connect()
  expect((await alice.synced()).provider.ws!.protocol).toBe('my-app')
})

test('messages of unknown types are skipped, and text is refused', async () => {
  const socket = await RawSocket.open(server, '/sync/unknown')
  socket.send(Uint8Array.of(77, 1, 2, 3))
  expect(await socket.saved()).toBe(true)
  socket.ws.send('hello')
  expect(await socket.closed).toEqual({ code: 4400, reason: 'messages must be binary, not text' })
})

const badUpdate = (name: string) => fixture(`bad-updates/${name}`)
const badFiles = String(badUpdate('index.tsv')).trim().split('\n').slice(1).map((row) => row.split('\t'))

test.each(badFiles)('%s harms neither the server nor a client', async (file, description) => {
  const frame = { update, state: step1, awareness: rawPresence, sync: (bytes) => bytes }[/\w+/.exec(description)![0]]!
  const [witness, sender] = await Promise.all([RawSocket.open(server, `/sync/${file}`), RawSocket.open(server, `/sync/${file}`)])
  await witness.saved()
  sender.send(update(badUpdate('base.bin')), frame(badUpdate(file)), step2(Uint8Array.of(0, 0)))
  if (!(await sender.saved())) expect([4400, 4413]).toContain((await sender.closed).code)

  const joiner = await RawSocket.open(server, `/sync/${file}`)
  joiner.send(step1())
  expect([await joiner.saved(), await witness.saved()]).toEqual([true, true])
  // Reading `ydoc` and `presence` runs Yjs over every byte received, and would throw.
  expect(Y.equalSnapshots(Y.snapshot(witness.ydoc), Y.snapshot(joiner.ydoc))).toBe(true)
  expect(joiner.ydoc.store.clients.size).toBeGreaterThan(0)
  expect(witness.presence).toEqual([])
  expect(server.log).not.toContain('panicked')
})
