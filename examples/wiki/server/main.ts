import { readFile } from 'node:fs/promises'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { Webhook, WebhookVerificationError } from 'standardwebhooks'
import { CALLS, Refusal, signIn } from './api.ts'
import { sessions } from './store.ts'
import { authorize, onEvent } from './yfork.ts'

const PORT = Number(process.env.PORT ?? 8000)
const MAX_BODY_BYTES = 100_000
const FILES: Record<string, [file: string, type: string]> = {
  '/': ['public/index.html', 'text/html'],
  '/dist/main.js': ['public/dist/main.js', 'text/javascript'],
}
const HOOKS: Record<string, (body: never) => unknown> = { '/yfork/authorize': authorize, '/yfork/events': onEvent }
const signatures = new Webhook(process.env.YFORK_WEBHOOK_SECRET ?? '')

async function call(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const { url: path = '', headers } = request
  if (!(Number(headers['content-length']) <= MAX_BODY_BYTES)) throw new Refusal(400, 'Send a short JSON body.')
  const body = await text(request)
  if (HOOKS[path]) return HOOKS[path](signatures.verify(body, headers as Record<string, string>) as never)
  if (path === '/api/sign-in') {
    return void response.setHeader('set-cookie', `wiki=${signIn(JSON.parse(body))}; HttpOnly; SameSite=Strict; Path=/`)
  }
  const user = sessions.get(/\bwiki=([\w-]+)/.exec(headers.cookie ?? '')?.[1] ?? '')
  if (!user) throw new Refusal(401, 'Sign in first.')
  if (!CALLS[path]) throw new Refusal(404, 'There is no such call.')
  return CALLS[path](user, JSON.parse(body))
}

createServer(async (request, response) => {
  try {
    const [file, type = 'application/json'] = FILES[request.url ?? ''] ?? []
    const answer = file ? await readFile(file) : JSON.stringify((await call(request, response)) ?? null)
    response.writeHead(200, { 'content-type': type }).end(answer)
  } catch (error) {
    const status = error instanceof Refusal ? error.status : error instanceof WebhookVerificationError ? 401 : 500
    response.writeHead(status, { 'content-type': 'text/plain' }).end((error as Error).message)
  }
}).listen(PORT, '127.0.0.1', () => console.log(`The wiki is at http://127.0.0.1:${PORT}`))
