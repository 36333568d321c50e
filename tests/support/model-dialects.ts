// How each provider API spells a streamed answer. Every answer reports 100 input and 20 output tokens.
export type Provider = 'openai-compatible' | 'openai' | 'anthropic'
export type Ending = 'done' | 'length' | 'refusal' | 'overloaded'

/** Turns the parts of one answer into server-sent events. */
interface Writer {
  start(): string
  text(delta: string): string
  /** Opaque reasoning, which a later step must hand back. */
  reasoning(signature: string): string
  call(name: string): string
  input(delta: string): string
  end(ending: Ending): string
}

const data = (value: unknown): string => `data: ${JSON.stringify(value)}\n\n`
const event = (type: string, fields: object = {}): string => `event: ${type}\n${data({ type, ...fields })}`

let serial = 0

function chat(): Writer {
  let index = -1
  let extra_content: object | undefined
  const chunk = (delta: object, finish_reason: string | null = null): string =>
    data({ object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }] })
  return {
    start: () => `: processing\n\n${chunk({ role: 'assistant', content: null })}`,
    text: (content) => chunk({ content }),
    reasoning(thought_signature) {
      extra_content = { google: { thought_signature } }
      return ''
    },
    call(name) {
      const opened = { index: ++index, id: `call_${++serial}`, type: 'function', function: { name }, extra_content }
      return chunk({ tool_calls: [opened] })
    },
    input: (delta) => chunk({ tool_calls: [{ index, function: { arguments: delta } }] }),
    end(ending) {
      if (ending === 'overloaded') return data({ error: { type: 'server_error', message: 'Overloaded' } })
      const reason = { done: index < 0 ? 'stop' : 'tool_calls', length: 'length', refusal: 'content_filter' }[ending]
      const usage = { prompt_tokens: 100, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 60 } }
      return `${chunk({}, reason)}${data({ choices: [], usage })}data: [DONE]\n\n`
    },
  }
}

function responses(): Writer {
  let output_index = -1
  let item: { id: string; arguments: string; [field: string]: string } | undefined
  const close = (): string => {
    const done = item ? event('response.output_item.done', { output_index, item }) : ''
    item = undefined
    return done
  }
  return {
    start: () => event('response.created', { response: { status: 'in_progress' } }) + event('keepalive'),
    text: (delta) => event('response.output_text.delta', { delta }),
    reasoning(encrypted_content) {
      const reasoning = { type: 'reasoning', id: `rs_${++serial}`, summary: [], encrypted_content }
      return event('response.output_item.done', { output_index: ++output_index, item: reasoning })
    },
    call(name) {
      const before = close()
      item = { type: 'function_call', id: `fc_${++serial}`, call_id: `call_${serial}`, name, arguments: '' }
      return before + event('response.output_item.added', { output_index: ++output_index, item })
    },
    input(delta) {
      item!.arguments += delta
      return event('response.function_call_arguments.delta', { output_index, item_id: item!.id, delta })
    },
    end(ending) {
      if (ending === 'overloaded') {
        return event('response.failed', { response: { error: { code: 'server_error', message: 'Overloaded' } } })
      }
      const usage = { input_tokens: 100, output_tokens: 20, input_tokens_details: { cached_tokens: 60 } }
      if (ending === 'done') return close() + event('response.completed', { response: { status: 'completed', usage } })
      const incomplete_details = { reason: ending === 'length' ? 'max_output_tokens' : 'content_filter' }
      return event('response.incomplete', { response: { status: 'incomplete', incomplete_details, usage } })
    },
  }
}

function messages(): Writer {
  let index = -1
  let current = ''
  const close = (): string => (current ? event('content_block_stop', { index }) : '')
  const open = (content_block: { type: string; [field: string]: unknown }): string => {
    const before = close()
    current = content_block.type
    return before + event('content_block_start', { index: ++index, content_block })
  }
  const delta = (fields: object): string => event('content_block_delta', { index, delta: fields })
  const usage = { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 1 }
  return {
    start: () => event('message_start', { message: { role: 'assistant', content: [], usage } }) + event('ping'),
    text: (text) => (current === 'text' ? '' : open({ type: 'text', text: '' })) + delta({ type: 'text_delta', text }),
    reasoning: (signature) =>
      open({ type: 'thinking', thinking: '', signature: '' }) +
      delta({ type: 'thinking_delta', thinking: 'Let me see.' }) +
      delta({ type: 'signature_delta', signature }),
    call: (name) => open({ type: 'tool_use', id: `toolu_${++serial}`, name, input: {} }),
    input: (partial_json) => delta({ type: 'input_json_delta', partial_json }),
    end(ending) {
      if (ending === 'overloaded') return event('error', { error: { type: 'overloaded_error', message: 'Overloaded' } })
      const done = current === 'tool_use' ? 'tool_use' : 'end_turn'
      const stop_reason = { done, length: 'max_tokens', refusal: 'refusal' }[ending]
      const last = event('message_delta', { delta: { stop_reason }, usage: { output_tokens: 20 } })
      return close() + last + event('message_stop')
    },
  }
}

export const dialects: Record<Provider, { path: string; writer(): Writer }> = {
  'openai-compatible': { path: 'chat/completions', writer: chat },
  openai: { path: 'responses', writer: responses },
  anthropic: { path: 'messages', writer: messages },
}
