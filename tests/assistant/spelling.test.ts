// The server with no model.
import { expect, test } from 'vitest'
import { docBytes, errorOf, marked, newDoc, readDoc, TestFork, texts } from '../forks/support'
import { fixture } from '../support/files'
import { useServer } from '../support/server'
import { ended, newFork, proposed, run } from './support'

const server = useServer()
const SPELLING = { builtin: 'spelling' }

test.each(['tiptap', 'blocknote'])('corrects prose in %s, and leaves code, links and formatting alone', async (editor) => {
  const page = (the: string, receive: string) =>
    `<h2>${the.toUpperCase()} PLAN</h2><p>We <strong>${receive}</strong> <a href="https://example.com/teh">${the} mail</a> with <code>teh</code>.</p>` +
    `<ul><li><p>See teh.example.com, wich has ${the} map.</p></li></ul><pre><code>recieve(teh) teh</code></pre><p>Fine.</p>`
  const fork = await TestFork.open(server, await newDoc(server, page('teh', 'recieve'), editor), SPELLING)
  expect(proposed(await ended(fork))).toHaveLength(3)
  const viewer = await fork.socket().synced()
  expect(marked(viewer.ydoc, 'deletion', editor === 'tiptap' ? 'default' : 'prosemirror')).not.toMatch(/PLAN|map/)
  await fork.post('accept')
  const expected = await newDoc(server, page('the', 'receive'), editor)
  expect(await readDoc(server, fork.doc, 'html')).toBe(await readDoc(server, expected, 'html'))
})

test.each(['tiptap', 'blocknote'])('changes nothing but the typo in any block of the rich %s document', async (editor) => {
  const doc = await newDoc(server, fixture(`documents/${editor}-rich.ydoc`), editor)
  const person = await server.connect(doc)
  const name = editor === 'tiptap' ? 'default' : 'prosemirror'
  const fragment = person.ydoc.getXmlFragment(name)
  const prose = texts(person.ydoc, name).filter((text) => (text.parent as any).nodeName !== 'codeBlock')
  for (const text of prose) text.insert(text.length, ' recieve', {})
  await person.saved()
  const before = fragment.toString()
  const fork = await TestFork.open(server, doc, SPELLING)
  await ended(fork)
  await fork.post('accept')
  await expect.poll(() => fragment.toString()).toBe(before.replaceAll('recieve', 'receive'))
})

const openPlainText = async (doc: string, body: string, request: object): Promise<TestFork> => {
  await server.request('PUT', `/v1/docs/${doc}?editor=text`, { body, headers: { 'content-type': 'text/plain' } })
  return TestFork.open(server, doc, request)
}

test.each<[string, (the: string, receive: string) => string]>([
  ['notes.md', (the, receive) => `# ${the} plan\r\n\r\n1. ${the} mail that we ${receive}, not \`teh\`.\r\n--recieve\r\n\`\`\`\r\nrecieve it\r\n\`\`\`\r\n> We ${receive} it.`],
  ['main.py', (the, receive) => `def seperate(mail):  # ${the} one that we ${receive}\n    wierd = "adress"\n    return wierd\n`],
])('corrects the prose of the plain text %s, and leaves its code alone', async (doc, file) => {
  const fork = await openPlainText(doc, file('Teh', 'recieve'), SPELLING)
  await ended(fork)
  await fork.post('accept')
  expect(await readDoc(server, doc)).toBe(file('The', 'receive'))
})

test('a review comments on a misspelling in plain text', async () => {
  const { comments } = await ended(await openPlainText('notes.txt', 'Fine.\nWe recieve it.\n', { builtin: 'review' }))
  expect(comments).toMatchObject([{ quote: 'recieve' }])
})

test('says so when it finds nothing', async () => {
  const result = await run(await newFork(server), { preset: 'spelling' })
  expect(result).toMatchObject({ run: { outcome: 'done', reply: 'No misspellings found.' }, suggestions: [] })
})

test('keeps to the selection, and a reject changes no byte', async () => {
  const doc = await newDoc(server, '<p>Teh first.</p><p>Teh second.</p>')
  const original = await docBytes(server, doc)
  const [, second] = await (await TestFork.open(server, doc)).ids()
  const fork = await TestFork.open(server, doc, { ...SPELLING, selection: { blocks: [second] } })
  expect(proposed(await ended(fork))).toEqual(['<p>The second.</p>'])
  await fork.post('reject')
  expect(await docBytes(server, doc)).toEqual(original)
})

test('reads a long document to its end', async () => {
  const html = Array.from({ length: 1600 }, (_, n) => `<p>${n % 400 === 399 ? 'Teh' : 'The'} line.</p>`).join('')
  expect(proposed(await run(await newFork(server, html), SPELLING))).toEqual(Array(4).fill('<p>The line.</p>'))
})

test('finds the typos in the welcome document', async () => {
  expect(proposed(await ended(await TestFork.open(server, 'welcome', SPELLING))).length).toBeGreaterThan(1)
})

test('answers a prompt with how to configure a model', async () => {
  const refusal = await (await newFork(server)).post('runs', { prompt: 'Shorten it.' })
  expect(errorOf(refusal)).toEqual([409, 'no_model'])
  expect(refusal.body.error.message).toMatch(/--provider.*--model.*YFORK_MODEL_KEY/)
  expect((await server.request('GET', '/v1/assistant')).body).toEqual({ model: null, presets: ['spelling'] })
})

test('leaves other languages and names alone, block by block', async () => {
  const kept = '<p>Teh agreed with Mr Teh.</p><p>Voici un exemple de notre adresse.</p><p>Saya minum teh dengan gula.</p>'
  expect(proposed(await run(await newFork(server, `${kept}<p>We recieve teh mail.</p>`), SPELLING))).toEqual(['<p>We receive the mail.</p>'])
  const french = '<h1>Exemple</h1><p>Le projet est dans la phase finale.</p>'
  expect((await run(await newFork(server, french), SPELLING)).suggestions).toEqual([])
})
