// Both socket framings, and starting up.
import { setTimeout as sleep } from 'node:timers/promises'
import { type Framing, FRAMINGS, Link, Pair } from '../link.ts'
import type { Job, Subject } from '../subject.ts'

const KEYS = 5
/** Long enough for the room to count as quiet, so that a key is not batched with the next. */
const PAUSE_MS = 20

async function open(it: Subject, framing: Framing, shared = false): Promise<void> {
  it.session.note(framing === 'Hocuspocus' ? 'GET /hocuspocus' : `GET /sync/${it.doc}`)
  const link = await Link.toDocument(it.session.server, it.doc, framing)
  await link.sync({ shared }).finally(() => link.close())
}

export const sockets: Job[] = [
  ...FRAMINGS.map((framing): Job => ({ name: `Open by ${framing}`, grows: 'linearly', round: (it, time) => time(() => open(it, framing)) })),
  ...FRAMINGS.map(
    (framing): Job => ({
      name: `Keystroke by ${framing}`,
      grows: 'never',
      usesStore: framing === 'y-websocket',
      async round({ session, doc }, time) {
        const pair = await Pair.join(session.server, doc, framing)
        for (let key = 0; key < KEYS; key++) await sleep(PAUSE_MS).then(() => time(() => pair.keystroke()))
        pair.close()
      },
    }),
  ),
  {
    name: 'Start after a kill',
    grows: 'never',
    usesStore: true,
    restarts: true,
    async round({ session }, time) {
      await session.server.kill()
      await time(() => session.server.start().then(() => session.bytes('GET', '/readyz')))
    },
  },
  {
    name: 'First open after a start',
    grows: 'linearly',
    usesStore: true,
    restarts: true,
    async round(it, time) {
      await it.session.server.restart()
      await time(() => open(it, 'y-websocket', true))
      // The first client is served before the document is built, and that must not slow the next job.
      await open(it, 'y-websocket')
    },
  },
]
