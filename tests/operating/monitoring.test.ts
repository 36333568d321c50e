import { spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { bothEdits, never, newFork, run, start, useAssistant } from '../assistant/support'
import { newDoc, retype } from '../forks/support'
import { yforkWith } from '../support/binary'
import { ON_CLUSTER } from '../support/modes'
import { ownServer } from '../support/server'
import { startPostgres } from '../support/services'
import { RawSocket, typed, update } from '../support/socket'

// tests/run provides it.
const PROMTOOL = process.env.YFORK_PROMTOOL ?? 'promtool'
const { server, model } = await useAssistant(undefined, { args: ['--max-message-size', '4096'], env: { YFORK_LOG: 'yfork=debug' } })

const scrape = () => server.metrics()
const samples = async (): Promise<Record<string, number>> =>
  Object.fromEntries([...(await scrape()).matchAll(/^([^#].*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]))

function promtool(args: string[], input?: string) {
  const { error, status, stdout, stderr } = spawnSync(PROMTOOL, args, { input, encoding: 'utf8' })
  if (error) throw error
  return { status, output: stdout + stderr }
}

describe('after a little of everything', () => {
  beforeAll(async () => {
    model.script(bothEdits(), { status: 401 }, [{ wait: never }])
    const [accepted, failed, going] = [await newFork(server), await newFork(server), await newFork(server)]
    await retype(await server.connect(accepted.doc, { user: 'bob' }), 'Notes', 'Plans')
    await run(accepted)
    await accepted.post('accept')
    await run(failed)
    await start(going)
    await server.request('GET', '/v1/docs/secret-name')
    await server.request('PATCH', `/v1/docs/${accepted.doc}`, { json: { title: 'Plans' } })
    await server.request('PROPFIND', '/secret-path')
    await new RawSocket(`${server.wsUrl}/sync/secret-name?token=bad`).closed
  })

  // Each node counts its own share.
  test.skipIf(ON_CLUSTER)('the metrics count it', async () => {
    const socket = await RawSocket.open(server, `/sync/${await newDoc(server)}`)
    socket.send(update(typed('x'.repeat(5000))))
    await socket.closed
    await expect.poll(samples).toMatchObject({
      yfork_connections: 1,
      yfork_documents_loaded: expect.toSatisfy((count) => count >= 2),
      yfork_updates_total: expect.toSatisfy((count) => count >= 2),
      yfork_delivery_seconds_count: expect.toSatisfy((count) => count >= 1),
      yfork_store_up: 1,
      yfork_store_queue_batches: 0,
      yfork_store_commit_seconds_count: expect.toSatisfy((count) => count > 5),
      'yfork_forks_closed_total{reason="accept"}': 1,
      yfork_forks_open: 2,
      yfork_runs_active: 1,
      'yfork_runs_total{outcome="done"}': 1,
      'yfork_runs_total{outcome="failed"}': 1,
      'yfork_model_tokens_total{kind="input"}': 100,
      'yfork_model_tokens_total{kind="output"}': 20,
      'yfork_model_errors_total{code="provider_error"}': 1,
      'yfork_refusals_total{cause="not_found",transport="http"}': 2,
      'yfork_refusals_total{cause="4401",transport="socket"}': 1,
      'yfork_refusals_total{cause="max-message-size",transport="socket"}': 1,
      'yfork_http_requests_total{method="GET",route="/v1/docs/{doc}",status="404"}': 1,
      'yfork_http_requests_total{method="PATCH",route="/v1/docs/{doc}",status="200"}': 1,
      'yfork_http_requests_total{method="other",route="other",status="404"}': 1,
    })
  })

  test('no label holds a name', async () => {
    expect(await scrape()).not.toMatch(/secret|doc-\d|alice|bob|PROPFIND|[0-9a-f]{32}/)
  })

  test('promtool accepts the metrics', async () => {
    expect(promtool(['check', 'metrics'], await scrape())).toEqual({ status: 0, output: '' })
  })

  test("the dashboard's queries are valid, and use only metrics that exist", async () => {
    const { panels } = JSON.parse(readFileSync(new URL('../../deploy/grafana.json', import.meta.url), 'utf8'))
    const queries: string[] = panels.flatMap(({ targets = [] }: any) => targets.map(({ expr }: any) => expr))
    const known = new Set(Object.keys(await samples()).map((sample) => sample.split('{')[0]))
    expect(queries.flatMap((query) => query.match(/(yfork|process)_\w+/g)!).filter((name) => !known.has(name))).toEqual([])

    const rules = queries.map((query, index) => ({ record: `query${index}`, expr: query.replaceAll('$__rate_interval', '1m') }))
    const file = join(server.data, 'rules.json')
    writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }))
    expect(promtool(['check', 'rules', file])).toMatchObject({ status: 0, output: expect.stringContaining(`${queries.length} rules found`) })
  })

  test('the log is a line of JSON an event, with routes and not paths', () => {
    const events = server.log.split('\n').filter((line) => line && !line.includes(server.url)).map((line) => JSON.parse(line))
    expect(events).toContainEqual(expect.objectContaining({ level: 'WARN', message: 'a run failed', code: 'provider_error' }))
    expect(events).toContainEqual(expect.objectContaining({ message: 'request', route: '/v1/docs/{doc}', status: 404, timestamp: expect.any(String) }))
    expect(server.log).not.toMatch(/secret-path|token=/)
  })
})

test('an idle server is not ready while its database is down, and still has metrics', async () => {
  const postgres = await startPostgres()
  onTestFinished(() => postgres.stop())
  const idle = await ownServer({ args: ['--postgres', postgres.url] })
  const state = async () => {
    const [health, ready, metrics] = await Promise.all(['/healthz', '/readyz', '/metrics'].map((path) => idle.request('GET', path, { token: idle.token('ops', { admin: true }) })))
    return [health.status, ready.status, /^yfork_store_up (\d)/m.exec(metrics.body)![1]]
  }
  await expect.poll(state).toEqual([200, 200, '1'])
  await postgres.kill()
  expect(await state()).toEqual([200, 503, '0'])
  await postgres.start()
  await expect.poll(state).toEqual([200, 200, '1'])
})

test('the log can be text', async () => {
  const plain = await ownServer({ env: { YFORK_LOG_FORMAT: 'text' } })
  await plain.kill('SIGTERM')
  await expect.poll(() => plain.log).toMatch(/Z +INFO shutting down/)
})

test('a log filter may have spaces and capitals, and one that cannot be read is refused', async () => {
  const verbose = await ownServer({ env: { YFORK_LOG: ' warn, yfork=DEBUG,' } })
  await verbose.request('GET', '/healthz')
  await expect.poll(() => verbose.log).toContain('"level":"DEBUG"')

  const refused = await yforkWith({ env: { YFORK_LOG: 'yfork=loud' } }, 'check', '--data', verbose.data)
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('YFORK_LOG is not a filter') })
})
