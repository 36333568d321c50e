// The SDK's wire types and its table of routes are generated from the server's OpenAPI file. `npm run wire-types` writes them again.
import { compile } from 'json-schema-to-typescript'
import { expect, test } from 'vitest'
import { useServer } from '../support/server.ts'

const server = useServer()
const BANNER = "// Generated from the server's OpenAPI file by `npm run wire-types`. Do not edit."
const JSON_TYPE = 'application/json'

type Field = [name: string, schema: object, isRequired?: boolean]

const objectOf = (fields: Field[]) => ({
  type: 'object',
  properties: Object.fromEntries(fields.map(([name, schema]) => [name, schema])),
  required: fields.flatMap(([name, , isRequired]) => (isRequired ? [name] : [])),
})

function bodyFields({ requestBody }: any): Field[] {
  const types = Object.keys(requestBody?.content ?? {})
  if (types.length === 0) return []
  if (types.join() === JSON_TYPE) return [['body', requestBody.content[JSON_TYPE].schema]]
  return [['body', { tsType: types.includes(JSON_TYPE) ? 'BodyInit | object' : 'BodyInit' }], ['contentType', { enum: types }]]
}

/** Every request under `/v1` but the sockets. One that may answer with more than JSON is raw: it gives its `Response`. */
function routesOf(paths: object) {
  const all = Object.entries(paths).flatMap(([path, item]) => Object.entries<any>(item).map(([method, operation]) => ({ path, method, operation })))
  return all
    .filter(({ path, operation }) => path.startsWith('/v1/') && !operation.responses[101])
    .map(({ path, method, operation }) => {
      const successes = Object.entries<any>(operation.responses).filter(([status]) => status.startsWith('2'))
      const contents = successes.flatMap(([, { content = {} }]) => Object.entries<any>(content))
      const isRaw = contents.some(([type]) => type !== JSON_TYPE)
      const output = isRaw || contents.length === 0 ? { tsType: isRaw ? 'Response' : 'void' } : { anyOf: contents.map(([, { schema }]) => schema) }
      const parameters = (operation.parameters ?? []).filter((parameter: any) => parameter.in !== 'header')
      const input = objectOf([...parameters.map(({ name, schema, required }: any) => [name, schema, required]), ...bodyFields(operation)])
      const schema = { description: operation.summary, ...objectOf([['input', input, true], ['output', output, true]]) }
      return { name: operation.operationId as string, line: `${method.toUpperCase()} ${path}${isRaw ? ' raw' : ''}`, schema }
    })
}

test("the SDK's wire types and routes are up to date; if not, run `npm run wire-types`", async () => {
  const { body } = await server.request('GET', '/openapi.json', { token: null })
  // Beside a reference, a description would make the generator declare a second copy of the type.
  const { paths, components } = JSON.parse(JSON.stringify(body), (_key, value) => (value?.$ref ? { $ref: value.$ref } : value))
  const routes = routesOf(paths)
  const table = { title: 'Routes', ...objectOf(routes.map(({ name, schema }) => [name, schema, true])) }
  const root = { anyOf: [table, { $ref: '#/components/schemas/Failure' }], components }
  const style = { semi: false, singleQuote: true, printWidth: 120 }
  const types = await compile(root as object, 'Described', { additionalProperties: false, bannerComment: BANNER, style })
  await expect(types).toMatchFileSnapshot('../../client/src/api/wire.ts')
  const lines = routes.map(({ name, line }) => `  ${name}: '${line}',\n`).join('')
  await expect(`${BANNER}\n\nexport const ROUTES = {\n${lines}}\n`).toMatchFileSnapshot('../../client/src/api/routes.ts')
})
