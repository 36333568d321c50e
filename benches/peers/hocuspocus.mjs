// Hocuspocus with its default settings and SQLite store, and with Redis when it is one node of several.
import { SQLite } from '@hocuspocus/extension-sqlite'
import { Server } from '@hocuspocus/server'

const [port, database] = process.argv.slice(2)
const extensions = [new SQLite({ database })]
if (process.env.YFORK_REDIS) {
  const { Redis } = await import('@hocuspocus/extension-redis')
  const redis = new URL(process.env.YFORK_REDIS)
  extensions.push(new Redis({ host: redis.hostname, port: Number(redis.port) }))
}
await new Server({ address: '127.0.0.1', port: Number(port), quiet: true, extensions }).listen()
