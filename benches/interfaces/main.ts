// Times every interface of the real binary, and prints Markdown tables. See benches/README.md.
// Usage: YFORK_BIN=target/release/yfork npm run bench:interfaces -- [PATTERN]... [--blocks N]... [--editor NAME]...
//   [--history with|without] [--no-postgres] [--cpu]
import { parseArgs } from 'node:util'
import { type Postgres, startPostgres } from '../../tests/support/services.ts'
import { untimed } from './coverage.ts'
import { backend } from './jobs/backend.ts'
import { commands } from './jobs/commands.ts'
import { documents, schema } from './jobs/documents.ts'
import { bulks, crowds, type Extreme, shapes } from './jobs/extremes.ts'
import { fixed } from './jobs/fixed.ts'
import { forks } from './jobs/forks.ts'
import { mcp } from './jobs/mcp.ts'
import { pauses } from './jobs/pauses.ts'
import { review } from './jobs/review.ts'
import { assistant, services } from './jobs/services.ts'
import { sockets } from './jobs/sockets.ts'
import { teamwork } from './jobs/teamwork.ts'
import { delays, median, note, timer, used } from './measure.ts'
import { type Meter, serverCpu, wallClock } from './meters.ts'
import { growing, ms, table } from './report.ts'
import { Session } from './session.ts'
import { printSpace } from './space.ts'
import { type Job, Subject } from './subject.ts'

/** A job that takes this long could hold up a key, so it is run again while people type. */
const SLOW_MS = 15

const { values: options, positionals: patterns } = parseArgs({
  allowPositionals: true,
  options: {
    blocks: { type: 'string', multiple: true, default: ['100', '2000', '20000'] },
    editor: { type: 'string', multiple: true, default: ['tiptap', 'blocknote'] },
    history: { type: 'string', multiple: true, default: ['without', 'with'] },
    'no-postgres': { type: 'boolean' },
    cpu: { type: 'boolean' },
  },
})
const sizes = options.blocks.map(Number)
const editors = options.editor
const pasts = options.history.map((word) => word === 'with')

const wanted = <T extends { name: string }>(rows: T[]): T[] =>
  rows.filter(({ name }) => patterns.length === 0 || patterns.some((pattern) => new RegExp(pattern, 'i').test(name)))
const meter = (session: Session): Meter => (options.cpu ? serverCpu(session.server) : wallClock)
const count = (blocks: number): string => blocks.toLocaleString('en-US')

async function withSession<T>(editor: string, work: (session: Session) => Promise<T>, postgres?: Postgres): Promise<T> {
  const session = await new Session(editor, note, postgres).start()
  return work(session).finally(() => session.server.stop())
}

/** One editor on one store: each job's time at each size, without and then with a history. */
interface Series {
  times: Map<Job, number[]>
  /** At the largest size, with a history. */
  delays: Map<Job, [number, number]>
}

async function series(jobs: Job[], editor: string, postgres?: Postgres): Promise<Series> {
  const result: Series = { times: new Map(jobs.map((job) => [job, []])), delays: new Map() }
  for (const withHistory of jobs.length > 0 ? pasts : []) {
    for (const blocks of sizes) {
      console.error(`${editor}, ${count(blocks)} blocks${withHistory ? ', with a history' : ''}${postgres ? ', PostgreSQL' : ''}`)
      const run = async (session: Session) => {
        const subject = await Subject.create(session, blocks, withHistory)
        for (const job of jobs) {
          const time = await median(job, subject, meter(session))
          console.error(`  ${job.name}: ${ms(time)}`)
          result.times.get(job)!.push(time)
        }
        const mayDelay = (job: Job) => withHistory && blocks === sizes.at(-1) && !postgres && !job.restarts && (job.mayPause || result.times.get(job)!.at(-1)! > SLOW_MS)
        for (const job of jobs.filter(mayDelay)) if (!commands.includes(job)) result.delays.set(job, await delays(job, subject))
      }
      await withSession(editor, run, postgres)
    }
  }
  return result
}

function printSeries(title: string, jobs: Job[], all: Series[]): void {
  const cell = (job: Job, at: number) => (it: Series) => {
    const [times, size] = [it.times.get(job)!, at % sizes.length]
    const smaller = size === 0 ? undefined : times[job.grows === 'never' ? at - size : at - 1]
    return growing(times[at], smaller, sizes[size] / sizes[size - 1], job.grows)
  }
  const head = pasts.flatMap((withHistory) => sizes.map((blocks) => count(blocks) + (withHistory ? ', history' : '')))
  table(title, ['Blocks', ...head], jobs.map((job) => [job.name, ...head.map((_, at) => all.map(cell(job, at)).join(' / '))]))
}

function printDelays(jobs: Job[], all: Series[]): void {
  const row = (job: Job) => [job.name, ...[0, 1].map((at) => all.map((it) => ms(it.delays.get(job)?.[at])).join(' / '))]
  const slow = jobs.filter((job) => all.some((it) => it.delays.has(job)))
  const title = `The slowest keystroke during long requests, at ${count(sizes.at(-1)!)} blocks with a history: ${editors.join(' / ')}`
  table(title, ['During', 'In that document', 'In another'], slow.map(row))
}

async function steps(extreme: Extreme, editor: string, size: number): Promise<Map<string, number>> {
  const times = new Map<string, number>()
  await withSession(editor, (session) => extreme.run(session, size, (step) => timer(meter(session), (time) => times.set(step, time))))
  console.error(`  ${editor}, ${count(size)}: ${[...times].map(([step, time]) => `${step} ${ms(time)}`).join(', ')}`)
  return times
}

async function printExtremes(title: string, extremes: Extreme[], inEditors: string[]): Promise<void> {
  const [rows, columns] = [[] as [string, (step: string) => string][], new Set<string>()]
  for (const extreme of extremes) {
    console.error(extreme.name)
    const runs: Map<string, number>[][] = []
    for (const editor of inEditors) runs.push([await steps(extreme, editor, extreme.size / 10), await steps(extreme, editor, extreme.size)])
    for (const step of runs[0][0].keys()) columns.add(step)
    rows.push([extreme.name, (step) => runs.map(([small, large]) => growing(large.get(step), small.get(step), 10, 'linearly')).join(' / ')])
  }
  table(`${title}: ${inEditors.join(' / ')}`, ['', ...columns], rows.map(([name, cell]) => [name, ...[...columns].map(cell)]))
}

const jobs = wanted([...documents, ...backend, ...forks, ...teamwork, ...mcp, ...review, ...sockets, ...commands, ...pauses, ...assistant, schema])
const onSqlite: Series[] = []
for (const editor of editors) onSqlite.push(await series(jobs, editor))
printSeries(`Milliseconds on SQLite: ${editors.join(' / ')}`, jobs, onSqlite)

const storeJobs = jobs.filter((job) => job.usesStore && !options['no-postgres'])
if (storeJobs.length > 0) {
  const postgres = await startPostgres()
  printSeries(`Milliseconds on PostgreSQL: ${editors[0]}`, storeJobs, [await series(storeJobs, editors[0], postgres).finally(() => postgres.stop())])
}
printDelays(jobs, onSqlite)
await printExtremes('Unusual shapes', wanted(shapes), editors)
await printExtremes('Thousands of operations in one call', wanted(bulks), editors)
await printExtremes('Large numbers', wanted(crowds), editors.slice(0, 1))
if (wanted([{ name: 'The size of a store' }]).length > 0) await withSession(editors[0], (session) => printSpace(session, sizes.at(-1)!))

await withSession(editors[0], async (session) => {
  const [subject, rows] = [await Subject.create(session, sizes[0], false), [] as string[][]]
  for (const job of wanted([...fixed, ...services])) rows.push([job.name, ms(await median(job, subject, meter(session)))])
  table('Requests that read no document', ['Request', 'Milliseconds'], rows)
  const missed = patterns.length === 0 ? await untimed(session, used) : []
  if (missed.length > 0) throw new Error(`not timed: ${missed.join(', ')}`)
})
