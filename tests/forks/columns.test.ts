// The blocks inside columns are blocks like any other, at any depth.
import { describe, expect, test } from 'vitest'
import { ended } from '../assistant/support'
import { useServer } from '../support/server'
import { add, readDoc, TestFork, update } from './support'

const server = useServer()

const node = (type: string, ...content: object[]) => ({ type, content })
const paragraph = (text: string) => node('paragraph', { type: 'text', text })
const withId = (type: string, id: string, ...content: object[]) => ({ ...node(type, ...content), attrs: { id } })
const block = (text: string) => withId('blockContainer', text.replaceAll(' ', '-'), paragraph(text))
const columns = (...blocks: object[][]) =>
  withId('columnList', 'columns', ...blocks.map((inside, at) => withId('column', `column-${at}`, ...inside)))

const [OARS, ROPE, SAIL] = ['We recieve oars', 'Teh rope', 'One sail']
const DOCUMENTS = {
  "BlockNote's columns": node('blockGroup', columns([block(OARS), block(ROPE)], [block(SAIL)]), block('End')),
  'columns under a block': node(
    'blockGroup',
    withId('blockContainer', 'top', paragraph('Top'), node('blockGroup', columns([block(OARS), block(ROPE)], [block(SAIL)]))),
  ),
}

let count = 0

describe.each(Object.entries(DOCUMENTS))('%s', (_, content) => {
  async function open(options: object = {}): Promise<TestFork> {
    const doc = `containers-${count++}`
    expect(await server.request('PUT', `/v1/docs/${doc}`, { json: node('doc', content) })).toMatchObject({ status: 201 })
    return TestFork.open(server, doc, options)
  }

  test('each paragraph is edited by its own id, and stays in its place', async () => {
    const fork = await open()
    const before = await readDoc(server, fork.doc, 'html')
    const { blocks } = await fork.blocks()
    const [oars, rope, sail] = [OARS, ROPE, SAIL].map((text) => blocks.find(({ block }) => block === `<p>${text}</p>`)!.id)
    await fork.suggest([update(oars, '<p>We get oars</p>'), { type: 'delete', id: rope }, add(sail, '<p>Two</p>')])
    expect((await fork.post('accept')).status).toBe(200)
    expect(await readDoc(server, fork.doc, 'html')).toBe(
      before.replace(`${OARS}</p><p>${ROPE}`, 'We get oars').replace(SAIL, `${SAIL}</p><p>Two`),
    )
  })

  test('Fix spelling reaches them', async () => {
    const fork = await open({ builtin: 'spelling' })
    const before = await readDoc(server, fork.doc, 'html')
    await ended(fork)
    await fork.post('accept')
    expect(await readDoc(server, fork.doc, 'html')).toBe(before.replace('recieve', 'receive').replace('Teh', 'The'))
  })
})
