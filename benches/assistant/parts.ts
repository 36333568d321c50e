// How much sooner a long document is finished in parallel parts, and what its length costs the server.
// Usage: YFORK_BIN=target/release/yfork npm run bench:assistant-parts -- [--pages 100] [--seconds 1] [--parallel 1,4]
//
// The mock model takes the same time for each part, and then rewrites all of its blocks.
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { edit, startModel } from '../../tests/support/model.ts'
import { startServer, type TestServer } from '../../tests/support/server.ts'
import { serverCpu } from '../interfaces/meters.ts'

const { values: flags } = parseArgs({
  options: {
    pages: { type: 'string', default: '100' },
    seconds: { type: 'string', default: '1' },
    parallel: { type: 'string', default: '1,4' },
  },
})
/** A page is about 500 words. */
const BLOCKS = Number(flags.pages) * 20
const DOCUMENT = Array.from({ length: BLOCKS }, (_, n) => `<p>Entry ${n} ${'says that the ferry left on time and '.repeat(3)}ends.</p>`).join('')

const peakMiB = ({ process }: TestServer): number => parseInt(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${process.pid}/status`, 'utf8'))![1]) / 1024

const model = await startModel()
model.always(({ blocks }) => {
  const updates = blocks.map(({ id, block }) => ({ type: 'update', id, block: block.replace('ferry', 'boat') }))
  return [{ wait: sleep(Number(flags.seconds) * 1000) }, ...edit(updates, { chunk: 4000 })]
})

async function measure(server: TestServer, parallel: string): Promise<void> {
  await server.request('PUT', '/v1/docs/long?editor=tiptap', { body: DOCUMENT, headers: { 'content-type': 'text/html' } })
  const { id } = (await server.request('POST', '/v1/docs/long/forks')).body
  const [before, began] = [peakMiB(server), performance.now()]
  const cpu = await serverCpu(server)(async () => {
    await server.request('POST', `/v1/forks/${id}/runs`, { json: { preset: 'improve' } })
    // Reading the fork would cost as much as its suggestions.
    while (!/^yfork_runs_active 0$/m.test(await server.metrics())) await sleep(50)
  })
  const [seconds, grown] = [(performance.now() - began) / 1000, peakMiB(server) - before]
  const { run, suggestions } = (await server.request('GET', `/v1/forks/${id}`)).body
  if (run.outcome !== 'done' || suggestions.length !== BLOCKS) throw new Error(`The run ended as ${run.outcome} with ${suggestions.length} suggestions`)
  console.log(`| ${parallel} | ${run.progress.total} | ${seconds.toFixed(1)} | ${(cpu / 1000).toFixed(1)} | ${grown.toFixed(0)} |`)
}

console.log(`${flags.pages} pages, with a model that takes ${flags.seconds} s a part\n`)
console.log('| Parts at once | Parts | Time (s) | Server CPU (s) | Peak memory added (MiB) |\n|--:|--:|--:|--:|--:|')
try {
  for (const parallel of flags.parallel.split(',')) {
    const server = await startServer({ args: [...model.args(), '--parallel-parts', parallel] })
    await measure(server, parallel).finally(() => server.stop())
    model.script()
  }
} finally {
  await model.close()
}
