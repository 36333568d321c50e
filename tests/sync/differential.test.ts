// Five Yjs clients edit through the real server, with undo, reordering, side channels and reconnects.
// Each takes in messages only at chosen moments, once the server has caught up, so a seed always plays the same.

import { once } from 'node:events'
import * as decoding from 'lib0/decoding'
import * as encoding from 'lib0/encoding'
import * as prng from 'lib0/prng'
import { expect, test } from 'vitest'
import { WebSocket } from 'ws'
import * as sync from 'y-protocols/sync'
import * as Y from 'yjs'
import { SLOW } from '../support/modes'
import { useServer } from '../support/server'
import { typed } from '../support/socket'
import { edit, read, roots } from './differential-edits'

const [SYNC, PRESENCE, PRESENCE_QUERY, SAVED] = [0, 1, 3, 102]
const SEEDS = Array.from({ length: SLOW ? 300 : 8 }, (_, seed) => seed + 1)
const STEPS = 600

const server = useServer()

class Socket {
  /** Sync messages that have arrived and are not read yet. */
  readonly inbox: Buffer[] = []
  private readonly ws: WebSocket
  private readonly refused: Promise<never>

  constructor(doc: string) {
    this.ws = new WebSocket(`${server.wsUrl}/sync/${doc}?token=${server.token()}`)
    this.ws.on('message', (message: Buffer) => (message[0] === SYNC ? this.inbox.push(message) : this.ws.emit(`type ${message[0]}`)))
    this.refused = once(this.ws, 'close').then(([code, reason]) => Promise.reject(new Error(`closed with ${code}: ${reason}`)))
    this.refused.catch(() => {})
  }

  async opened(): Promise<this> {
    await once(this.ws, 'open')
    return this
  }

  send(write: (encoder: encoding.Encoder) => void): void {
    this.ws.send(Buffer.from([SYNC, ...encoding.encode(write)]))
  }

  /** Sends a message and waits for its answer, which follows all that the server has sent this socket. */
  async ask(type: number, answer: number): Promise<void> {
    this.ws.send(Buffer.from([type]))
    await Promise.race([once(this.ws, `type ${answer}`), this.refused])
  }

  close(): void {
    this.ws.close()
  }
}

class Writer {
  readonly ydoc = new Y.Doc()
  readonly history = new Y.UndoManager([...roots(this.ydoc)], { captureTimeout: 0 })
  /** Its own updates that it has not sent. */
  outbox: Uint8Array[] = []
  socket?: Socket

  constructor(clientId: number) {
    this.ydoc.clientID = clientId
    this.ydoc.on('update', (update, origin) => origin === this || this.outbox.push(update))
  }

  /** Reads the inbox. The server's later questions go unanswered, so that it has to complete what it holds. */
  receive(answers: boolean): void {
    const take = (message: Buffer) => {
      const reply = encoding.encode((encoder) => {
        sync.readSyncMessage(decoding.createDecoder(new Uint8Array(message.subarray(1))), encoder, this.ydoc, this, expect.unreachable as never)
      })
      if (answers && reply.length > 0) this.socket!.send((encoder) => encoding.writeUint8Array(encoder, reply))
    }
    Y.transact(this.ydoc, () => this.socket!.inbox.splice(0).forEach(take), this, false)
  }

  sendOne(index: number): void {
    for (const update of this.outbox.splice(index, 1)) this.socket!.send((encoder) => sync.writeUpdate(encoder, update))
  }
}

class Session {
  readonly writers: Writer[]
  private readonly random: prng.PRNG

  constructor(readonly doc: string, seed: number, private readonly observer: Socket) {
    this.random = prng.create(seed)
    this.writers = Array.from({ length: 5 }, () => new Writer(prng.uint32(this.random, 1, 2 ** 31)))
  }

  async step(): Promise<void> {
    const { random, writers } = this
    const writer = prng.oneOf(random, writers)
    const roll = prng.int32(random, 0, 99)
    if (roll < 40) edit(random, writer.ydoc)
    else if (roll < 45) writer.ydoc.transact(() => [1, 2, 3].forEach(() => edit(random, writer.ydoc)))
    else if (roll < 60) writer.history.undo()
    else if (roll < 67) writer.history.redo()
    else if (roll < 70) this.passAlong(prng.oneOf(random, writers), writer)
    else if (!writer.socket) await this.connect(writer)
    else if (roll < 72) await this.disconnect(writer)
    else if (roll < 82) await this.catchUp(writer)
    else for (let sent = 0; sent < 6; sent++) writer.sendOne(prng.int32(random, 0, 2))
  }

  /** As between browser tabs. The receiver may get a gap, and then sends that on in its step 2. */
  private passAlong(from: Writer, to: Writer): void {
    const update = prng.bool(this.random) ? from.outbox.at(-1) : undefined
    Y.applyUpdate(to.ydoc, update ?? Y.encodeStateAsUpdate(from.ydoc, Y.encodeStateVector(to.ydoc)), to)
  }

  /** Waits until the server has applied and relayed all that was sent. */
  private async settle(): Promise<void> {
    await Promise.all(this.writers.map((writer) => writer.socket?.ask(PRESENCE_QUERY, PRESENCE)))
    await this.observer.ask(SAVED, SAVED)
  }

  private async catchUp(writer: Writer, answers = false): Promise<void> {
    await this.settle()
    await writer.socket!.ask(PRESENCE_QUERY, PRESENCE)
    writer.receive(answers)
  }

  private async connect(writer: Writer): Promise<void> {
    await this.settle()
    writer.socket = await new Socket(this.doc).opened()
    writer.socket.send((encoder) => sync.writeSyncStep1(encoder, writer.ydoc))
    writer.outbox = []
    await this.catchUp(writer, true)
  }

  private async disconnect(writer: Writer): Promise<void> {
    await this.settle()
    writer.socket!.close()
    writer.socket = undefined
  }

  /** Sends everything. Reading can make Yjs tidy up formatting, which has to be sent too. */
  async finish(): Promise<void> {
    for (const writer of this.writers) if (!writer.socket) await this.connect(writer)
    do {
      for (const writer of this.writers) while (writer.outbox.length > 0) writer.sendOne(0)
      for (const writer of this.writers) await this.catchUp(writer)
    } while (this.writers.some((writer) => writer.outbox.length > 0))
    for (const socket of [this.observer, ...this.writers.map((writer) => writer.socket!)]) socket.close()
  }
}

/** Each paragraph's alignment and characters with their marks, from Yjs and from the server's ProseMirror JSON. */
function paragraphsOfYjs(fragment: Y.XmlFragment): unknown[] {
  const paragraphs = [...fragment.createTreeWalker((node: any) => node.nodeName === 'paragraph')] as Y.XmlElement[]
  return paragraphs.map((paragraph) => {
    const runs = paragraph.toArray().flatMap((text) => (text as Y.XmlText).toDelta())
    return [paragraph.getAttribute('textAlign'), runs.flatMap((run) => marked(run.insert, Object.keys(run.attributes ?? {})))]
  })
}

function paragraphsOfJson(node: any): unknown[] {
  const content: any[] = node.content ?? []
  if (node.type !== 'paragraph') return content.flatMap(paragraphsOfJson)
  return [[node.attrs?.textAlign ?? undefined, content.flatMap((run) => marked(run.text, (run.marks ?? []).map((mark: any) => mark.type)))]]
}

const marked = (text: string, marks: string[]) => [...text].map((character) => [character, ...marks.toSorted()].join(' '))

async function expectServerToRead(doc: string, expected: Y.Doc): Promise<void> {
  const joiner = await server.connect(doc)
  expect(read(roots(joiner.ydoc))).toEqual(read(roots(expected)))
  joiner.close()
  const paragraphs = paragraphsOfYjs(expected.getXmlFragment('default'))
  const { body } = await server.request('GET', `/v1/docs/${doc}?format=json`)
  if (paragraphs.length > 0) expect(paragraphsOfJson(body)).toEqual(paragraphs)
}

const finished = new Map<string, Y.Doc>()

test.each(SEEDS)('the server refuses nothing and reads what its clients read, with seed %i', async (seed) => {
  const doc = `differential-${seed}`
  const session = new Session(doc, seed, await new Socket(doc).opened())
  for (let step = 0; step < STEPS; step++) await session.step()
  await session.finish()

  const [first, ...others] = session.writers.map((writer) => writer.ydoc)
  for (const ydoc of others) expect(read(roots(ydoc))).toEqual(read(roots(first)))
  await expectServerToRead(doc, first)
  finished.set(doc, first)
})

test('it reads the same after a restart', async () => {
  expect(finished.size).toBe(SEEDS.length)
  await server.restart()
  for (const [doc, expected] of finished) await expectServerToRead(doc, expected)
})

test('it reads the same from the log of a large document', async () => {
  const body = Buffer.from(typed('padding '.repeat(10_000)))
  for (const doc of finished.keys()) expect((await server.request('POST', `/v1/docs/${doc}/updates`, { body })).status).toBeLessThan(300)
  await server.restart()
  for (const [doc, expected] of finished) await expectServerToRead(doc, expected)
})

test('an undo that writes an item between reversed neighbours is taken', async () => {
  const alice = await server.connect('reversed')
  const root = alice.ydoc.getXmlFragment('default')
  const history = new Y.UndoManager(root, { captureTimeout: 0 })
  const quote = new Y.XmlElement('blockquote')
  const paragraph = (text: string) => {
    const element = new Y.XmlElement('paragraph')
    element.push([new Y.XmlText(text)])
    return element
  }
  root.push([quote])
  quote.push([paragraph('restored twice')])
  quote.delete(0)
  history.undo()
  quote.insert(1, [paragraph('restored once')])
  root.delete(0)
  history.undo()

  const last = (root.get(0) as Y.XmlElement).get(1)._item!
  expect(last.rightOrigin).toEqual(last.origin)
  await alice.saved()
  await expectServerToRead('reversed', alice.ydoc)
})
