// The SDK's wire types are generated from the server's OpenAPI file. `npm run wire-types` writes them again.
import { compile } from 'json-schema-to-typescript'
import { expect, test } from 'vitest'
import { useServer } from '../support/server.ts'

const server = useServer()

/** The schemas that the SDK uses. Those that they refer to come along. */
const USED = ['Accepted', 'Applied', 'Capabilities', 'Failure', 'ForkList', 'RunRequest', 'BlockPage']

test("the SDK's wire types are up to date; if not, run `npm run wire-types`", async () => {
  const { components } = (await server.request('GET', '/openapi.json', { token: null })).body
  // Beside a reference, a description would make the generator declare a second copy of the type.
  const schemas = JSON.parse(JSON.stringify(components.schemas), (_key, value) => (value?.$ref ? { $ref: value.$ref } : value))
  const root = { anyOf: USED.map((name) => ({ $ref: `#/components/schemas/${name}` })), components: { schemas } }
  const source = await compile(root, 'Body', {
    additionalProperties: false,
    bannerComment: "// Generated from the server's OpenAPI file by `npm run wire-types`. Do not edit.",
    style: { semi: false, singleQuote: true, printWidth: 120 },
  })
  await expect(source).toMatchFileSnapshot('../../client/src/api/wire.ts')
})
