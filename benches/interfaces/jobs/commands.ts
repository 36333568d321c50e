// The commands that move documents in and out of a store. Each time includes starting the process.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Job } from '../subject.ts'

const EXTENSIONS = { yjs: 'yjs', html: 'html', markdown: 'md', json: 'json', text: 'txt' }

const imports = Object.entries(EXTENSIONS).map(
  ([format, extension]): Job => ({
    name: `yfork import ${format}`,
    grows: 'linearly',
    usesStore: format === 'yjs',
    async round(it, time) {
      const [folder, store] = [it.session.newFolder(), await it.session.newStore()]
      writeFileSync(join(folder, `notes.${extension}`), await it.as(format))
      await time(() => it.session.command('import', folder, '--editor', it.session.editor, ...store))
    },
  }),
)

const exports = Object.keys(EXTENSIONS).map(
  (format): Job => ({
    name: `yfork export ${format}`,
    grows: 'linearly',
    usesStore: format === 'yjs',
    round: ({ session }, time) => time(() => session.command('export', session.newFolder(), '--format', format, ...session.store)),
  }),
)

export const commands: Job[] = [
  ...imports,
  ...exports,
  {
    name: 'yfork backup',
    grows: 'linearly',
    usesStore: true,
    round: ({ session }, time) => time(() => session.command('backup', join(session.newFolder(), 'backup'), ...session.store)),
  },
  {
    name: 'yfork restore',
    grows: 'linearly',
    usesStore: true,
    async round({ session }, time) {
      const [file, store] = [join(session.newFolder(), 'backup'), await session.newStore()]
      await session.command('backup', file, ...session.store)
      await time(() => session.command('restore', file, ...store))
    },
  },
]
