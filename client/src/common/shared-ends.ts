/** How many entries two sequences have in common at their start, and then at their end. */
export function sharedEnds(a: ArrayLike<string>, b: ArrayLike<string>): [prefix: number, suffix: number] {
  const shortest = Math.min(a.length, b.length)
  let prefix = 0
  let suffix = 0
  while (prefix < shortest && a[prefix] === b[prefix]) prefix++
  while (prefix + suffix < shortest && a[a.length - suffix - 1] === b[b.length - suffix - 1]) suffix++
  return [prefix, suffix]
}
