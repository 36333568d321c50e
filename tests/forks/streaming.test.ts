import { describe, expect, test } from 'vitest'
import * as Y from 'yjs'
import { fragmentName } from '../support/editors'
import { Judge } from '../support/judge'
import { useServer } from '../support/server'
import { add, docBytes, draftedFork, errorOf, listen, marked, newDoc, retype, TestFork, unfinished, update } from './support'

const server = useServer()

describe('the fork socket', () => {
  test.each(['tiptap', 'blocknote'] as const)('shows valid %s frames while the body is still arriving', async (kind) => {
    const fragment = fragmentName(kind)
    const fork = await TestFork.open(server, await newDoc(server, undefined, kind))
    const [title, oars, ferry] = await fork.ids()
    const [viewer, bob] = await Promise.all([fork.socket().synced(), server.connect(fork.doc, { user: 'bob' })])
    const review = (await Judge.open(kind, { review: true })).follow(viewer.ydoc)
    const stock = (await Judge.open(kind)).follow(bob.ydoc)

    const input = JSON.stringify({
      operations: [
        update(oars, '<p>The oars &amp; <strong>wet sails</strong> are in the loft 👩‍🔬 now.</p>'),
        add(ferry, '<h2>What to pack</h2>', '<ul><li>Long rope</li><li>Warm tea</li></ul>', '<pre><code>lamp.on() // first</code></pre>'),
        { type: 'delete', id: title },
      ],
    })
    const call = fork.stream(input[0])
    let sent = 1
    for (const word of ['wet', 'loft', 'What', 'Long', 'Warm', 'lamp']) {
      const pause = Buffer.from(input).indexOf(word) + 12
      for (; sent < pause; sent++) await call.write(Buffer.from(input).subarray(sent, sent + 1))
      await expect.poll(() => marked(viewer.ydoc, 'insertion', fragment)).toContain(word)
    }
    expect(marked(viewer.ydoc, 'deletion', fragment)).toContain('shed')
    expect(await fork.get()).toMatchObject({ status: 'writing' })
    expect(stock.states).toBe(1)

    await call.write(Buffer.from(input).subarray(sent))
    expect((await call.end()).status).toBe(200)
    await fork.post('accept')
    await expect.poll(() => [viewer.closes[0]?.code, stock.states]).toEqual([4404, 2])
    expect(viewer.ydoc.getXmlFragment(fragment).toString()).toBe(bob.ydoc.getXmlFragment(fragment).toString())
    expect(review.states).toBeGreaterThan(6)
    expect([...review.faults, ...stock.faults]).toEqual([])
  })

  test("shows the AI's cursor while it writes", async () => {
    const fork = await TestFork.open(server, await newDoc(server))
    const viewer = await fork.socket().synced()
    const call = fork.stream(unfinished(add((await fork.ids())[1], '<p>Bring a rope ')))
    const cursorIn = ({ provider, ydoc }: typeof viewer) => {
      const ai = [...provider.awareness.getStates().values()].find(({ user }) => user?.name === 'AI')
      return ai && Y.createAbsolutePositionFromRelativePosition(Y.createRelativePositionFromJSON(ai.cursor.head), ydoc)?.type.toString()
    }
    await expect.poll(() => cursorIn(viewer)).toContain('Bring a rope')
    const second = await fork.socket().synced()
    await expect.poll(() => cursorIn(second)).toContain('Bring a rope')
    await call.end('.</p>"]}]}')
    await expect.poll(() => [cursorIn(viewer), cursorIn(second)]).toEqual([undefined, undefined])
  })

  test('sends about one update a frame, however small the chunks', async () => {
    const fork = await TestFork.open(server, await newDoc(server))
    const viewer = await fork.socket().synced()
    let updates = 0
    viewer.ydoc.on('update', () => updates++)
    const call = fork.stream(unfinished(add((await fork.ids())[1], '<p>')))
    const started = performance.now()
    for (let word = 0; word < 3000; word++) await call.write('row ').then(() => new Promise(setImmediate))
    await call.end('end</p>"]}]}')
    await expect.poll(() => marked(viewer.ydoc, 'insertion')).toBe(`${'row '.repeat(3000)}end`)
    expect(updates).toBeLessThan((performance.now() - started) / 16 + 3)
  })

  test("follows the shared document, and keeps a teammate's typing unmarked", async () => {
    const { fork, doc } = await draftedFork(server)
    const viewer = await fork.socket().synced()
    await retype(await server.connect(doc, { user: 'bob' }), 'shed', 'shoed')
    await expect.poll(() => viewer.ydoc.getXmlFragment('default').toString()).toContain('shoed')
    expect(marked(viewer.ydoc, 'deletion')).toBe('seven')
  })

  test('closes a viewer of an earlier build with 4409, and serves one seeded from the shared document', async () => {
    const { fork, doc } = await draftedFork(server)
    const viewer = await fork.socket().synced()
    await server.restart()
    await expect.poll(() => viewer.closes.at(-1)?.code).toBe(4409)
    const ydoc = new Y.Doc()
    Y.applyUpdate(ydoc, await docBytes(server, doc))
    expect(marked((await fork.socket({ ydoc }).synced()).ydoc, 'insertion')).toBe('lofteight')
  })
})

describe('a call that ends early keeps its finished operations', () => {
  async function halfway() {
    const fork = await TestFork.open(server, await newDoc(server))
    const [, oars, ferry] = await fork.ids()
    const viewer = await fork.socket().synced()
    const call = fork.stream(unfinished(update(oars, '<p>The oars are in the loft.</p>'), add(ferry, '<p>Half a thought ')))
    await expect.poll(() => marked(viewer.ydoc, 'insertion')).toContain('Half a')
    const settled = async (outcome: string) => {
      await fork.until({ run: { outcome }, suggestions: [{ kind: 'update', status: 'pending' }] })
      await expect.poll(() => marked(viewer.ydoc, 'insertion')).toBe('loft')
    }
    return { fork, call, settled }
  }

  test('when it is cut short', async () => {
    const { call, settled } = await halfway()
    expect(await call.end()).toMatchObject({ status: 422, body: { error: { code: 'truncated' }, results: [{ ok: true }] } })
    await settled('truncated')
  })

  test('when it stops being JSON, without waiting for the rest', async () => {
    const { call, settled } = await halfway()
    await call.write('" oops')
    expect(errorOf(await call.answer)).toEqual([422, 'invalid_json'])
    await settled('failed')
  })

  test.each(['format', 'base', 'model'])('when its body has the query parameter %s', async (name) => {
    const { fork, call } = await halfway()
    await call.write(`"]}], "${name}": "markdown"}`)
    expect(await call.end()).toMatchObject({ status: 422, body: { error: { message: expect.stringContaining(`"${name}" is a query parameter`) } } })
    await fork.until({ run: { outcome: 'failed' }, suggestions: [{ kind: 'update' }, { kind: 'add' }] })
  })

  test('when its client hangs up', async () => {
    const { call, settled } = await halfway()
    call.abort()
    await settled('truncated')
  })

  test('when it is stopped', async () => {
    const { fork, call, settled } = await halfway()
    expect((await fork.post('stop')).body).toMatchObject({ status: 'reviewing', run: { outcome: 'stopped' } })
    expect(await call.answer).toMatchObject({ status: 200, body: { results: [{ ok: true }] } })
    await call.end('too late</p>"]}]}')
    await settled('stopped')
  })

  test('but a reject ends it with nothing', async () => {
    const { fork, call } = await halfway()
    await fork.post('reject')
    expect((await call.answer).body.fork).toMatchObject({ status: 'closed', run: { outcome: 'stopped' } })
  })
})

describe('events', () => {
  test('begin with the open forks, and follow each through to its end', async () => {
    const as = { user: 'listener' }
    const { fork, doc } = await draftedFork(server, as)
    const [all, one] = [await listen(server, as), await listen(server, as, `?doc=${doc}`)]
    const last = (id: string) => expect.poll(() => all.forks.findLast((event) => event.id === id))
    await last(fork.id).toEqual(await fork.get())

    await retype(await server.connect(doc, { user: 'bob' }), 'shed', 'barn')
    await last(fork.id).toMatchObject({ suggestions: [{ status: 'stale', current: '<p>The oars are in the barn.</p>' }, {}] })

    const agents = await TestFork.open(server, await newDoc(server), {}, { token: server.token('listener', { act: { sub: 'bot' } }) })
    await last(agents.id).toMatchObject({ status: 'open', agent: 'bot' })
    const call = agents.stream(unfinished(add((await agents.ids())[0], '<p>Hello ')))
    await last(agents.id).toMatchObject({ status: 'writing', suggestions: [{ status: 'writing' }] })
    await server.request('DELETE', `/v1/docs/${agents.doc}`)
    await last(agents.id).toMatchObject({ status: 'closed' })
    expect((await call.answer).status).toBe(404)

    await fork.post('reject')
    await expect.poll(() => one.forks.at(-1).status).toBe('closed')
    expect(one.text).not.toContain(agents.id)
  })

  test('come far more rarely than the operations of a long call', async () => {
    const as = { user: 'hasty' }
    const fork = await TestFork.open(server, await newDoc(server, '<p>Some words.</p>'.repeat(500)), {}, as)
    const feed = await listen(server, as)
    const call = fork.stream('{"operations":[')
    for (const id of await fork.ids()) await call.write(`${JSON.stringify(update(id, '<p>Other words.</p>'))},`)
    await call.end('{}]}')
    await expect.poll(() => feed.forks.at(-1)).toEqual(await fork.get())
    expect(feed.forks.at(-1).suggestions).toHaveLength(500)
    expect(feed.forks.length).toBeLessThan(250)
  })
})
