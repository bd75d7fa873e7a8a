// Keep the tracks whose NOAA number holds the text, and choose the best. Given: tracks, search, kept.
const text = search.value_input.replace(/^\s*(NOAA|AR)/i, "").trim()
const numbers = tracks.data.noaa
const found = [...numbers.keys()].filter(row => numbers[row].includes(text))
kept.indices = found
if (text && found.length) {
  tracks.selected.indices = [found.find(row => numbers[row].split(", ").includes(text)) ?? found[0]]
}
