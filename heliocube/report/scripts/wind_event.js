// Go to the chosen event. Given: events, span, marks, about.
const [row] = events.selected.indices
for (const mark of marks) mark.visible = row !== undefined
about.text = row === undefined ? "" : events.data.about[row]
if (row !== undefined) {
  const DAY = 864e5
  const [left, right] = [events.data.onset[row], events.data.right[row]]
  const margin = Math.max(DAY, (right - left) / 2)
  for (const mark of marks) mark.setv({left: events.data.left[row], right})
  span.setv({start: left - margin, end: right + margin})
}
