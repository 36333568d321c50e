// Drafts with your own model through the Vercel AI SDK. The person sees each edit while the model is still writing it.
import { Api, pipeOperations, type PipeResult } from '@yfork/client/server'
import { jsonSchema, type LanguageModel, streamText, type TextStreamPart, tool, type ToolSet } from 'ai'

export interface DraftOptions {
  /** The yfork server. */
  url: string
  /** The person's token, or their agent's. */
  token: string
  doc: string
  prompt: string
  model: Exclude<LanguageModel, string>
}

interface Tools {
  tools: { name: string; description: string; inputSchema: object }[]
  guidance: string
}

/** Opens a fork of `doc` and streams one edit call into it. Each result says whether its operation applied. */
export async function draft({ url, token, doc, prompt, model }: DraftOptions): Promise<PipeResult> {
  const api = new Api({ url, token })
  const { tools: [edit], guidance } = await api.get<Tools>('/v1/tools?format=json-schema')
  const fork = await api.post<{ id: string }>(`/v1/docs/${encodeURIComponent(doc)}/forks`)
  const { blocks, base } = await api.get<{ blocks: object[]; base: string }>(`/v1/forks/${fork.id}/blocks?shortIds=true`)

  const { fullStream } = streamText({
    model,
    system: guidance,
    prompt: `<document>\n${blocks.map((block) => JSON.stringify(block)).join('\n')}\n</document>\n\nInstruction: ${prompt}`,
    tools: { [edit.name]: tool({ description: edit.description, inputSchema: jsonSchema(edit.inputSchema) }) },
    // Models that cannot be forced need 'auto', and a system prompt that asks for the call.
    toolChoice: 'required',
  })
  return pipeOperations({ url, token, fork: fork.id, base, model: model.modelId, input: firstCallInput(fullStream) })
}

/** The input of the model's first tool call: as it is written, or whole from a provider that cannot stream it. */
async function* firstCallInput(parts: AsyncIterable<TextStreamPart<ToolSet>>): AsyncGenerator<string> {
  let streaming: string | undefined
  for await (const part of parts) {
    if (part.type === 'error') throw part.error
    if (part.type === 'tool-input-delta' && part.id === (streaming ??= part.id)) yield part.delta
    if (part.type === 'tool-call' && streaming === undefined) return yield JSON.stringify(part.input)
  }
}
