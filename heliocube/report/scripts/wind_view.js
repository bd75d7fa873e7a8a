// Fill the timeline, the bars and the map from the span in view and from what is chosen.
// Given: samples, shown, bars, nodes, span, labelling, only, status, keys, series, pale.
const BUCKETS = 500
const all = samples.data

function firstFrom(time) {
  let [low, high] = [0, all.time.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (all.time[middle] < time) low = middle + 1
    else high = middle
  }
  return low
}

// Too many rows to draw are cut to each bucket's first, lowest and highest, so no peak is lost.
function outline(rows) {
  if (rows.length <= 8 * BUCKETS) return rows
  const kept = new Set()
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    const part = rows.slice(bucket * rows.length / BUCKETS, (bucket + 1) * rows.length / BUCKETS)
    kept.add(part[0])
    for (const name of series) {
      const values = all[name]
      let [lowest, highest] = [part[0], part[0]]
      for (const row of part) {
        if (values[row] < values[lowest] || isNaN(values[lowest])) lowest = row
        if (values[row] > values[highest] || isNaN(values[highest])) highest = row
      }
      kept.add(lowest).add(highest)
    }
  }
  return [...kept]
}

function draw() {
  // A key lists a labelling's names and colours from the code -1 on.
  const key = keys[labelling.value], codes = all[labelling.value]
  if (only.options.slice(1).join() != key.names.join()) only.options = ["all", ...key.names]
  if (!key.names.includes(only.value)) only.value = "all"
  const onlyPlace = key.names.indexOf(only.value), onlyNodes = new Set(nodes.selected.indices)

  const chosen = [], others = []
  const counts = key.names.map(() => 0), hits = Array.from(nodes.data.x, () => 0)
  for (let row = firstFrom(span.start), end = firstFrom(span.end + 1); row < end; row++) {
    const place = codes[row] + 1, node = all.node?.[row] ?? -1
    const inClass = onlyPlace < 0 || place == onlyPlace
    const onNode = !onlyNodes.size || onlyNodes.has(node)
    if (onNode) counts[place]++
    if (inClass && node >= 0) hits[node]++
    if (inClass && onNode) chosen.push(row)
    else others.push(row)
  }

  const behind = outline(others), rows = behind.concat(outline(chosen))
  const data = {color: rows.map((row, at) => at < behind.length ? pale : key.colors[codes[row] + 1])}
  data.size = rows.map(() => rows.length > BUCKETS ? 3.5 : 5.5)
  for (const [name, values] of Object.entries(all)) {
    data[name] = rows.map(row => name in keys ? keys[name].names[values[row] + 1] : values[row])
  }
  shown.data = data

  const total = counts.reduce((sum, count) => sum + count) || 1
  bars.data = {
    place: key.names.map((_, place) => place),
    name: key.names,
    color: key.colors,
    share: counts.map(count => count / total),
    text: key.names.map((name, place) => `${name}  ${(100 * counts[place] / total).toFixed(1)}%`),
  }
  const most = Math.max(1, ...hits)
  nodes.data = {...nodes.data, hits, radius: hits.map(count => 0.55 * Math.sqrt(count / most))}

  const [inView, picked, drawn] = [chosen.length + others.length, chosen.length, rows.length]
  status.text = `${inView.toLocaleString("en")} ${inView == 1 ? "sample" : "samples"} in view`
    + (picked < inView ? `, ${picked.toLocaleString("en")} chosen` : "")
    + (drawn < inView ? ". Their peaks and troughs are drawn; zoom in for all." : ".")
}

// One gesture changes several things, and one drawing serves them all.
clearTimeout(window.windDrawing)
window.windDrawing = setTimeout(draw)
