import { existsSync, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { REPOSITORY } from '../support/files.ts'
import { blocksOf, readPage } from './samples.ts'

const pagesIn = (folder: string) =>
  readdirSync(join(REPOSITORY, folder)).flatMap((name) => (name.endsWith('.md') ? join(folder, name) : []))
const PAGES = ['.', 'docs', 'client', 'benches', 'examples/tiptap', 'examples/codemirror', 'examples/blocknote-react', 'examples/react-flow', 'examples/lexical', 'examples/wiki'].flatMap(pagesIn)

const proseOf = (page: string) => readPage(page).replaceAll(/^```[^]*?^```$/gm, '')
const linksOf = (page: string) => [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link)
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) => title.toLowerCase().replaceAll(/[^\w -]/g, '').replaceAll(' ', '-'))

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = link.split('#')
  const target = path ? join(dirname(page), path) : page
  return existsSync(join(REPOSITORY, target)) && (!anchor || anchorsOf(target).includes(anchor))
}

test.each(PAGES)('%s has no broken link, and its JSON parses', (page) => {
  expect(linksOf(page).filter((link) => !leadsSomewhere(page, link))).toEqual([])
  for (const { language, code } of blocksOf(page)) if (language === 'json') expect(() => JSON.parse(code), code).not.toThrow()
})

test('the README links to every page of the docs', () => {
  expect(linksOf('README.md')).toEqual(expect.arrayContaining(pagesIn('docs')))
})
