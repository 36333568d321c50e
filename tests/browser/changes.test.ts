// Reviewing change by change, in the bar and beside the text.
import { describe, expect, test } from 'vitest'
import { edit, gate } from '../support/model.ts'
import { screenshot } from './support/looks.ts'
import type { TabOptions } from './support/stage.ts'
import { useStage } from './support/use-stage.ts'

const stage = useStage()

const BEFORE = 'The key is in the shed, the oars are by the door, and the ferry leaves at seven.'
const AFTER = 'The key is in the loft, the oars are by the gate, and the ferry leaves at eight.'

describe.each(['tiptap', 'blocknote'] as const)('%s', (kind) => {
  /** Alice's draft of three changes in one paragraph. */
  async function drafted(options?: TabOptions) {
    const doc = await stage.createDoc(`<p>${BEFORE}</p>`, kind)
    const alice = await stage.openApp(kind, doc, options)
    stage.model.script(({ idOf }) => edit([{ type: 'update', id: idOf('key'), block: `<p>${AFTER}</p>` }]))
    await alice.ask('Update it')
    await alice.panel.getByText('1 of 3').waitFor()
    await expect.poll(alice.inserted).toEqual(['loft', 'gate', 'eight'])
    const read = async () => (await stage.read(doc)).trim()
    return { alice, read, beside: (name: string) => alice.page.getByRole('button', { name, exact: true }) }
  }

  test('each change of a paragraph has its own accept and reject, in the bar and beside the text', async () => {
    const { alice, read, beside } = await drafted()
    const current = () => alice.editor.locator('.yfork-current').allTextContents()
    await expect.poll(current).toEqual(['shed', 'loft'])
    await alice.editor.getByText('door').click()
    await expect.poll(current).toEqual(['door', 'gate'])
    await screenshot(alice, `changes-${kind}`)
    await beside('Accept change').click()
    await expect.poll(read).toBe(BEFORE.replace('door', 'gate'))
    await expect.poll(current).toEqual(['seven', 'eight'])
    await beside('Reject change').click()
    await expect.poll(alice.inserted).toEqual(['loft'])
    await alice.click('Accept')
    await expect.poll(read).toBe(AFTER.replace('eight', 'seven'))
    await expect.poll(alice.status).toBe('closed')
    await alice.editor.press('Control+z')
    await expect.poll(read).toBe(BEFORE.replace('door', 'gate'))
  })

  test('typing in inserted text amends the draft, and never reaches the shared document', async () => {
    const { alice, read } = await drafted()
    const { keyboard } = alice.page
    await alice.editor.getByText('gate').click({ position: { x: 1, y: 8 } })
    await keyboard.type('old ')
    await keyboard.press('End')
    await keyboard.type('post')
    await expect.poll(alice.inserted).toEqual(['loft', 'old gatepost', 'eight'])
    await alice.panel.getByText('2 of 3').waitFor()
    await screenshot(alice, `amend-${kind}`)
    expect([await alice.text(), await read()]).toEqual([BEFORE, BEFORE])
    await keyboard.press('Enter')
    for (const key of ['ArrowDown', 'F2', 'Control+a', 'Backspace']) await keyboard.press(key)
    // The last keys are still on their way when Accept is pressed.
    const released = gate()
    await alice.page.route('**/amend', (route) => released.opened.then(() => route.continue()))
    await keyboard.type('nine')
    await alice.click('Accept all')
    released.open()
    await expect.poll(read).toBe(AFTER.replace('gate', 'old gatepost').replace('eight', 'nine'))
  })

  test('an added block is amended too, and an item that collides shows only its own two versions', async () => {
    const doc = await stage.createDoc('<ul><li>two oars</li><li>in the shed</li><li>a rope</li></ul><p>End</p>', kind)
    const alice = await stage.openApp(kind, doc)
    stage.model.script(({ idOf }) =>
      edit([
        { type: 'replace', find: 'shed', with: 'loft' },
        { type: 'add', referenceId: idOf('End'), position: 'before', blocks: ['<p>Pack <b>well</b></p>'] },
      ]),
    )
    await alice.ask('Update it')
    await alice.panel.getByText('of 2').waitFor()
    await alice.editor.getByText('well').click()
    await alice.page.keyboard.press('End')
    await alice.page.keyboard.type(' today')
    await expect.poll(alice.inserted).toEqual(['loft', 'Pack well today'])
    await alice.typeAfter('the sh', 'r')
    await alice.click('Previous change')
    const versions = alice.panel.locator('.yfork-conflict dd')
    await expect.poll(() => versions.allTextContents()).toEqual(['in the shedshred', 'in the shedloft'])
    await expect.poll(() => alice.editor.locator('.yfork-stale').allTextContents()).toEqual(['in the shred'])
    await screenshot(alice, `list-collision-${kind}`)
  })

  test('a collision stops one change, and the others are accepted', async () => {
    const { alice, read } = await drafted({ viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true })
    await screenshot(alice, `changes-phone-${kind}`)
    await alice.typeAfter('the do', 'c')
    await expect.poll(alice.inserted).toEqual(['loft', 'eight'])
    const versions = alice.panel.locator('.yfork-conflict ins')
    await expect.poll(() => versions.allTextContents()).toEqual(['docor', 'gate'])
    await screenshot(alice, `change-stale-${kind}`)
    await alice.click('Accept 2')
    await expect.poll(read).toBe(AFTER.replace('gate', 'docor'))
    await alice.click('Show over their text')
    await expect.poll(alice.struck).toEqual(['docor'])
    await alice.click('Accept')
    await expect.poll(read).toBe(AFTER)
  })
})
