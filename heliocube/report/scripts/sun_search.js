// Keep the tracks whose NOAA number holds the text, and choose the best. Given: tracks, search, kept.
const text = search.value_input.replace(/^\s*(NOAA|AR)/i, "").trim()
const numbers = tracks.data.noaa
const found = [...numbers.keys()].filter(row => numbers[row].includes(text))
const exact = found.find(row => numbers[row].split(", ").includes(text))
const chosen = text ? exact ?? found[0] : tracks.selected.indices[0]
let typing = document.activeElement
while (typing.shadowRoot?.activeElement) typing = typing.shadowRoot.activeElement
// The table would remember a chosen row that it hides, and choose it again later.
tracks.selected.indices = []
kept.indices = found
if (chosen !== undefined) tracks.selected.indices = [chosen]
typing.focus()  // The table takes the keyboard whenever its choice changes.
