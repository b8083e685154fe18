package search

import (
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxFieldBytes     = 4096 // the rest of a field is not indexed
	maxParameterBytes = 400  // so that one parameter leaves room for the others
	openingWords      = 12   // the words at the start of a description that get its openingBonus
	maxSchemaDepth    = 10   // levels of JSON
)

// A field is one part of a tool's text, with its BM25F parameters. Typical lengths are fixed rather than
// averaged, so that one wordy server does not change the order of another's tools.
type field struct {
	weight         float32
	typicalWords   float32
	lengthEffect   float32 // BM25's b: at 0 length does not matter, and at 1 a word in twice the text counts half
	presence       float32 // how much of a tool a use here counts for, when measuring how common a word is
	openingBonus   float32 // for each of its first openingWords, which say what a tool is for
	firstBit       int     // where its opening words are recorded in a posting's positions
	bits           int     // how many are recorded
	keepsStopWords bool    // stop words tell names apart, as in scroll_up and scroll_down
}

// nameBits is the part of a posting's positions that belongs to the tool's name.
const nameBits = 1<<15 - 1

var (
	nameField        = &field{presence: 1, weight: 2.5, typicalWords: 3, lengthEffect: 0.3, bits: 15, keepsStopWords: true}
	titleField       = &field{presence: 1, weight: 1, typicalWords: 3, lengthEffect: 0.3, keepsStopWords: true}
	descriptionField = &field{presence: 1, weight: 1, typicalWords: 30, lengthEffect: 0.5, openingBonus: 0.5, firstBit: 16, bits: 48}
	parameterField   = &field{presence: 0.3, weight: 0.5, typicalWords: 8, lengthEffect: 0.5}
	detailField      = &field{presence: 0.3, weight: 0.5, typicalWords: 40, lengthEffect: 0.6}
	serverField      = &field{presence: 1, weight: 2, typicalWords: 1, keepsStopWords: true}
	aboutServerField = &field{presence: 1, weight: 0.4, typicalWords: 12, lengthEffect: 0.5}
)

// eachField calls yield with the searchable text of each field of the tool.
func (t Tool) eachField(yield func(*field, string)) {
	definition := gjson.ParseBytes(t.Definition)
	var p parameters
	p.read(definition.Get("inputSchema"), maxSchemaDepth)
	title := definition.Get("title").Str
	if title == "" {
		title = definition.Get("annotations.title").Str
	}
	yield(nameField, t.Name)
	yield(serverField, t.Server)
	yield(titleField, title)
	yield(descriptionField, definition.Get("description").Str)
	yield(parameterField, p.names.String())
	yield(parameterField, p.values.String())
	yield(detailField, p.details.String())
	yield(aboutServerField, t.ServerDescription)
}

// parameters gathers the words of a schema. References need no following: their targets are in it too.
type parameters struct {
	names, values, details strings.Builder
}

// read gathers the text of a schema node and of the nodes at most depth levels below it.
func (p *parameters) read(node gjson.Result, depth int) {
	if depth <= 0 || node.Type != gjson.JSON {
		return
	}
	for key, value := range node.ForEach {
		switch key.Str {
		case "properties":
			for name, property := range value.ForEach {
				appendText(&p.names, name.Str)
				p.read(property, depth-1)
			}
		case "$defs", "definitions":
			for _, definition := range value.ForEach {
				p.read(definition, depth-1)
			}
		case "description":
			appendText(&p.details, value.Str)
		case "enum", "const":
			for _, allowed := range value.ForEach {
				appendText(&p.values, allowed.Str)
			}
		case "default", "examples":
		default:
			p.read(value, depth-1)
		}
	}
}

// appendText adds the start of text to a field, unless that is full.
func appendText(to *strings.Builder, text string) {
	if to.Len() < maxFieldBytes {
		to.WriteString(head(text, maxParameterBytes))
		to.WriteByte(' ')
	}
}
