// The size of a SQLite store as large documents come and go.
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { table } from './report.ts'
import type { Session } from './session.ts'
import { Subject } from './subject.ts'

const DOCUMENTS = 10
/** The store shrinks in the background, so it is measured this long after each step. */
const SETTLE_MS = 2500

export async function printSpace(session: Session, blocks: number): Promise<void> {
  const mebibytes = async (): Promise<string> => {
    await sleep(SETTLE_MS)
    const sizes = ['yfork.sqlite', 'yfork.sqlite-wal'].map((file) => statSync(join(session.server.data, file)).size)
    return ((sizes[0] + sizes[1]) / 2 ** 20).toFixed(1)
  }
  const [rows, paths] = [[['Empty', await mebibytes()]], [] as string[]]
  for (let count = 0; count < DOCUMENTS; count++) paths.push((await Subject.create(session, blocks, false)).path)
  rows.push([`With ${DOCUMENTS} documents of ${blocks.toLocaleString('en-US')} blocks`, await mebibytes()])
  for (const path of paths) await session.call('DELETE', path)
  rows.push(['After deleting them', await mebibytes()])
  table('The size of a SQLite store', ['Store', 'MiB'], rows)
}
