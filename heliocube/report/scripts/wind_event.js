// Go to the chosen event. Given: events, span, mark, about.
const [row] = events.selected.indices
mark.visible = row !== undefined
about.text = row === undefined ? "" : events.data.about[row]
if (row !== undefined) {
  const DAY = 864e5
  const [left, right] = [events.data.onset[row], events.data.right[row]]
  const margin = Math.max(DAY, (right - left) / 2)
  mark.setv({left: events.data.left[row], right})
  span.setv({start: left - margin, end: right + margin})
}
