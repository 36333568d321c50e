// An image from a file lives in the document as a data URL, so it syncs, and is exported, with the text.
import { h } from '../ui/widgets.ts'
import { Problem, quoted } from '../ui/wording.ts'

const MB = 1 << 20
/** A file of one of these types is kept as it is, up to this size. A GIF gets more, since redrawing would stop it. */
const KEPT_UP_TO: Record<string, number> = { 'image/png': MB, 'image/jpeg': MB, 'image/webp': MB, 'image/gif': 5 * MB }
const LARGEST_FILE = 40 * MB
const LONGEST_SIDE = 2000
const QUALITY = 0.85

/** The file as a data URL, scaled down if it is large. */
export async function embeddedImage(file: File): Promise<string> {
  const limit = file.type === 'image/gif' ? KEPT_UP_TO[file.type] : LARGEST_FILE
  const notAnImage = new Problem(`${quoted(file.name)} is not an image that this browser can read.`)
  if (!file.type.startsWith('image/')) throw notAnImage
  if (file.size > limit) throw new Problem(`${quoted(file.name)} is larger than ${limit / MB} MB.`)

  const image = new Image()
  try {
    image.src = await dataUrl(file)
    await image.decode()
  } catch {
    throw notAnImage
  }
  return file.size <= (KEPT_UP_TO[file.type] ?? 0) ? image.src : redrawn(image, file.type)
}

const dataUrl = (file: File): Promise<string> =>
  new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(reader.result as string)
    reader.onerror = reject
    reader.readAsDataURL(file)
  })

function redrawn(image: HTMLImageElement, type: string): string {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height))
  const canvas = h('canvas')
  canvas.width = Math.ceil(image.width * scale)
  canvas.height = Math.ceil(image.height * scale)
  canvas.getContext('2d')!.drawImage(image, 0, 0, canvas.width, canvas.height)
  // WebP keeps transparency, which a JPEG has none of.
  return canvas.toDataURL(type === 'image/jpeg' ? type : 'image/webp', QUALITY)
}
