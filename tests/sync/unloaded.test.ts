// Whatever is stored can be deleted without being loaded, and a fork that cannot be read locks nobody out.

import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { TestFork, draftedFork, errorOf, readDoc } from '../forks/support.ts'
import { ON_CLUSTER, ON_POSTGRES } from '../support/modes.ts'
import { type TestServer, ownServer } from '../support/server.ts'
import { RawSocket, textOf, type } from '../support/socket.ts'
import { competing, cpuTicksOf, createForked } from './costly.ts'

const headers = { 'content-type': 'application/octet-stream' }
const admin = (server: TestServer) => ({ token: server.token('root', { admin: true }) })
const loaded = async (server: TestServer) => Number(/^yfork_documents_loaded (\d+)/m.exec(await server.metrics())![1])

describe.skipIf(ON_CLUSTER)('a document that is not loaded', () => {
  // A document that had been loaded would stay for an hour.
  const args = ['--unload-after', '1h']

  test('has its fork rejected, with the same answer as ever', async () => {
    const server = await ownServer({ args })
    const { fork, doc, loft, eight } = await draftedFork(server)
    await server.restart()
    const first = await fork.post('reject')
    const suggestions = [loft, eight].map((id) => ({ id, status: 'rejected', after: null }))
    expect(first.body).toMatchObject({ rejected: [loft, eight], fork: { status: 'closed', suggestions } })
    expect([(await fork.post('reject')).body, await fork.get()]).toEqual([first.body, first.body.fork])
    await expect.poll(() => loaded(server)).toBe(0)
    expect(await readDoc(server, doc)).toContain('shed')
    await TestFork.open(server, doc)
  })

  test("has its forks' owner erased", async () => {
    const server = await ownServer({ args })
    const { fork } = await draftedFork(server)
    await server.restart()
    expect((await server.request('DELETE', '/v1/users/alice', admin(server))).status).toBe(204)
    await expect.poll(() => loaded(server)).toBe(0)
    expect((await fork.request('GET')).status).toBe(404)
  })

  test('has its fork expire', async () => {
    const server = await ownServer({ args })
    const { fork } = await draftedFork(server)
    await server.restart({ args: [...args, '--fork-expiry', '200ms'] })
    await expect.poll(() => server.metrics()).toMatch(/^yfork_forks_closed_total\{.*reject.*\} 1/m)
    expect(await fork.get()).toMatchObject({ status: 'closed' })
    await expect.poll(() => loaded(server)).toBe(0)
  })

  test.runIf(process.platform === 'linux')('is deleted for far less than a load, and its history stays barred', async () => {
    const [server, body] = [await ownServer(), Buffer.from(competing(3500))]
    const costOfBuilding = await cpuTicksOf(server, () => createForked(server, 'costly', body))
    await server.restart()
    const remove = async () => expect((await server.request('DELETE', '/v1/docs/costly')).status).toBe(204)
    expect(await cpuTicksOf(server, remove)).toBeLessThan(costOfBuilding / 4)
    await server.request('PUT', '/v1/docs/costly')
    expect(errorOf(await server.request('POST', '/v1/docs/costly/updates', { body, headers }))).toEqual([404, 'deleted'])
  })

  test('is deleted in the middle of its load', async () => {
    const server = await ownServer()
    await createForked(server, 'costly', competing(3500))
    await server.restart()
    const socket = await RawSocket.open(server, '/sync/costly')
    await expect.poll(() => loaded(server)).toBe(1)
    expect((await server.request('DELETE', '/v1/docs/costly')).status).toBe(204)
    expect([(await socket.closed).code, socket.received]).toEqual([4404, []])
  })
})

describe.skipIf(ON_POSTGRES).each([
  ['records', 'in the loft'],
  ['state', 'Unlucky title'],
])('a fork with damaged %s', (_, words) => {
  async function damagedFork() {
    const server = await ownServer()
    const { fork: first, doc, blocks } = await draftedFork(server)
    await first.post('reject')
    const [bad, good] = [await TestFork.open(server, doc, { title: 'Unlucky title' }), await TestFork.open(server, doc)]
    await bad.suggest([{ type: 'add', referenceId: blocks[1], position: 'after', blocks: ['<p>They are in the loft.</p>'] }])
    await good.suggest([{ type: 'update', id: blocks[2], block: '<p>The ferry leaves at nine.</p>' }])
    await server.kill('SIGTERM')
    const path = join(server.data, 'yfork.sqlite')
    const file = readFileSync(path)
    expect(file.includes(words)).toBe(true)
    for (let at = file.indexOf(words); at >= 0; at = file.indexOf(words)) file[at] = 0x22
    writeFileSync(path, file)
    await server.start()
    return { server, doc, bad, good }
  }

  test('locks nobody out, says what happened, and can be rejected', async () => {
    const { server, doc, bad, good } = await damagedFork()
    const alice = await server.connect(doc)
    type(alice, 'still typing')
    await alice.saved()
    expect([textOf(await server.connect(doc)), server.log]).toEqual(['still typing', expect.stringContaining('set aside')])
    expect((await good.post('accept')).status).toBe(200)
    expect(await readDoc(server, doc)).toContain('nine')

    const shown = { id: bad.id, status: 'error', run: { error: { code: 'damaged' } } }
    expect(await bad.get()).toMatchObject(shown)
    expect(errorOf(await bad.post('accept'))).toEqual([500, 'damaged'])
    expect((await bad.post('reject')).body).toMatchObject({ fork: { status: 'closed' } })
    await server.restart()
    expect(await bad.get()).toMatchObject({ status: 'closed' })
  })

  test('can be rejected while its document is not loaded', async () => {
    const { bad, good } = await damagedFork()
    expect((await bad.post('reject')).body).toMatchObject({ fork: { status: 'closed' } })
    expect((await good.post('accept')).status).toBe(200)
  })
})
