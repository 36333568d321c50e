// deploy/nginx.conf in a real nginx, with only its addresses and paths changed.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { add, listen, marked, newDoc, TestFork, unfinished } from '../forks/support'
import { freePort } from '../support/network'
import { TestServer, useServer } from '../support/server'
import { Service } from '../support/services'

class Nginx extends Service {
  protected readonly crash = 'SIGTERM'
  nodes: string[] = []

  protected command(): string[] {
    const site = readFileSync(new URL('../../deploy/nginx.conf', import.meta.url), 'utf8')
      .replace('server 127.0.0.1:1234;', this.nodes.map((node) => `server ${node};`).join(' '))
      .replace('listen 80;', `listen 127.0.0.1:${this.port};`)
      .replaceAll('/var/log/nginx', this.folder)
    const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path temporary;`)
    writeFileSync(join(this.folder, 'nginx.conf'), `daemon off; pid pid; events {} http { access_log off; ${temporary.join(' ')} ${site} }`)
    return ['env', `PATH=${process.env.PATH}:/usr/sbin`, 'nginx', '-e', 'stderr', '-p', this.folder, '-c', 'nginx.conf']
  }

  protected probe(): Promise<unknown> {
    return fetch(`http://127.0.0.1:${this.port}/healthz`)
  }
}

const node = useServer()
const nginx = new Nginx()
const proxied = new TestServer()

beforeAll(async () => {
  // The first node is down.
  nginx.nodes = [`127.0.0.1:${await freePort()}`, new URL(node.url).host]
  proxied.url = `http://127.0.0.1:${(await nginx.start()).port}`
})
afterAll(() => Promise.all([proxied.stop(), nginx.stop()]))

test('passes sockets, event streams and an upload that is still arriving', async () => {
  const fork = await TestFork.open(proxied, await newDoc(proxied))
  const [viewer, bob, feed] = await Promise.all([fork.socket().synced(), proxied.connect(fork.doc, { user: 'bob' }), listen(proxied)])
  const [title] = await fork.ids()
  const call = fork.stream(unfinished(add(title, '<p>Finished.</p>'), add(title, '<p>Half a thought ')))
  await expect.poll(() => marked(viewer.ydoc, 'insertion')).toContain('Half a')
  await expect.poll(() => feed.forks.at(-1)?.status).toBe('writing')

  await fork.post('stop')
  expect((await call.answer).status).toBe(200)
  await fork.post('accept')
  await expect.poll(() => bob.hasReceived('Finished.')).toBe(true)
})

test('passes a large document whose name holds a slash', async () => {
  const body = `<p>${'A long line. '.repeat(200_000)}</p>`
  const created = await proxied.request('PUT', '/v1/docs/team%2Fnotes?editor=tiptap', { body, headers: { 'content-type': 'text/html' } })
  expect(created.status).toBe(201)
  expect((await proxied.connect('team/notes')).ydoc.getXmlFragment('default').toString().length).toBeGreaterThan(2_500_000)
})

test('hides the metrics, and logs no token', async () => {
  expect([(await node.request('GET', '/metrics')).status, (await proxied.request('GET', '/metrics', { token: null })).status]).toEqual([403, 404])
  const token = proxied.token()
  ;(await proxied.connect('logged', { token })).close()
  const logs = () => nginx.log + ['yfork.log', 'yfork-error.log'].map((file) => readFileSync(join(nginx.folder, file))).join()
  await expect.poll(logs).toContain('/sync/logged')
  expect(logs()).not.toContain(token.split('.')[2])
})
