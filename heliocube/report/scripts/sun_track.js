// Show the chosen track: its history, its flares, and one of its pictures.
// Given: tracks, parts (pairs of all the rows and those shown), pictures, picture, moment, now,
// about, span, views.
const at = tracks.selected.indices.at(-1), track = tracks.data.track[at]
if (track === undefined) return

function rowsOf(source) {
  return [...source.data.track.keys()].filter(row => source.data.track[row] == track)
}

function take(source, rows) {
  const columns = Object.entries(source.data)
  return Object.fromEntries(columns.map(([name, values]) => [name, rows.map(row => values[row])]))
}

const own = rowsOf(pictures)
if (cb_obj !== moment) {
  for (const [all, shown] of parts) shown.data = take(all, rowsOf(all))
  const HALF_DAY = 432e5
  span.setv({start: tracks.data.since[at] - HALF_DAY, end: tracks.data.until[at] + HALF_DAY})
  const peak = Math.max(0, own.findIndex(row => pictures.data.is_peak[row]))
  moment.setv({end: Math.max(own.length, 2), value: peak + 1, disabled: own.length < 2})
}

const row = own[moment.value - 1]
picture.data = take(pictures, row === undefined ? [] : [row])
now.visible = row !== undefined
about.text = `${tracks.data.about[at]} ${pictures.data.about[row] ?? "It has no picture on this page."}`
for (const view of views) view.visible = Boolean(pictures.data[view.name][row])
if (row !== undefined) {
  const {x_range: across, y_range: up, frame_width, frame_height} = views[0]
  const aspect = frame_width / frame_height
  now.location = pictures.data.time[row]
  // The picture fills its frame, with a megametre as long across as up.
  const width = Math.max(pictures.data.width[row], pictures.data.height[row] * aspect)
  across.setv({start: -width / 2, end: width / 2})
  up.setv({start: -width / aspect / 2, end: width / aspect / 2})
}
