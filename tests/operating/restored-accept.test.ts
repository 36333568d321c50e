// A backup holds a pending suggestion, and a client that saw it accepted brings that text back after the restore.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { add, newDoc, readDoc, TestFork, update } from '../forks/support'
import { yfork } from '../support/binary'
import { unstartedServer } from '../support/server'

const ON_SQLITE = { env: { YFORK_POSTGRES: '', YFORK_REDIS: '' } }

test('what was accepted after the backup is not added again', async () => {
  const [source, target] = [await unstartedServer().start(ON_SQLITE), unstartedServer()]
  const doc = await newDoc(source, '<h1>Notes</h1><p>The oars are in the shed.</p><ul><li>Rope</li></ul><p>The end.</p>')
  const fork = await TestFork.open(source, doc)
  const [title, oars, list, last] = await fork.ids()
  await fork.suggest([
    add(title, '<p>First.</p>', '<p>Second.</p>'),
    update(oars, '<p>The oars are in the shed. Take both.</p>'),
    update(list, '<ul><li>Rope</li><li>Lamp</li></ul>'),
    add(last, '<blockquote>Fair winds.</blockquote>'),
  ])
  const backup = join(source.data, 'yfork.backup')
  expect((await yfork('backup', backup, '--data', source.data)).status).toBe(0)
  expect((await fork.post('accept')).status).toBe(200)
  const [{ ydoc }, accepted] = [await source.connect(doc), await readDoc(source, doc)]

  expect((await yfork('restore', backup, '--data', target.data)).status).toBe(0)
  await target.start(ON_SQLITE)
  await (await target.connect(doc, { ydoc })).saved()
  const restored = new TestFork(target, doc, fork.id)
  expect((await restored.get()).suggestions.map(({ status }: any) => status)).toEqual(Array(5).fill('stale'))
  expect((await restored.post('accept', { onConflict: 'skip' })).body.accepted).toEqual([])
  expect(await readDoc(target, doc)).toBe(accepted)
})
