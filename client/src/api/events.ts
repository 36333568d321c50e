/**
 * Reads the server's event stream from pieces of its text. The server ends each line with a line feed, and writes an
 * event's name and then its JSON on one line each. A parser for the whole format would take a twentieth of the SDK's size.
 */
export function eventParser(receive: (event: string, data: string) => void): (text: string) => void {
  let [event, unfinished] = ['', '']
  return (text) => {
    const lines = text.split('\n')
    lines[0] = unfinished + lines[0]
    unfinished = lines.pop()!
    for (const line of lines) {
      if (line.startsWith('event:')) event = line.slice(6).trim()
      else if (line.startsWith('data:')) receive(event, line.slice(5))
    }
  }
}
