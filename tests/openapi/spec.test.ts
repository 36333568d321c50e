import { readdirSync, readFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { launchChromium } from '../browser/support/tab'
import { useServer } from '../support/server'

const server = useServer()
const readSpec = async () => (await server.request('GET', '/openapi.json', { token: null })).body
const operationsOf = (spec) => Object.values<any>(spec.paths).flatMap((item) => Object.values<any>(item))

test('each path takes the methods that the file lists, and asks for a token where it says so', async () => {
  const { paths } = await readSpec()
  expect(Object.keys(paths)).toEqual(expect.arrayContaining(['/v1/docs/{doc}', '/sync/{doc}', '/mcp', '/']))
  for (const [path, item] of Object.entries<any>(paths)) {
    for (const method of ['GET', 'PUT', 'POST', 'DELETE', 'PATCH']) {
      const operation = item[method.toLowerCase()]
      const token = operation ? null : server.token()
      const { status, headers } = await server.request(method, path.replaceAll(/\{\w+\}/g, 'x'), { token })
      const label = `${method} ${path}`
      expect(status === 405, label).toBe(!operation)
      if (!operation) continue
      expect(status === 401, label).toBe(!operation.security)
      const mediaTypes = Object.keys(operation.responses[status]?.content ?? {}).map((type) => type.split(';')[0])
      expect(mediaTypes, `${label} gave ${status}`).toContain(headers.get('content-type')!.split(';')[0])
    }
  }
})

test('no route is added without its description, except second addresses of described ones', () => {
  const folder = new URL('../../server/src/', import.meta.url)
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.rs'))
  const source = files.map((name) => readFileSync(new URL(name, folder), 'utf8')).join('\n')
  const undescribed = [...source.matchAll(/(?:\.route|\.route_service|\.nest_service|Route::unlisted)\(\s*([^,]*),/g)].map(([, path]) => path)
  // The last is where every `Route` joins the router.
  expect(undescribed.toSorted()).toEqual(['"/.well-known/oauth-protected-resource"', '"/hocuspocus/"', '"/metrics"', '"/sync/"', '&asset.path()', '&route.path'])
})

test('every reference resolves, and no operation id repeats', async () => {
  const spec = await readSpec()
  const named = [...JSON.stringify(spec).matchAll(/"#\/components\/schemas\/([^"]+)"/g)].map(([, name]) => name)
  expect(new Set(named)).toEqual(new Set(Object.keys(spec.components.schemas)))
  const ids = operationsOf(spec).flatMap((operation) => operation.operationId ?? [])
  expect(ids).toEqual([...new Set(ids)])
})

test('the reference page shows every operation, and loads nothing else', async () => {
  const browser = await launchChromium()
  onTestFinished(() => browser.close())
  const page = await browser.newPage()
  const requested: string[] = []
  page.on('request', (request) => requested.push(request.url()))
  const response = await page.goto(`${server.url}/docs`)

  expect(response!.headers()['content-security-policy']).toMatch(/^default-src 'none'; style-src 'sha256-[^ ]+';/)
  expect(await page.locator('summary').count()).toBe(operationsOf(await readSpec()).length)
  // The policy lets the style sheet through.
  expect(await page.evaluate(() => getComputedStyle(document.querySelector('nav')!).display)).toBe('flex')
  await page.getByText('Read a fork and its suggestions').click()
  await page.locator('details[open]').getByRole('link', { name: 'Fork', exact: true }).click()
  expect(await page.locator(':target').textContent()).toBe('Fork')
  expect(requested).toEqual([`${server.url}/docs`])
})
